"""Which clusters the workers know, told from the end of the journal, where each has a record at least every 30 s."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.connection import Connection
from streams.kafka.reader import read_to_end
from streams.kafka.topics import Topics, partition_of_cluster
from streams.model.codec.writing import read_if_known
from streams.model.events import REMOVE, Event, Heartbeat, Switch, Sync, Upsert
from streams.pipeline.journal.records import decode_journal_record

# Both end at a partition's last record, so that they also work while the workers are down.
_WINDOW_MS = 80_000
_GLANCE_MS = 5_000  # enough for a busy cluster, whose whole window is slow to read
_NAMING_SECONDS = 2  # for the partitions in which the cluster cannot be
_TELLING_WORDS = (b'"REMOVE"', b'"HEARTBEAT"', b'"PAUSE"', b'"RESUME"')


class Sent(NamedTuple):
    cluster: str
    event: Event
    earliest_ms: int  # by the sender's clock, which stamps the input; it tells this event from an earlier one like it


class _Presence:
    """Follows one cluster's records as its engine would, up to the event that was sent."""

    def __init__(self) -> None:
        self.is_known = False
        self._is_removed = False
        self._has_met_sent = False
        self._alive_until_us = 0

    def follow(self, record: ConsumerRecord, sent: Sent) -> None:
        if self._has_met_sent or (self.is_known and not any(word in record.value for word in _TELLING_WORDS)):
            return
        content = decode_journal_record(record)
        if not content.entries:  # a removed cluster gets no regular ticks
            self.is_known, self._is_removed = True, False
        for entry in content.entries if content.source else ():  # it does get policies
            event = read_if_known(entry.event)
            if (content.cluster, event) == (sent.cluster, sent.event) and entry.timestamp_ms >= sent.earliest_ms:
                self._has_met_sent = True
                return
            self._apply(event, record.timestamp * 1000)

    def _apply(self, event: Event | None, now_us: int) -> None:
        if isinstance(event, Heartbeat):
            self._alive_until_us = min(event.sent_us or now_us, now_us) + event.valid_us
        if event == REMOVE:
            self._is_removed = now_us > self._alive_until_us
        elif isinstance(event, Upsert | Sync | Heartbeat | Switch):
            self._is_removed = False
        self.is_known = not self._is_removed


async def others_if_unknown(connection: Connection, topics: Topics, sent: Sent) -> set[str] | None:
    """None if the cluster was known before this event was sent to it. Else the clusters that are."""
    count = (await count_partitions(connection, [topics.journal], patience_seconds=0))[topics.journal]
    own = partition_of_cluster(sent.cluster, count)
    async with connection.reader() as consumer:
        for window_ms in (_GLANCE_MS, _WINDOW_MS):
            known = await _known_in(consumer, TopicPartition(topics.journal, own), window_ms, sent)
            if sent.cluster in known:
                return None
        with suppress(TimeoutError):
            async with asyncio.timeout(_NAMING_SECONDS):
                for number in set(range(count)) - {own}:
                    known |= await _known_in(consumer, TopicPartition(topics.journal, number), _WINDOW_MS, sent)
    return known


async def _known_in(consumer: AIOKafkaConsumer, partition: TopicPartition, window_ms: int, sent: Sent) -> set[str]:
    presences: defaultdict[bytes, _Presence] = defaultdict(_Presence)
    async for records in _last_records(consumer, partition, window_ms):
        for record in records:
            if record.key and record.value:  # a record of lost inputs names no cluster
                presences[record.key].follow(record, sent)
    return {key.decode(errors="replace") for key, presence in presences.items() if presence.is_known}


async def _last_records(
    consumer: AIOKafkaConsumer, partition: TopicPartition, window_ms: int
) -> AsyncIterator[list[ConsumerRecord]]:
    consumer.assign([partition])
    consumer.seek(partition, max(0, (await consumer.end_offsets([partition]))[partition] - 1))
    times_ms = [record.timestamp async for records in read_to_end(consumer) for record in records]
    if not times_ms:
        return
    start = (await consumer.offsets_for_times({partition: max(0, times_ms[-1] - window_ms)}))[partition]
    if start is None:  # retention has just removed it all
        return
    consumer.seek(partition, start.offset)
    async for records in read_to_end(consumer):
        yield records
