"""Sends many records for the price of a few awaits."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from streams.kafka.topics import CLUSTER_HEADER

Headers = list[tuple[str, bytes]]
Message = tuple[bytes | None, bytes | None, Headers]  # key, value and headers


def cluster_headers(cluster: str) -> Headers:
    return [(CLUSTER_HEADER, cluster.encode())]


async def send_all(producer: AIOKafkaProducer, topic: str, partition: int, messages: Iterable[Message]) -> None:
    """Returns once the broker has them all, in order. Raises if it refused any, which a commit would not."""
    await send_by_topic(producer, partition, {topic: messages})


async def send_by_topic(
    producer: AIOKafkaProducer, partition: int, by_topic: Mapping[str, Iterable[Message]]
) -> dict[str, int]:
    """The same for several topics, whose batches share requests. Returns the offset after each topic's last.

    A refusal's last note is its topic.
    """
    sent = []
    try:
        for together in zip_longest(*(_batches(producer, messages) for messages in by_topic.values())):
            for topic, batch in zip(by_topic, together, strict=True):
                if batch:
                    sent.append((topic, batch, await producer.send_batch(batch, topic, partition=partition)))
    finally:
        outcomes = asyncio.gather(*(stored for _, _, stored in sent), return_exceptions=True)
    ends = {}
    for (topic, batch, _), outcome in zip(sent, await outcomes, strict=True):
        if isinstance(outcome, BaseException):
            outcome.add_note(topic)
            raise outcome
        ends[topic] = outcome.offset + batch.record_count()
    return ends


def _batches(producer: AIOKafkaProducer, messages: Iterable[Message]) -> Iterator[BatchBuilder]:
    batch, now_ms = producer.create_batch(), time.time_ns() // 1_000_000
    for key, value, headers in messages:
        while batch.append(timestamp=now_ms, key=key, value=value, headers=headers) is None:
            yield batch
            batch = producer.create_batch()  # an empty batch takes a record of any size
    if batch.record_count():
        batch.close()
        yield batch
