"""Writes the journal as input for `replay`, in the batches that the workers' engines took."""

from collections.abc import AsyncGenerator

from aiokafka import AIOKafkaConsumer, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.reader import read_to_end
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.parse import write_event, write_tick
from streams.pipeline.hooks.fetcher import repair_fetcher
from streams.pipeline.sequencer import ClusterBatch, Sequencer


async def read_history(
    connection: Connection, topics: Topics, cluster: str | None
) -> AsyncGenerator[ClusterBatch, None]:
    """Every batch so far, of one cluster or of all."""
    repair_fetcher()
    count = (await count_partitions(connection, [topics.journal]))[topics.journal]
    numbers = range(count) if cluster is None else [partition_of_cluster(cluster, count)]
    partitions = [TopicPartition(topics.journal, number) for number in numbers]
    async with connection.reader() as consumer:
        consumer.assign(partitions)
        await _check_start(consumer, partitions)
        for partition in partitions:
            consumer.assign([partition])
            sequencer = Sequencer()
            async for records in read_to_end(consumer):
                for record in records:
                    taken = sequencer.take(record)
                    sequencer.turned_away.clear()  # the owner has appended them
                    if taken and cluster in (None, taken.cluster):
                        yield taken


def write_batch(taken: ClusterBatch) -> bytes:
    """JSON Lines."""
    cluster, time_us = taken.cluster, taken.batch.time_us
    lines = [write_event(event, cluster=cluster, time_us=time_us) for event in taken.batch.events]
    return b"\n".join(lines or [write_tick(cluster, time_us)]) + b"\n"


async def _check_start(consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
    for partition, start in sorted((await consumer.beginning_offsets(partitions)).items()):
        if start > 0:
            raise KafkaProblem(
                f"the start of the journal is gone (topic {partition.topic}, partition {partition.partition} now "
                f"begins at offset {start}), and the rest would not replay to the same records"
            )
