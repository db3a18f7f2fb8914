"""Reads committed records: those that Moorline sends, or any partition up to its present end."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import orjson
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS, Connection, Unreachable
from streams.kafka.patches.record_batches import why_unreadable
from streams.kafka.topics import DEFAULT_CLUSTER, OUTPUTS, Topics, cluster_in_headers

log = logging.getLogger(__name__)


class Output(NamedTuple):
    """One record of a topic out."""

    topic: str  # without the prefix
    cluster: str
    key: bytes | None
    value: bytes | None  # None is a tombstone
    timestamp_ms: int

    def json(self) -> Any:
        return None if self.value is None else orjson.loads(self.value)


class RecordReader:
    def __init__(self, consumer: AIOKafkaConsumer, topics: Topics) -> None:
        self._consumer = consumer
        self._prefix = topics.prefix

    async def poll(self, timeout_seconds: float = 0.2) -> list[Output]:
        """What has arrived, as soon as anything has; empty after the timeout."""
        fetched = await self._consumer.getmany(timeout_ms=int(timeout_seconds * 1000))
        return [self._output(record) for records in fetched.values() for record in records]

    async def drain(self) -> list[Output]:
        """All that is committed by now and not yet read."""
        return [record async for records in self.until_end() for record in records]

    async def until_end(self) -> AsyncIterator[list[Output]]:
        async for records in read_to_end(self._consumer):
            yield [self._output(record) for record in records]

    async def for_ever(self) -> AsyncIterator[list[Output]]:
        while True:
            yield await self.poll(1)

    def _output(self, record: ConsumerRecord) -> Output:
        header = cluster_in_headers(record.headers)
        cluster = header.decode(errors="replace") if header else DEFAULT_CLUSTER
        return Output(record.topic.removeprefix(self._prefix), cluster, record.key, record.value, record.timestamp)


@asynccontextmanager
async def record_reader(
    connection: Connection, topics: Topics, names: Sequence[str] = OUTPUTS, *, from_beginning: bool = True
) -> AsyncIterator[RecordReader]:
    """`names` are topics without the prefix."""
    counts = await count_partitions(connection, [topics.named(name) for name in names])
    partitions = [TopicPartition(topic, number) for topic, count in counts.items() for number in range(count)]
    async with connection.reader() as consumer:
        consumer.assign(partitions)
        if not from_beginning:
            for partition, offset in (await consumer.end_offsets(partitions)).items():
                consumer.seek(partition, offset)
        yield RecordReader(consumer, topics)


async def read_to_end(
    consumer: AIOKafkaConsumer, most_at_once: int | None = None
) -> AsyncIterator[list[ConsumerRecord]]:
    """Reads the assigned partitions at least as far as they are committed now. Each list is of one partition."""
    ends = await consumer.end_offsets(list(consumer.assignment()))
    positions: dict[TopicPartition, int] = {}
    progress_at = time.monotonic()
    while True:
        # Positions, not records, say when the end is reached: a partition may end in a commit marker.
        async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
            before, positions = positions, {partition: await consumer.position(partition) for partition in ends}
        behind = [partition for partition, end in ends.items() if positions[partition] < end]
        if not behind:
            return
        if positions != before:
            progress_at = time.monotonic()
        elif time.monotonic() - progress_at > REQUEST_TIMEOUT_SECONDS:
            raise Unreachable(f"Kafka sent nothing of topic {behind[0].topic} for {REQUEST_TIMEOUT_SECONDS} s")
        for records in (await consumer.getmany(*behind, timeout_ms=50, max_records=most_at_once)).values():
            yield records


def of_cluster(records: Iterable[ConsumerRecord], cluster: str) -> Iterator[ConsumerRecord]:
    """A batch that cannot be read may be of any cluster, so it is logged for each."""
    own, default = cluster.encode(), DEFAULT_CLUSTER.encode()
    for record in records:
        if cause := why_unreadable(record):
            log.warning("skipping records of %s: %s", record.topic, cause.decode(errors="replace"))
        elif (cluster_in_headers(record.headers) or default) == own:
            yield record
