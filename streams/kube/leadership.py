"""Of a cluster's bridges, or of its binders, one acts: the one that their consumer group gives its partition to.

Every change of members ends the term, and the next one starts from nothing. So whatever a copy did while it wrongly
thought itself the leader is put right when it joins again.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from streams.kafka.admin import count_partitions
from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS, Unreachable
from streams.kafka.refusals import lasting_refusal
from streams.kafka.topics import partition_of_cluster
from streams.kube.backoff import Backoff
from streams.kube.health import KAFKA_FAILURES, describe_kafka_failure
from streams.kube.service import Service

log = logging.getLogger(__name__)

STARTING = "taking over"  # a problem in Health from the start of a term, until its leader says otherwise

_GROUP = "the consumer group"
_COMMIT_PATIENCE_SECONDS = 10
_LEAVING_PATIENCE_SECONDS = 3


class Term:
    """One unbroken spell as the leader."""

    def __init__(self, member: AIOKafkaConsumer, partition: TopicPartition, session_timeout_seconds: int) -> None:
        self.partition = partition
        self._member = member
        self._lease_seconds = session_timeout_seconds * 2 / 3
        self._sure_until = 0.0

    async def committed(self) -> int | None:
        async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
            offset: int | None = await self._member.committed(self.partition)
        return offset

    async def commit(self, offset: int) -> None:
        """Kafka takes a commit only from the leader, so one that succeeds also shows that the term goes on."""
        sent_at = time.monotonic()
        with suppress(CommitFailedError, IllegalStateError):  # the group is about to end this term
            async with asyncio.timeout(_COMMIT_PATIENCE_SECONDS):
                await self._member.commit({self.partition: offset})
            self._sure_until = sent_at + self._lease_seconds

    async def be_sure(self) -> None:
        """Waits for a fresh commit. A copy that was frozen, or cut off from Kafka, may have been replaced."""
        while time.monotonic() >= self._sure_until:
            await asyncio.sleep(0.05)


Lead = Callable[[Term], Coroutine[Any, Any, None]]


async def lead_when_chosen(service: Service, topic: str, lead: Lead) -> None:
    """Runs `lead` for each term, and cancels it when the term ends. After a failure of Kafka it joins anew."""
    backoff = Backoff()
    service.health.wait_for(_GROUP, "joining")
    while True:
        try:
            await _Membership(service, service.settings.topics.named(topic), lead).run()
        except* KAFKA_FAILURES as failures:
            failure: BaseException = failures
            while isinstance(failure, BaseExceptionGroup):
                failure = failure.exceptions[0]
            refusal = lasting_refusal(failure, f"serve the {service.name}")
            service.health.fail(_GROUP, describe_kafka_failure(refusal or failure))
        await backoff.wait()


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, service: Service, topic: str, lead: Lead) -> None:
        settings = service.settings
        self._service = service
        self._lead = lead
        self._partition = TopicPartition(topic, 0)
        self._leading: asyncio.Task[None] | None = None
        self._tasks = asyncio.TaskGroup()
        self._member = AIOKafkaConsumer(
            bootstrap_servers=settings.connection.servers,
            client_id="moorline",
            group_id=settings.topics.named(f"{service.name}-{quote(settings.cluster, safe='')}"),
            enable_auto_commit=False,
            session_timeout_ms=settings.session_timeout_seconds * 1000,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=25_000,
            **settings.connection.security.client_settings(),
        )

    async def run(self) -> None:
        settings, topic = self._service.settings, self._partition.topic
        try:
            counts = await count_partitions(settings.connection, [topic])
            self._partition = TopicPartition(topic, partition_of_cluster(settings.cluster, counts[topic]))
            async with self._tasks:
                self._member.subscribe([topic], listener=self)
                await self._member.start()
                while True:
                    await self._member.getmany(timeout_ms=1000)  # brings no records, but raises the group's errors
                    if self._leading and self._leading.cancelled():
                        # A reader that is stopped while its broker is away raises CancelledError, which hides the
                        # failure that stopped it. A task group takes that for a task's orderly end.
                        raise Unreachable("it stopped answering")
        finally:
            self._service.active.set(0)
            await asyncio.wait([asyncio.ensure_future(self._member.stop())], timeout=_LEAVING_PATIENCE_SECONDS)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._service.active.set(0)
        leading, self._leading = self._leading, None
        if leading:
            leading.cancel()
            await asyncio.wait([leading])

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        service = self._service
        self._member.pause(*assigned)
        service.health.recover(_GROUP)
        if self._partition in assigned:
            log.info("this %s acts now", service.name)
            service.active.set(1)
            term = Term(self._member, self._partition, service.settings.session_timeout_seconds)
            service.health.wait_for(STARTING, "not done yet")
            self._leading = self._tasks.create_task(self._lead(term))
        else:
            log.info("another %s acts; this one stands by", service.name)
            service.health.recover(STARTING)
