"""Reads the Decisions and Evictions that are this binder's, and knows up to where they are all dealt with."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.reader import of_cluster, read_to_end
from streams.kube.binder.records import Decision, Eviction
from streams.kube.leadership import Term
from streams.kube.service import Settings
from streams.model.codec.reading import read_event
from streams.model.events import BindResult, EvictionResult
from streams.model.records import Source

log = logging.getLogger(__name__)

_CLOCK_SKEW_MS = 3_600_000  # the most by which an answer may seem older than what it answers
_PAST_RECORDS_AT_ONCE = 250
_PAST_PAUSE_SECONDS = 0.005  # after each such lot, so that binds are not held up

_decode = msgspec.json.Decoder(Decision | Eviction).decode


class Order(NamedTuple):
    record: Decision | Eviction
    offset: int
    timestamp_ms: int
    is_superseded: bool = False  # before this term began, so it is only to be undone

    @property
    def subject(self) -> tuple[type, str, str]:
        """An order supersedes the earlier ones with the same subject."""
        return type(self.record), self.record.pod.namespace, self.record.pod.name


class Orders:
    def __init__(
        self, reader: AIOKafkaConsumer, partition: TopicPartition, settings: Settings, scheduler_names: Collection[str]
    ) -> None:
        self._reader = reader
        self._partition = partition
        self._settings = settings
        self._scheduler_names = scheduler_names
        self._skipped_names: set[str] = set()
        self._open: dict[int, None] = {}  # offsets, in order
        self._next_offset = 0

    @property
    def done_offset(self) -> int:
        """Every order before it is answered."""
        return next(iter(self._open), self._next_offset)

    def close(self, order: Order) -> None:
        self._open.pop(order.offset, None)

    async def backlog(self, may_need_undo: Callable[[Order], bool]) -> list[Order]:
        """What earlier binders left unfinished. A Decision that was refused or superseded has lost its room."""
        newest: dict[tuple[type, str, str], Order] = {}
        to_undo = []
        async for records in read_to_end(self._reader):
            for order in self._select(records):
                if (older := newest.get(order.subject)) and may_need_undo(older):
                    to_undo.append(older._replace(is_superseded=True))
                newest[order.subject] = order
        orders = sorted([*newest.values(), *to_undo], key=lambda order: order.offset)
        unanswered = {order.record.id: order for order in orders}
        if unanswered:
            oldest_ms = min(order.timestamp_ms for order in unanswered.values())
            async for answered in self._answered_since(max(0, oldest_ms - _CLOCK_SKEW_MS)):
                unanswered.pop(answered, None)
        return await self._take(list(unanswered.values()))

    async def past(self) -> AsyncIterator[Order]:
        """All that the topic still has, answered or not."""
        async with self._settings.connection.reader() as reader:
            reader.assign([self._partition])
            async for records in read_to_end(reader, _PAST_RECORDS_AT_ONCE):
                for order in self._select(records, is_quiet=True):
                    yield order
                await asyncio.sleep(_PAST_PAUSE_SECONDS)

    async def poll(self) -> list[Order]:
        fetched = await self._reader.getmany(timeout_ms=1000)
        return await self._take(self._select(fetched.get(self._partition, ())))

    async def _take(self, orders: list[Order]) -> list[Order]:
        self._open.update(dict.fromkeys(order.offset for order in orders))
        self._next_offset = await self._reader.position(self._partition)
        return orders

    def _select(self, records: Iterable[ConsumerRecord], *, is_quiet: bool = False) -> list[Order]:
        orders = []
        for record in of_cluster(records, self._settings.cluster):
            try:
                read = _decode(record.value or b"")
            except (ValueError, RecursionError) as error:
                if not is_quiet:
                    log.warning("skipping offset %d of %s: %s", record.offset, record.topic, error)
                continue
            if read.scheduler_name in self._scheduler_names:
                orders.append(Order(read, record.offset, record.timestamp))
            elif not is_quiet and read.scheduler_name not in self._skipped_names:
                self._skipped_names.add(read.scheduler_name)
                log.warning(
                    "skipping the records for scheduler name %r, which no --scheduler-name gives; "
                    "its pods stay unbound unless another binder takes them",
                    read.scheduler_name,
                )
        return orders

    async def _answered_since(self, timestamp_ms: int) -> AsyncIterator[str]:
        connection, topic = self._settings.connection, self._settings.topics.named("bind-results")
        count = (await count_partitions(connection, [topic]))[topic]
        partitions = [TopicPartition(topic, number) for number in range(count)]
        async with connection.reader() as reader:
            reader.assign(partitions)
            for partition, found in (await reader.offsets_for_times(dict.fromkeys(partitions, timestamp_ms))).items():
                if found:
                    reader.seek(partition, found.offset)
                else:
                    await reader.seek_to_end(partition)
            async for records in read_to_end(reader):
                for record in of_cluster(records, self._settings.cluster):
                    for event in read_event(record.value, Source(topic)).events:
                        if isinstance(event, BindResult | EvictionResult):
                            yield event.decision if isinstance(event, BindResult) else event.eviction


@asynccontextmanager
async def read_orders(settings: Settings, term: Term, scheduler_names: Collection[str]) -> AsyncIterator[Orders]:
    async with settings.connection.reader() as reader:
        reader.assign([term.partition])
        if (offset := await term.committed()) is not None:
            reader.seek(term.partition, offset)
        yield Orders(reader, term.partition, settings, scheduler_names)
