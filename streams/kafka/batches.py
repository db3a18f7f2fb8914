"""Sends many records for the price of a few awaits."""

import asyncio
import time
from collections.abc import Iterable

from aiokafka import AIOKafkaProducer

from streams.kafka.topics import CLUSTER_HEADER

Headers = list[tuple[str, bytes]]
Message = tuple[bytes | None, bytes | None, Headers]  # key, value and headers


def cluster_headers(cluster: str) -> Headers:
    return [(CLUSTER_HEADER, cluster.encode())]


async def send_all(producer: AIOKafkaProducer, topic: str, partition: int, messages: Iterable[Message]) -> int:
    """Returns the offset after the last, once the broker has all. Unlike a commit, it raises if one is refused."""
    sent, now_ms = [], time.time_ns() // 1_000_000
    try:
        batch = producer.create_batch()
        for key, value, headers in messages:
            while batch.append(timestamp=now_ms, key=key, value=value, headers=headers) is None:
                sent.append(await producer.send_batch(batch, topic, partition=partition))
                batch = producer.create_batch()  # an empty batch takes a record of any size
        if batch.record_count():
            batch.close()
            sent.append(await producer.send_batch(batch, topic, partition=partition))
    finally:
        outcomes = asyncio.gather(*sent, return_exceptions=True)
    end_offset = 0
    for outcome in await outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        end_offset = outcome.offset + batch.record_count()
    return end_offset
