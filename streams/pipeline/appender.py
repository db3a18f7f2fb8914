"""Appends to the journal."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from faust.types import AppT

from streams.kafka.connection import Unreachable
from streams.kafka.topics import partition_of_cluster
from streams.model.events import Event
from streams.pipeline.formats import FORMAT_HEADERS
from streams.pipeline.journal import Draft, encode_journal_record

KAFKA_PATIENCE_SECONDS = 60
KAFKA_FAULTS = (KafkaError, ProducerSendError, Unreachable, TimeoutError)  # worth another try, unless lasting

_MAX_KEPT_BYTES = 16 << 20


class Appender:
    """Never in a transaction: markers would leave gaps in the offsets, and a gap must mean loss."""

    def __init__(self, app: AppT, topic: str, partitions: int) -> None:
        self._app = app
        self._topic = topic
        self._partitions = partitions
        self._clock_offset_us: int | None = None
        self._kept: dict[int, _KeptEvents] = {}  # by partition

    async def append(self, drafts: Iterable[Draft]) -> int:
        """One at a time, so that none overtakes another that failed. Returns the last one's offset."""
        offset = -1
        for record, events in drafts:
            partition = partition_of_cluster(record.cluster, self._partitions)
            value = encode_journal_record(record)
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                stored: Any = await self._app.producer.send_and_wait(
                    self._topic, record.cluster.encode(), value, partition, None, FORMAT_HEADERS
                )
            offset = stored.offset
            self._clock_offset_us = stored.timestamp * 1000 - _monotonic_us()
            if partition in self._kept:
                self._kept[partition].put(offset, events, len(value))
        return offset

    def broker_time_us(self) -> int | None:
        """What time a record would get now, whatever this machine's clock says. None before the first append."""
        return None if self._clock_offset_us is None else _monotonic_us() + self._clock_offset_us

    def keep_events_of(self, partitions: Iterable[int]) -> None:
        """What this worker will itself read back need not be parsed a second time."""
        self._kept = {partition: self._kept.get(partition) or _KeptEvents() for partition in partitions}

    def take_events(self, partition: int, offset: int) -> list[Event] | None:
        return self._kept[partition].take(offset) if partition in self._kept else None


class _KeptEvents:
    """The events of one partition's records, by offset, from their append until they are read back."""

    def __init__(self) -> None:
        self._by_offset: dict[int, tuple[list[Event], int]] = {}
        self._size_bytes = 0

    def put(self, offset: int, events: list[Event], size_bytes: int) -> None:
        if self._size_bytes + size_bytes <= _MAX_KEPT_BYTES:
            self._by_offset[offset] = events, size_bytes
            self._size_bytes += size_bytes

    def take(self, offset: int) -> list[Event] | None:
        events, size_bytes = self._by_offset.pop(offset, (None, 0))
        self._size_bytes -= size_bytes
        return events


def _monotonic_us() -> int:
    return time.monotonic_ns() // 1000
