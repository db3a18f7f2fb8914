"""Notices when the workers have been upgraded.

A worker keeps only the kinds and fields that its release reads. What an earlier one dropped must be sent again.
"""

import asyncio
import logging
from contextlib import suppress

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError

from streams.kafka.connection import Connection
from streams.kafka.releases import SHADOW_SUFFIX, client_ids_of_workers, worker_client_id
from streams.kafka.topics import Topics
from streams.kube.health import KAFKA_FAILURES

log = logging.getLogger(__name__)

_LOOK_PAUSE_SECONDS = 2  # less than a worker takes to join the group, take an input and leave


class WorkerUpgrades:
    def __init__(self, connection: Connection, topics: Topics) -> None:
        self._connection = connection
        self._topics = topics
        self._other_releases: set[str] = set()  # the client ids of those that were last seen
        self._has_warned = False

    async def note_releases(self) -> None:
        """Call it before the first list, which a worker that is about to leave may take."""
        async with self._connection.admin() as admin:
            await self._has_release_left(admin)

    async def wait(self) -> None:
        """Returns once the last worker of some release, other than this bridge's own, has been replaced."""
        while True:
            with suppress(*KAFKA_FAILURES):  # the probe of Kafka reports these
                async with self._connection.admin() as admin:
                    while not await self._has_release_left(admin):
                        await asyncio.sleep(_LOOK_PAUSE_SECONDS)
                return
            await asyncio.sleep(_LOOK_PAUSE_SECONDS)

    async def _has_release_left(self, admin: AIOKafkaAdminClient) -> bool:
        """Compares the workers' group with what it was at the last call."""
        present = await self._read_client_ids(admin)
        if not present:
            return False  # the next worker to join may be of the same release as the last
        before, self._other_releases = self._other_releases, present - {worker_client_id()}
        for client_id in sorted(self._other_releases - before):
            log.info("a worker is of another release (client id %s); its upgrade will start new lists", client_id)
        return bool(before - present)

    async def _read_client_ids(self, admin: AIOKafkaAdminClient) -> set[str]:
        try:
            return {each.removesuffix(SHADOW_SUFFIX) for each in await client_ids_of_workers(admin, self._topics)}
        except GroupAuthorizationFailedError:
            if not self._has_warned:
                self._has_warned = True
                log.warning(
                    "Kafka refuses to describe group %s; allow that, or restart the bridge after upgrading the workers",
                    self._topics.group,
                )
            return set()
