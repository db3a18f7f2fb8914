"""Keeps a shadow worker out of a group with live ones. It would stop placement in every cluster that it took."""

import asyncio
import logging
import time

import orjson
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS, KafkaProblem
from streams.kafka.reader import read_to_end
from streams.kafka.refusals import lasting_refusal
from streams.kafka.releases import SHADOW_SUFFIX, client_ids_of_workers
from streams.kafka.topics import Topics
from streams.pipeline.settings import RETRY_SECONDS, Settings

log = logging.getLogger(__name__)

_FIRST_RELEASE_CLIENT_ID = "moorline"  # in either mode


async def check_no_live_workers(settings: Settings) -> None:
    """Before joining. It waits a little, since a worker that was killed stays in the group until its session ends."""
    deadline = time.monotonic() + settings.session_timeout_seconds + 2 * RETRY_SECONDS
    while await _has_live_workers(settings):
        if time.monotonic() > deadline:
            raise _refusal(settings.topics)
        log.info("waiting for the live workers to leave group %s", settings.topics.group)
        await asyncio.sleep(2 * RETRY_SECONDS)


async def give_way_to_live_workers(admin: AIOKafkaAdminClient, topics: Topics) -> KafkaProblem | None:
    """While running: the reason to stop, if a live worker has joined since."""
    return _refusal(topics) if any(map(_is_live, await client_ids_of_workers(admin, topics))) else None


def _is_live(client_id: str) -> bool:
    return client_id != _FIRST_RELEASE_CLIENT_ID and not client_id.endswith(SHADOW_SUFFIX)


async def _has_live_workers(settings: Settings) -> bool:
    client_ids = await _read_client_ids(settings)
    if any(map(_is_live, client_ids)):
        return True
    return _FIRST_RELEASE_CLIENT_ID in client_ids and not await _is_stored_as_shadow(settings)


async def _read_client_ids(settings: Settings) -> set[str]:
    """A new Kafka has no coordinator at first."""
    group, deadline = settings.topics.group, time.monotonic() + REQUEST_TIMEOUT_SECONDS
    async with settings.connection.admin() as admin:
        while True:
            try:
                return await client_ids_of_workers(admin, settings.topics)
            except KafkaError as fault:
                if refusal := lasting_refusal(fault, f"describe group {group}"):
                    raise refusal from fault
                if time.monotonic() > deadline:
                    raise KafkaProblem(f"cannot tell whether group {group} has live workers: {fault}") from fault
            await asyncio.sleep(0.2)


async def _is_stored_as_shadow(settings: Settings) -> bool:
    """Whether there are clusters, and the policy of each is a shadow run."""
    progress = settings.topics.changelog("progress")
    policies: dict[bytes, bytes | None] = {}
    async with settings.connection.reader() as consumer:
        consumer.assign([TopicPartition(progress, number) for number in range(settings.layout.partitions)])
        async for records in read_to_end(consumer):
            policies |= {row.key: row.value for row in records if row.key.partition(b"/")[2] == b"policy"}
    return {orjson.loads(policy)["shadow"] for policy in policies.values() if policy} == {True}


def _refusal(topics: Topics) -> KafkaProblem:
    return KafkaProblem(
        f"group {topics.group} has live workers, and a --shadow worker would stop placement in the clusters that it "
        "took; give it another --prefix, or stop every live worker first"
    )
