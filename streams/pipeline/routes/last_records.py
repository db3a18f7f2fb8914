"""Finds a pod's last Decision and Eviction on the topic, since an engine keeps nothing of a pod that is gone."""

import asyncio
from contextlib import suppress

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection
from streams.kafka.reader import read_to_end
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.records import Decision, Eviction

STRETCH_RECORDS = 20_000

_RECORDS_AT_ONCE = 200  # between two passes of the event loop, which the worker's rounds share

_decode = msgspec.json.Decoder(Decision | Eviction).decode


async def last_records(
    connection: Connection, topics: Topics, key: str, cluster: str | None, most_records: int
) -> list[Decision | Eviction]:
    """Those in the latest stretch that has any, in order. With no cluster given, they are of the one with the newest.

    It goes back by `most_records` in each partition.
    """
    topic = topics.named("decisions")
    count = (await count_partitions(connection, [topic], patience_seconds=0))[topic]
    numbers = range(count) if cluster is None else [partition_of_cluster(cluster, count)]
    partitions = [TopicPartition(topic, number) for number in numbers]
    async with connection.reader() as reader:
        reader.assign(partitions)
        firsts, ends = await reader.beginning_offsets(partitions), await reader.end_offsets(partitions)
        for back in range(0, most_records, STRETCH_RECORDS):
            found = []
            for partition in partitions:
                end = ends[partition] - back
                if stretch := range(max(firsts[partition], end - STRETCH_RECORDS), end):
                    records = await _read(reader, partition, stretch, key.encode())
                    found += [record for record in records if cluster in (None, record.cluster)]
            if found:
                newest = max(found, key=lambda record: record.time)
                return [record for record in found if record.cluster == newest.cluster]
    return []


async def _read(
    reader: AIOKafkaConsumer, partition: TopicPartition, offsets: range, key: bytes
) -> list[Decision | Eviction]:
    reader.assign([partition])
    reader.seek(partition, offsets.start)
    found: list[Decision | Eviction] = []
    async for records in read_to_end(reader, _RECORDS_AT_ONCE):
        for record in records:
            if record.offset >= offsets.stop:
                return found
            if record.key == key:
                with suppress(ValueError):  # a later release may have written it
                    found.append(_decode(record.value or b""))
        await asyncio.sleep(0)
    return found
