"""Writes the journal as input for `replay`, in the batches that the workers' engines took."""

from collections.abc import AsyncGenerator
from copy import deepcopy
from typing import NamedTuple, TypeAlias

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions, has_topic
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.reader import read_to_end
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.base.times import LATEST_US, format_time
from streams.model.codec.writing import read_written, write_event, write_tick
from streams.model.events import Batch
from streams.pipeline.journal.checkpoints import CheckpointReader, Closing
from streams.pipeline.journal.sequencer import ClusterBatch, Sequencer


class HistoryGone(KafkaProblem):
    """Retention has removed what was asked for."""


class Window(NamedTuple):
    """Both ends are included."""

    cluster: str | None = None  # None is all
    since_us: int | None = None  # None is as early as Kafka allows
    until_us: int = LATEST_US


class Start(NamedTuple):
    """Comes before a partition's records."""

    checkpoint: Closing | None  # None is the journal's first record


class Part(NamedTuple):
    """One part of that checkpoint."""

    cluster: str
    line: bytes


Stored: TypeAlias = Start | Part | ConsumerRecord


async def read_history(
    connection: Connection, topics: Topics, cluster: str | None, since_us: int | None = None, until_us: int = LATEST_US
) -> AsyncGenerator[ClusterBatch, None]:
    """The batches of one cluster or of all. Each part of a checkpoint is a batch."""
    window = Window(cluster, since_us, until_us)
    batcher = Batcher(window)
    async for stored in read_stored(connection, topics, window):
        if taken := batcher.take(stored):
            yield taken


def write_batch(taken: ClusterBatch) -> bytes:
    """JSON Lines."""
    cluster, time_us = taken.cluster, taken.batch.time_us
    lines = [write_event(event, cluster=cluster, time_us=time_us) for event in taken.batch.events]
    return b"\n".join(lines or [write_tick(cluster, time_us)]) + b"\n"


class Batcher:
    """Parses what `read_stored` gives. That is the costly half of an export, and needs no broker."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._sequencer = Sequencer()

    def take(self, stored: Stored) -> ClusterBatch | None:
        if isinstance(stored, Start):
            closing = stored.checkpoint
            self._sequencer = (
                Sequencer(closing.cursor, deepcopy(closing.marks), closing.last_gap) if closing else Sequencer()
            )
            return None
        if isinstance(stored, Part):
            time_us = self._sequencer.marks[stored.cluster].time_us
            return ClusterBatch(stored.cluster, Batch(time_us, [read_written(stored.line)]), None)
        taken = self._sequencer.take(stored)
        self._sequencer.turned_away.clear()  # the owner has appended them
        if taken and self._window.cluster in (None, taken.cluster) and taken.batch.time_us <= self._window.until_us:
            return taken
        return None


async def read_stored(connection: Connection, topics: Topics, window: Window) -> AsyncGenerator[Stored, None]:
    """Raises HistoryGone before it yields anything."""
    count = (await count_partitions(connection, [topics.journal]))[topics.journal]
    numbers = range(count) if window.cluster is None else [partition_of_cluster(window.cluster, count)]
    has_checkpoints = await has_topic(connection, topics.checkpoints)
    async with connection.reader() as consumer:
        partitions = [_Partition(consumer, topics, number, has_checkpoints) for number in numbers]
        starts = [await partition.find_start(window) for partition in partitions]
        for partition, start in zip(partitions, starts, strict=True):
            async for stored in partition.read(start, window):
                yield stored


class _Partition:
    def __init__(self, consumer: AIOKafkaConsumer, topics: Topics, number: int, has_checkpoints: bool) -> None:
        self._consumer = consumer
        self._journal = TopicPartition(topics.journal, number)
        self._checkpoints = CheckpointReader(consumer, TopicPartition(topics.checkpoints, number))
        self._has_checkpoints = has_checkpoints  # only a worker creates the topic

    async def find_start(self, window: Window) -> Closing | None:
        self._consumer.assign([self._journal])
        first_offset = (await self._consumer.beginning_offsets([self._journal]))[self._journal]
        if window.since_us is not None and (closing := await self._last_before(window.since_us, first_offset)):
            return closing
        if first_offset == 0:
            return None
        topic, number = self._journal
        gone = (
            f"the start of the journal is gone (topic {topic}, partition {number} now begins at offset {first_offset})"
        )
        oldest = await self._oldest(first_offset)
        if oldest is None:
            raise HistoryGone(f"{gone}, and no checkpoint has been written since; the next one will begin a history")
        if oldest.time_us >= (window.until_us if window.since_us is None else window.since_us):
            raise HistoryGone(
                f"{gone}; with the oldest checkpoint, history begins at {format_time(oldest.time_us + 1)}"
            )
        return oldest

    async def read(self, checkpoint: Closing | None, window: Window) -> AsyncGenerator[Stored, None]:
        yield Start(checkpoint)
        if checkpoint:
            async for part in self._checkpoints.parts(checkpoint, window.cluster):
                yield Part(part.key.partition(b"/")[2].decode(), part.value)
        self._consumer.assign([self._journal])
        self._consumer.seek(self._journal, checkpoint.cursor if checkpoint else 0)
        async for records in read_to_end(self._consumer):
            for record in records:
                if record.timestamp * 1000 > window.until_us:
                    return
                yield record

    async def _last_before(self, time_us: int, first_offset: int) -> Closing | None:
        closing = await self._checkpoints.last_before(time_us) if self._has_checkpoints else None
        if closing is None or closing.cursor < first_offset:
            return None
        # One that covers a record written after it is left over from a journal that was deleted and made again.
        return closing if closing.cursor == first_offset or await self._first_time_us() <= closing.time_us else None

    async def _first_time_us(self) -> int:
        first = (await self._consumer.offsets_for_times({self._journal: 0}))[self._journal]
        return LATEST_US if first is None else int(first.timestamp) * 1000

    async def _oldest(self, first_offset: int) -> Closing | None:
        """The oldest checkpoint from which the journal still goes on."""
        if not self._has_checkpoints:
            return None
        first_us = await self._first_time_us()
        just_before = await self._last_before(first_us, first_offset)
        return just_before or await self._checkpoints.first_from(first_us, first_offset)
