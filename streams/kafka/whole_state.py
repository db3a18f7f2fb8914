"""Sends files as all that a cluster has, so that whatever they leave out is deleted."""

import asyncio
from collections.abc import Iterable, Sequence

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.feed import STORED_KINDS, ClusterFeed
from streams.kafka.files import FileInputs
from streams.kafka.producer import Input, event_producer
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.files.documents import UnreadableFile

_PATIENCE_SECONDS = 5


def read_whole_state(files: FileInputs, names: Iterable[str], cluster: str) -> list[Input]:
    """Raises UnreadableFile at any sign that the files are not the whole state of this one cluster."""
    inputs: list[Input] = []
    for name in names:
        documents = files.documents
        inputs += files.read([name])
        if doubt := _doubt(files, cluster, is_empty=files.documents == documents):
            raise UnreadableFile(f"{'standard input' if name == '-' else name}: {doubt}")
    return inputs


def _doubt(files: FileInputs, cluster: str, *, is_empty: bool) -> str | None:
    if is_empty:
        return "is empty; to say that there are no objects, give a List with no items"
    if files.unreadable:
        return "--sync needs every event to be readable"
    if files.markers:
        return "has SYNC markers of its own; send it without --sync"
    if others := files.clusters - {cluster}:
        return f"has events of cluster {min(others)!r}, but --sync is for cluster {cluster!r} (--cluster)"
    return None


async def send_whole_state(connection: Connection, topics: Topics, cluster: str, inputs: Sequence[Input]) -> bool:
    """Returns whether a worker was seen to take the begin markers before anything else was sent.

    Kafka orders nothing across topics. Without that wait, the list of nodes could end before the list of pods begins,
    and a waiting pod could be placed on a new node whose own pods are still on their way.
    """
    async with event_producer(connection, topics) as producer:
        feed = ClusterFeed(producer, cluster)
        try:
            await feed.begin(*STORED_KINDS)
            taken = await _await_intake(connection, topics, cluster)
            await feed.send_inputs(inputs)
            await feed.end(*STORED_KINDS)
        except (KafkaError, TimeoutError, KafkaProblem) as error:
            cause = str(error) or "Kafka stopped answering"
            raise KafkaProblem(f"the sync broke off ({cause}); the cluster may be paused until one succeeds") from error
    return taken


async def _await_intake(connection: Connection, topics: Topics, cluster: str) -> bool:
    """The workers commit an input's offset once it is in the journal."""
    counts = await count_partitions(connection, topics.inputs)
    partitions = [TopicPartition(topic, partition_of_cluster(cluster, count)) for topic, count in counts.items()]
    async with connection.reader() as reader, connection.admin() as admin:
        ends = await reader.end_offsets(partitions)
        starts = await reader.beginning_offsets(partitions)
        awaited = [partition for partition in partitions if starts[partition] < ends[partition]]
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while awaited:
                    await asyncio.sleep(0.1)
                    taken = await admin.list_consumer_group_offsets(topics.group, partitions=awaited)
                    awaited = [each for each in awaited if each not in taken or taken[each].offset < ends[each]]
        except (KafkaError, TimeoutError):  # no worker runs, or this client may not look at their group
            return False
    return True
