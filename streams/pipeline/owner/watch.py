"""Looks at Kafka every few seconds, for what a running worker would not notice by itself."""

import asyncio
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from streams.kafka.connection import KafkaProblem
from streams.kafka.lookups import look_up_partition_counts
from streams.kafka.topics import TABLES
from streams.pipeline.owner.health import describe
from streams.pipeline.owner.losses import changelog_missing
from streams.pipeline.owner.owner import Owner
from streams.pipeline.owner.shadow import give_way_to_live_workers
from streams.pipeline.settings import Settings

_PAUSE_SECONDS = 2
_LOOK_SECONDS = 5


class Watch:
    def __init__(self, settings: Settings, owner: Owner) -> None:
        self._settings = settings
        self._owner = owner
        self._changelogs = [settings.topics.changelog(table) for table in TABLES]
        self._short_topics: set[str] = set()  # those that lacked partitions at the last look
        self._least_ends: dict[TopicPartition, int] = {}  # of the changelogs, at the last look
        self._stopping = asyncio.Event()

    async def run(self) -> KafkaProblem | None:
        """Returns what must end the worker, or None after `stop`."""
        connection = self._settings.connection
        while not self._stopping.is_set():
            try:
                async with connection.admin() as admin, connection.reader() as consumer:
                    while not self._stopping.is_set():
                        async with asyncio.timeout(_LOOK_SECONDS):
                            if problem := await self._look(admin, consumer):
                                return problem
                        await self._pause()
            except (KafkaError, KafkaProblem, OSError) as fault:
                self._owner.health.note_unreached(describe(fault))
                await self._pause()
        return None

    def stop(self) -> None:
        """Cancelling is not enough: an aiokafka client that is starting or stopping can swallow that."""
        self._stopping.set()

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), _PAUSE_SECONDS)

    async def _look(self, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> KafkaProblem | None:
        topics = self._settings.topics
        counts = await look_up_partition_counts(admin, [topics.journal, *self._changelogs, *topics.outputs])
        before = self._short_topics
        self._short_topics = {name for name, count in counts.items() if count < self._settings.layout.partitions}
        # Twice in a row, since a broker may hear of a new topic a moment after the others.
        for name in sorted(before & self._short_topics):
            if problem := self._judge_short_topic(name, counts[name]):
                return problem
        if self._settings.policy.shadow and (problem := await give_way_to_live_workers(admin, topics)):
            return problem
        if lacking := sorted(self._short_topics.difference(topics.outputs)):
            self._owner.health.note_unreached(f"topic {lacking[0]} has been deleted")
        else:
            await self._check_ends(consumer)
            self._owner.health.note_reached()
        return None

    def _judge_short_topic(self, name: str, count: int) -> KafkaProblem | None:
        """A topic out matters only once there is a record for it."""
        if name in self._changelogs:
            return changelog_missing(name, count)
        if name not in self._settings.topics.outputs or not self._owner.health.needs(name):
            return None
        if count == 0:
            return KafkaProblem(f"topic {name} has been deleted; start the worker again, which makes it anew")
        return KafkaProblem(
            f"topic {name} has been deleted, and made again with only {count} partition(s); "
            "delete it while no client uses it, and start the worker again, which makes it anew"
        )

    async def _check_ends(self, consumer: AIOKafkaConsumer) -> None:
        """A changelog that ends too early was made again. The last look's ends leave time for commit markers."""
        least_ends, self._least_ends = self._least_ends, self._owner.least_changelog_ends()
        ends = await consumer.end_offsets(list(least_ends)) if least_ends else {}
        for partition, end in ends.items():
            if end < least_ends[partition]:
                self._owner.read_again(partition.partition)
