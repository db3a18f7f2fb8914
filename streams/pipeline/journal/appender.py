"""Appends to the journal."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.errors import KafkaError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.structs import RecordMetadata

from streams.kafka.connection import Unreachable
from streams.kafka.topics import partition_of_cluster
from streams.pipeline.journal.formats import FORMAT_HEADERS
from streams.pipeline.journal.records import Draft, encode_journal_record

log = logging.getLogger(__name__)

KAFKA_PATIENCE_SECONDS = 60
KAFKA_FAULTS = (KafkaError, Unreachable, TimeoutError)  # worth another try, unless lasting

_MAX_KEPT_BYTES = 16 << 20
_CREATE_TIME = 0  # the type of a timestamp that the producer gave


class _Encoded(NamedTuple):
    key: bytes
    value: bytes
    draft: Draft


class _Untimed(NamedTuple):
    """An append that the broker answered with no time."""

    offset: int
    answered_us: int  # on the monotonic clock


class Appender:
    """Never in a transaction: markers would leave gaps in the offsets, and a gap must mean loss."""

    def __init__(self, producer: Callable[[], AIOKafkaProducer], topic: str, partitions: int) -> None:
        self._producer = producer
        self._topic = topic
        self._partitions = partitions
        self._clock_offset_us: int | None = None
        self._kept: dict[int, _Kept] = {}  # by partition
        self._has_warned_of_create_time = False

    async def append(self, drafts: Iterable[Draft]) -> dict[int, int]:
        """Returns the last offset in each partition that they went to."""
        by_partition: dict[int, list[Draft]] = defaultdict(list)
        for draft in drafts:
            own = partition_of_cluster(draft.record.cluster, self._partitions)
            by_partition[own if draft.partition is None else draft.partition].append(draft)
        if len(by_partition) == 1:  # the usual case, which needs no task
            return {partition: await self._append_to(partition, each) for partition, each in by_partition.items()}
        appends = (self._append_to(partition, each) for partition, each in by_partition.items())
        offsets = {}
        for partition, result in zip(by_partition, await asyncio.gather(*appends, return_exceptions=True), strict=True):
            if isinstance(result, BaseException):
                raise result
            offsets[partition] = result
        return offsets

    async def _append_to(self, partition: int, drafts: Sequence[Draft]) -> int:
        """One Kafka batch at a time. Each is stored whole or not at all, so no record overtakes one that failed."""
        now_ms = time.time_ns() // 1_000_000  # a batch must have a time, which the broker replaces with its own
        batch, held = self._producer().create_batch(), list[_Encoded]()
        for draft in drafts:
            key, value = draft.record.cluster.encode(), encode_journal_record(draft.record)
            while batch.append(timestamp=now_ms, key=key, value=value, headers=FORMAT_HEADERS) is None:
                await self._send(partition, batch, held)
                batch, held = self._producer().create_batch(), []  # an empty batch takes a record of any size
            held.append(_Encoded(key, value, draft))
        return await self._send(partition, batch, held)

    async def _send(self, partition: int, batch: BatchBuilder, held: list[_Encoded]) -> int:
        async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
            stored = await (await self._producer().send_batch(batch, self._topic, partition=partition))
        kept = self._kept.get(partition)
        if stored.timestamp >= 0:
            self._clock_offset_us = stored.timestamp * 1000 - _monotonic_us()
            if kept:
                self._keep(kept, stored, held)
        elif kept and kept.untimed is None:
            # Only the stored records have their time, so none is kept, and they come by a fetch like another worker's.
            kept.untimed = _Untimed(stored.offset, _monotonic_us())
        return int(stored.offset) + len(held) - 1

    def _keep(self, kept: "_Kept", stored: RecordMetadata, held: list[_Encoded]) -> None:
        for offset, (key, value, draft) in enumerate(held, stored.offset):
            place, sizes = (self._topic, stored.partition, offset), (len(key), len(value))
            record = ConsumerRecord(
                *place, stored.timestamp, stored.timestamp_type, key, value, None, *sizes, FORMAT_HEADERS
            )
            kept.put(record, draft)

    def note_fetched(self, partition: int, records: Sequence[ConsumerRecord]) -> None:
        """Learns the broker's time from the record of an append that was answered with none."""
        kept = self._kept.get(partition)
        if kept is None or kept.untimed is None or records[-1].offset < kept.untimed.offset:
            return
        untimed, kept.untimed = kept.untimed, None
        if record := next((each for each in records if each.offset == untimed.offset), None):
            self._clock_offset_us = record.timestamp * 1000 - untimed.answered_us
            if record.timestamp_type == _CREATE_TIME and not self._has_warned_of_create_time:
                self._has_warned_of_create_time = True
                log.warning("topic %s keeps the workers' times; set message.timestamp.type=LogAppendTime", self._topic)

    def broker_time_us(self) -> int | None:
        """What time a record would get now, whatever this machine's clock says. None until an append has shown it."""
        return None if self._clock_offset_us is None else _monotonic_us() + self._clock_offset_us

    def keep_for(self, partitions: Iterable[int]) -> None:
        """What this worker will itself apply need not wait for a fetch, or be parsed a second time."""
        self._kept = {partition: self._kept.get(partition) or _Kept() for partition in partitions}

    def take_records(self) -> dict[int, list[ConsumerRecord]]:
        """By partition: what has been kept since the last call, as a fetch would bring it."""
        return {partition: kept.take_records() for partition, kept in self._kept.items() if kept.records}

    def take_draft(self, partition: int, offset: int) -> Draft | None:
        return self._kept[partition].take_draft(offset) if partition in self._kept else None


class _Kept:
    """One partition's records, and their drafts by offset, from their append until they are applied."""

    def __init__(self) -> None:
        self.records: list[ConsumerRecord] = []
        self.untimed: _Untimed | None = None  # the oldest that has not been fetched yet
        self._drafts: dict[int, tuple[Draft, int]] = {}
        self._size_bytes = 0

    def put(self, record: ConsumerRecord, draft: Draft) -> None:
        if self._size_bytes + record.serialized_value_size <= _MAX_KEPT_BYTES:
            self.records.append(record)
            self._drafts[record.offset] = draft, record.serialized_value_size
            self._size_bytes += record.serialized_value_size

    def take_records(self) -> list[ConsumerRecord]:
        records, self.records = self.records, []
        return records

    def take_draft(self, offset: int) -> Draft | None:
        draft, size_bytes = self._drafts.pop(offset, (None, 0))
        self._size_bytes -= size_bytes
        return draft


def _monotonic_us() -> int:
    return time.monotonic_ns() // 1000
