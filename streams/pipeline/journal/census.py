"""Which clusters the workers know, told from the end of the journal, where each has a record at least every 30 s."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection
from streams.kafka.patches.fetcher import repair_fetcher
from streams.kafka.reader import read_to_end
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.codec.writing import write_event
from streams.model.events import Event
from streams.pipeline.journal.records import decode_journal_record

_WINDOW_MS = 80_000  # before a partition's last record, so that it also works while the workers are down
_NAMING_SECONDS = 2  # for the partitions in which the cluster cannot be


async def others_if_unknown(connection: Connection, topics: Topics, cluster: str, sent: Event) -> set[str] | None:
    """None if the cluster was known before this event was sent to it. Else the clusters that are."""
    repair_fetcher()
    count = (await count_partitions(connection, [topics.journal], patience_seconds=0))[topics.journal]
    own, others = partition_of_cluster(cluster, count), set[str]()
    async with connection.reader() as consumer:
        async with aclosing(_first_records(consumer, TopicPartition(topics.journal, own))) as firsts:
            async for name, record, age_ms in firsts:
                if name != cluster:
                    others.add(name)
                elif age_ms > _WINDOW_MS / 2 or not _begins_with(record, sent):
                    return None
        with suppress(TimeoutError):
            async with asyncio.timeout(_NAMING_SECONDS):
                for number in set(range(count)) - {own}:
                    async for name, _, _ in _first_records(consumer, TopicPartition(topics.journal, number)):
                        others.add(name)
    return others


def _begins_with(record: ConsumerRecord, event: Event) -> bool:
    entries = decode_journal_record(record).entries
    return bool(entries) and bytes(entries[0].event) == write_event(event)


async def _first_records(
    consumer: AIOKafkaConsumer, partition: TopicPartition
) -> AsyncGenerator[tuple[str, ConsumerRecord, int], None]:
    """Each cluster's first in the window, and by how many milliseconds it precedes the partition's last."""
    consumer.assign([partition])
    consumer.seek(partition, max(0, (await consumer.end_offsets([partition]))[partition] - 1))
    times_ms = [record.timestamp async for records in read_to_end(consumer) for record in records]
    if not times_ms:
        return
    start = (await consumer.offsets_for_times({partition: max(0, times_ms[-1] - _WINDOW_MS)}))[partition]
    if start is None:  # retention has just removed it all
        return
    consumer.seek(partition, start.offset)
    seen = {b"", None}  # a record of lost inputs names no cluster
    async for records in read_to_end(consumer):
        for record in records:
            if record.key not in seen:
                seen.add(record.key)
                yield record.key.decode(errors="replace"), record, times_ms[-1] - record.timestamp
