"""Fetches committed records when it is asked to, and at no other time.

aiokafka's consumer fetches ahead, so what it hands out is as old as its caller's last pause. It also names every
partition in every request and answer, which costs more than a few records do. A fetch session names only what changed.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from aiokafka import AIOKafkaClient, ConsumerRecord, TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import KafkaError, OffsetOutOfRangeError, TopicAuthorizationFailedError, for_code
from aiokafka.protocol.api import Request
from aiokafka.protocol.fetch import FetchRequest_v11
from aiokafka.protocol.offset import OffsetRequest, OffsetResetStrategy

from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS, Connection, Unreachable
from streams.kafka.patches.fetcher import repair_fetcher
from streams.kafka.patches.record_batches import GuardedRecords

log = logging.getLogger(__name__)
T = TypeVar("T")

Fetched = dict[TopicPartition, list[ConsumerRecord]]

_PARTITION_BYTES = 4 << 20
_ANSWER_BYTES = 50 << 20
_HOLD_MS = 400  # for which a broker keeps a request that finds no records
_PROMPT_SECONDS = 0.1  # in which a broker answers one that it need not keep
_STRAGGLER_SECONDS = 0.003  # for other brokers, once one has brought records
_RETRY_SECONDS = 0.1
_OUTDATED_SECONDS = 5
_LAST_EPOCH = 2**31 - 1
_UNKNOWN = -1


class _Fetch(Request[FetchRequest_v11]):  # type: ignore[misc]
    """aiokafka's own request cannot be of a session."""

    API_KEY = FetchRequest_v11.API_KEY

    def __init__(self, *fields: object) -> None:
        self._fields = fields

    def build(self, request_struct_class: Any) -> Any:
        return request_struct_class(*self._fields)


@dataclass
class _Session:
    """With one broker."""

    id: int = 0  # 0 until the broker has given one
    epoch: int = 0  # a request of epoch 0 closes the session that it names, and opens another
    offsets: dict[TopicPartition, int] = field(default_factory=dict)  # as the broker last heard them
    asking: asyncio.Task[Any] | None = None
    asked_at: float = 0

    def next_request(self, offsets: dict[TopicPartition, int], hold_ms: int) -> _Fetch:
        known = self.offsets if self.epoch else {}
        changed = _by_topic(
            (topic, (number, _UNKNOWN, offset, _UNKNOWN, _PARTITION_BYTES))
            for (topic, number), offset in offsets.items() - known.items()
        )
        forgotten = _by_topic(known.keys() - offsets.keys())
        self.offsets, self.asked_at = offsets, time.monotonic()
        return _Fetch(_UNKNOWN, hold_ms, 1, _ANSWER_BYTES, READ_COMMITTED, self.id, self.epoch, changed, forgotten, "")

    def note_answer(self, session_id: int) -> None:
        """A broker with no room for a session answers with the id 0."""
        self.id = session_id
        self.epoch = self.epoch % _LAST_EPOCH + 1 if session_id else 0

    def begin_anew(self) -> None:
        """The id stays, since a session that is never closed takes up one of the broker's few places."""
        self.epoch, self.offsets = 0, {}


class Jump(NamedTuple):
    """The fetcher has moved to a partition's start, because its offset was out of range."""

    partition: TopicPartition
    before: int
    after: int


class Fetcher:
    def __init__(self, client: AIOKafkaClient) -> None:
        self.offsets: dict[TopicPartition, int] = {}  # of the next record; the caller may set them between fetches
        self.ends: dict[TopicPartition, int] = {}  # of the partitions whose offset a broker has found in range
        self._client = client
        self._sessions: dict[int, _Session] = defaultdict(_Session)  # by broker
        self._leaders: dict[TopicPartition, int] = {}
        self._failing: set[TopicPartition] = set()
        self._jumps: list[Jump] = []
        self._looked_up_at = -float("inf")

    async def fetch(self, partitions: Collection[TopicPartition], wait_seconds: float) -> Fetched:
        """What these have from their offsets on. With no records it waits, at most so long. Raises only a refusal."""
        fetched = self._take_answers(partitions)
        waits = bool(wait_seconds and not fetched)
        asked = self._ask(partitions, _HOLD_MS if waits else 0)
        asking = [session.asking for session in self._sessions.values() if session.asking]
        if waits and asking:
            await asyncio.wait(asking, timeout=wait_seconds, return_when=asyncio.FIRST_COMPLETED)
        elif not asked:
            await asyncio.sleep(wait_seconds if waits else 0)
        late = [each for each in asked if not each.done()]
        has_waited_in_vain = waits and len(late) == len(asking)
        if late and not has_waited_in_vain:
            await asyncio.wait(late, timeout=_STRAGGLER_SECONDS if waits else _PROMPT_SECONDS)
        for partition, records in self._take_answers(partitions).items():
            fetched[partition] = fetched[partition] + records if partition in fetched else records
        return fetched

    async def read(self, ends: Mapping[TopicPartition, int]) -> AsyncIterator[list[ConsumerRecord]]:
        """Reads each partition from its offset up to its end, and stays there. Each list is of one partition."""
        progress_at = time.monotonic()
        while behind := {each: self.offsets[each] for each, end in ends.items() if self.offsets[each] < end}:
            for partition, records in (await self.fetch(behind, _PROMPT_SECONDS)).items():
                if wanted := [record for record in records if record.offset < ends[partition]]:
                    yield wanted
            if any(self.offsets[each] > offset for each, offset in behind.items()):
                progress_at = time.monotonic()
            elif time.monotonic() - progress_at > REQUEST_TIMEOUT_SECONDS:
                raise Unreachable(f"Kafka sent nothing of topic {min(behind).topic} for {REQUEST_TIMEOUT_SECONDS} s")
        self.offsets |= ends

    def unfinished(self) -> set[TopicPartition]:
        """The partitions that may have further records, as far as recent answers show."""
        ends, long_ago = self.ends, time.monotonic() - _OUTDATED_SECONDS
        found = {each for each, offset in self.offsets.items() if offset < ends.get(each, offset + 1)}
        silent = (session.offsets for session in self._sessions.values() if session.asked_at < long_ago)
        return found.union(self._failing, *silent)

    def take_jumps(self) -> list[Jump]:
        jumps, self._jumps = self._jumps, []
        return jumps

    def close(self) -> None:
        for session in self._sessions.values():
            if session.asking:
                session.asking.cancel()

    def _ask(self, partitions: Collection[TopicPartition], hold_ms: int) -> list[asyncio.Task[Any]]:
        by_broker: dict[int, dict[TopicPartition, int]] = defaultdict(dict)
        for partition in partitions:
            if (broker := self._leaders.get(partition)) is not None or (broker := self._find(partition)) is not None:
                by_broker[broker][partition] = self.offsets[partition]
        asked = []
        for broker in by_broker.keys() | self._sessions.keys():
            session = self._sessions[broker]
            if session.asking is None and broker in by_broker:
                request = session.next_request(by_broker[broker], hold_ms)
                session.asking = asyncio.create_task(self._send(broker, request))
                asked.append(session.asking)
            elif session.asking is None:
                session.begin_anew()
        return asked

    def _find(self, partition: TopicPartition) -> int | None:
        leader: int | None = self._client.cluster.leader_for_partition(partition)
        if leader is not None and leader != _UNKNOWN:
            self._leaders[partition] = leader
            return leader
        self._failing.add(partition)
        if time.monotonic() > self._looked_up_at + _RETRY_SECONDS:
            self._looked_up_at = time.monotonic()
            self._client.force_metadata_update()
        return None

    async def _send(self, broker: int, request: _Fetch) -> tuple[Any, dict[TopicPartition, int]] | None:
        """The answer, and the starts of the partitions that were out of range. None if it must be asked again."""
        try:
            answer = await self._client.send(broker, request)
            if answer.error_code:
                raise for_code(answer.error_code)()
            errors = {(topic, each[0]): for_code(each[1]) for topic, rows in answer.topics for each in rows if each[1]}
            out_of_range = [partition for partition, error in errors.items() if error is OffsetOutOfRangeError]
            if len(errors) > len(out_of_range):
                await self._back_off()
            return answer, await self._starts(broker, out_of_range) if out_of_range else {}
        except KafkaError as error:
            log.debug("broker %d will be asked for records again: %s", broker, error)
            await self._back_off()
            return None

    async def _back_off(self) -> None:
        await asyncio.gather(self._client.force_metadata_update(), asyncio.sleep(_RETRY_SECONDS))
        self._leaders.clear()

    async def _starts(self, broker: int, partitions: list[tuple[str, int]]) -> dict[TopicPartition, int]:
        topics = _by_topic((topic, (number, OffsetResetStrategy.EARLIEST)) for topic, number in partitions)
        answer = await self._client.send(broker, OffsetRequest(_UNKNOWN, READ_COMMITTED, topics))
        return {
            TopicPartition(topic, number): offset
            for topic, rows in answer.topics
            for number, error_code, _, offset, *_ in rows
            if not error_code
        }

    def _take_answers(self, wanted: Collection[TopicPartition]) -> Fetched:
        fetched: Fetched = {}
        for session in self._sessions.values():
            if session.asking and session.asking.done():
                answered, session.asking = session.asking.result(), None
                if answered is None:
                    self._failing.update(session.offsets)
                    session.begin_anew()
                else:
                    answer, starts = answered
                    fetched |= self._take_answer(session, answer, starts, wanted)
        return fetched

    def _take_answer(
        self, session: _Session, answer: Any, starts: dict[TopicPartition, int], wanted: Collection[TopicPartition]
    ) -> Fetched:
        """Records that are passed over here come again, since their partition's offset stays."""
        session.note_answer(answer.session_id)
        fetched = {}
        for topic, rows in answer.topics:
            for number, error_code, _, end, _, aborted, _, batches in rows:
                partition = TopicPartition(topic, number)
                offset = session.offsets[partition]
                is_current = partition in wanted and offset == self.offsets[partition]
                if error_code:
                    self._note_error(partition, error_code, starts.get(partition) if is_current else None)
                    continue
                self.ends[partition] = end
                self._failing.discard(partition)
                if batches and is_current and (records := self._unpack(partition, batches, aborted)):
                    fetched[partition] = records
        # Only a new session's answer is sure to tell of a partition that has recovered.
        if self._failing and not self._failing.isdisjoint(session.offsets):
            session.epoch = 0
        return fetched

    def _unpack(self, partition: TopicPartition, batches: bytes, aborted: Any) -> list[ConsumerRecord]:
        offset = self.offsets[partition]
        reader = PartitionRecords(partition, GuardedRecords(batches), aborted, offset, None, None, True, READ_COMMITTED)
        records = list(reader)
        self.offsets[partition] = reader.next_fetch_offset
        return records

    def _note_error(self, partition: TopicPartition, error_code: int, start: int | None) -> None:
        if error_code == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(partition.topic)
        self._failing.add(partition)
        if error_code == OffsetOutOfRangeError.errno:
            self.ends.pop(partition, None)
        if start is not None:
            self._jumps.append(Jump(partition, self.offsets[partition], start))
            self.offsets[partition] = start


def _by_topic(entries: Iterable[tuple[str, T]]) -> list[tuple[str, list[T]]]:
    by_topic = defaultdict(list)
    for topic, entry in entries:
        by_topic[topic].append(entry)
    return list(by_topic.items())


@asynccontextmanager
async def open_fetcher(connection: Connection, offsets: Mapping[TopicPartition, int]) -> AsyncIterator[Fetcher]:
    repair_fetcher()
    async with connection.client() as client:
        client.set_topics({topic for topic, _ in offsets})
        fetcher = Fetcher(client)
        fetcher.offsets |= offsets
        try:
            yield fetcher
        finally:
            fetcher.close()
