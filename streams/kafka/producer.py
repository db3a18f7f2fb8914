"""Sends events to the input topics."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import orjson
from aiokafka import AIOKafkaProducer

from streams.kafka.admin import count_partitions
from streams.kafka.batches import Message, cluster_headers, send_all
from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS, Connection
from streams.kafka.topics import DEFAULT_CLUSTER, INPUTS, Topics, partition_of_cluster
from streams.model.codec.control import RESULT_TYPES
from streams.model.codec.writing import write_event
from streams.model.events import Event
from streams.model.kinds.registry import KINDS

_RECORDS_PER_WAIT = 5000


class Input(NamedTuple):
    """One record for an input topic."""

    topic: str  # without the prefix
    key: bytes | None
    value: bytes | None  # None is a tombstone
    cluster: str = DEFAULT_CLUSTER


def input_of_kind(kind: str) -> str:
    """The input topic, without its prefix."""
    if kind in KINDS:
        return KINDS[kind].topic
    return "bind-results" if kind in RESULT_TYPES else "resources"


def route(event: Any) -> tuple[str, bytes | None]:
    """The topic and key of one event, as plain JSON values. It need not be valid."""
    body = _member(event, "object") or event
    kind = _text(body, "kind")
    if not kind:
        return "pods", None  # where heartbeats and the operator's switch travel
    topic = input_of_kind(kind)
    is_result = topic == "bind-results"
    identity = _member(body, "pod" if is_result else "metadata")
    key = _text(identity, "name")
    if not key:
        return topic, None
    if is_result or (kind in KINDS and KINDS[kind].namespaced):
        key = f"{_text(identity, 'namespace') or 'default'}/{key}"
    return topic, (f"{kind}/{key}" if topic == "resources" else key).encode()


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else None


def _text(value: Any, name: str) -> str:
    member = _member(value, name)
    return member if isinstance(member, str) else ""


def to_input(event: Mapping[str, Any], cluster: str = DEFAULT_CLUSTER) -> Input:
    return Input(*route(event), bytes(memoryview(orjson.dumps(event))), cluster)  # the copy frees orjson's slack


def event_input(event: Event, cluster: str) -> Input:
    """Holds only the fields that Moorline reads."""
    value = write_event(event)
    return Input(*route(orjson.loads(value)), value, cluster)


class EventProducer:
    """One cluster's events for one topic go to one partition, so they keep their order."""

    def __init__(self, producer: AIOKafkaProducer, topics: Topics, partitions: Mapping[str, int]) -> None:
        self._producer = producer
        self._topics = topics
        self._partitions = partitions

    async def send(self, events: Iterable[Mapping[str, Any]], cluster: str = DEFAULT_CLUSTER) -> None:
        """Sends watch events or bare objects, unchecked, each to its kind's topic."""
        await self.send_inputs(to_input(event, cluster) for event in events)

    async def send_inputs(self, inputs: Iterable[Input]) -> None:
        """Returns once the broker has them all."""
        messages: dict[str, dict[str, list[Message]]] = {name: defaultdict(list) for name in INPUTS}
        for name, key, value, cluster in inputs:
            messages[name][cluster].append((key, value, cluster_headers(cluster)))
        for name, by_cluster in messages.items():
            topic = self._topics.named(name)
            for cluster, of_cluster in by_cluster.items():
                partition = partition_of_cluster(cluster, self._partitions[topic])
                for start in range(0, len(of_cluster), _RECORDS_PER_WAIT):
                    async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):  # the producer itself would retry for ever
                        await send_all(self._producer, topic, partition, of_cluster[start : start + _RECORDS_PER_WAIT])


@asynccontextmanager
async def event_producer(connection: Connection, topics: Topics) -> AsyncIterator[EventProducer]:
    partitions = await count_partitions(connection, topics.inputs)
    async with connection.producer() as producer:
        yield EventProducer(producer, topics, partitions)
