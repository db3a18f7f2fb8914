"""What became of a REMOVE: its owner commits either the row that marks the cluster as removed, or a dead letter."""

from contextlib import suppress

import orjson
from aiokafka import ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection
from streams.kafka.topics import OUTPUT_OF_KIND, Topics, partition_of_cluster
from streams.pipeline.journal.formats import key_prefix

Ends = dict[TopicPartition, int]


async def ends_before_removal(connection: Connection, topics: Topics, cluster: str) -> Ends:
    """Read before the event is sent, so that an earlier one's outcome is not taken for its own."""
    names = [topics.changelog("progress"), topics.named(OUTPUT_OF_KIND["DeadLetter"])]
    counts = await count_partitions(connection, names, patience_seconds=0)
    partitions = [TopicPartition(name, partition_of_cluster(cluster, counts[names[0]])) for name in names]
    async with connection.reader() as consumer:
        consumer.assign(partitions)
        return dict(await consumer.end_offsets(partitions))


async def await_refusal(connection: Connection, topics: Topics, cluster: str, ends: Ends) -> str | None:
    """Why the workers refused, or None once the cluster is removed. It waits for ever for either."""
    row_key = key_prefix(cluster) + b"removed"
    async with connection.reader() as consumer:
        consumer.assign(list(ends))
        for partition, offset in ends.items():
            consumer.seek(partition, offset)
        while True:
            record = await consumer.getone()
            if record.topic == topics.changelog("progress"):
                if record.key == row_key and record.value:
                    return None
            elif refusal := _refusal_in(record, cluster):
                return refusal


def _refusal_in(record: ConsumerRecord, cluster: str) -> str | None:
    """An unreadable input's letter has a source, whatever its payload."""
    with suppress(LookupError, TypeError, ValueError):  # Moorline did not write it
        letter = orjson.loads(record.value)
        if (letter["cluster"], letter["payload"], letter["source"]) == (cluster, "REMOVE", {}):
            return str(letter["message"])
    return None
