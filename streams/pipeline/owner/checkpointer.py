"""Writes one journal partition's checkpoints, while its decisions go on."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from streams.kafka.batches import Message
from streams.kafka.connection import KafkaProblem
from streams.kafka.lookups import look_up_partition_counts
from streams.kafka.topics import CHECKPOINTS
from streams.model.base.times import SECOND_US
from streams.pipeline.journal.appender import KAFKA_PATIENCE_SECONDS
from streams.pipeline.journal.checkpoints import Closing, closing_message, part_messages
from streams.pipeline.owner.changelog import Changelog
from streams.pipeline.owner.health import describe
from streams.pipeline.owner.state import Outcome, PartitionState, Snapshot
from streams.pipeline.settings import Settings

log = logging.getLogger(__name__)

_RETRY_US = 60 * SECOND_US


class Checkpointer:
    def __init__(self, settings: Settings, partition: int, state: PartitionState, changelog: Changelog) -> None:
        self._settings = settings
        self._partition = partition
        self._state = state
        self._changelog = changelog
        self._due_us: int | None = None
        self._writing: asyncio.Task[Closing] | None = None

    async def tend(self) -> None:
        """Call it between batches, when all that the state holds is committed. It never waits for the parts."""
        now_us = self._state.time_us
        if now_us is None:
            return
        if self._due_us is None:
            self._due_us = self._next_after(now_us)
        elif self._writing is None and now_us >= self._due_us:
            self._due_us = self._next_after(now_us)
            self._writing = asyncio.create_task(self._write_parts(self._state.snapshot()))
        elif self._writing and self._writing.done():
            written, self._writing = self._writing, None
            try:
                closing = written.result()
            except (KafkaError, KafkaProblem, TimeoutError) as fault:
                cause = await self._explain(fault)
                log.warning(
                    "a checkpoint of journal partition %d failed, and will be retried: %s", self._partition, cause
                )
                self._due_us = min(self._due_us, now_us + _RETRY_US)
            else:
                await self._close(closing)

    async def stop(self) -> None:
        if self._writing:
            self._writing.cancel()
            await asyncio.gather(self._writing, return_exceptions=True)

    async def _explain(self, fault: Exception) -> str:
        """A client that writes to a missing topic only waits, or says that some topic is unknown."""
        topic = self._settings.topics.checkpoints
        with suppress(KafkaError, KafkaProblem):
            async with self._settings.connection.admin() as admin:
                if (await look_up_partition_counts(admin, [topic])).get(topic) == 0:
                    return f"topic {topic} has been deleted; the next worker to start makes it anew"
        return describe(fault)

    def _next_after(self, now_us: int) -> int:
        """Multiples of the interval, so that frequent restarts cannot put a checkpoint off for ever."""
        interval_us = self._settings.checkpoint_interval_us
        return (now_us // interval_us + 1) * interval_us

    async def _write_parts(self, snapshot: Snapshot) -> Closing:
        closing = Closing(snapshot.cursor, snapshot.marks, {}, snapshot.last_gap)
        rows = await asyncio.to_thread(snapshot.rows_by_cluster)
        async with self._settings.connection.producer() as producer:
            for cluster, marks in snapshot.marks.items():
                messages = part_messages(rows[cluster], cluster, marks.time_us)
                closing.parts[cluster] = await self._send_each(producer, messages)
        return closing

    async def _send_each(self, producer: AIOKafkaProducer, messages: Iterator[Message]) -> list[int]:
        """Returns their offsets. Each is a batch of its own, since `send` would refuse a part with one large row."""
        topic, offsets = self._settings.topics.checkpoints, []
        while message := await asyncio.to_thread(next, messages, None):
            key, value, headers = message
            batch = producer.create_batch()
            batch.append(timestamp=None, key=key, value=value, headers=headers)
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                stored = await (await producer.send_batch(batch, topic, partition=self._partition))
            offsets.append(stored.offset)
        return offsets

    async def _close(self, closing: Closing) -> None:
        """In a small transaction of the owner's, which a worker that has been replaced cannot commit."""
        outcome = Outcome()
        outcome.outbox.messages[CHECKPOINTS].append(closing_message(closing))
        await self._changelog.commit(outcome)
        log.info("journal partition %d has a checkpoint at offset %d", self._partition, closing.cursor)
