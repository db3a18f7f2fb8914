"""The records of the checkpoints topic, and how to find a checkpoint among them.

A checkpoint is one journal partition's state between two batches: parts, and then a closing record that lists them.
Only a closing record makes a checkpoint, and only the partition's owner can commit one.
"""

from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from contextlib import aclosing

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.batches import Message
from streams.kafka.connection import KafkaProblem
from streams.kafka.reader import read_to_end
from streams.model.codec.writing import write_event
from streams.model.events import Checkpoint
from streams.pipeline.journal.formats import FORMAT_HEADERS, check_format, locate
from streams.pipeline.journal.marks import Marks
from streams.pipeline.journal.sequencer import Gap

PART_BYTES = 500_000

_CLOSING_KEY = b"closing"
_ROW_OVERHEAD_BYTES = 20
_RECORDS_PER_LOOK = 8  # a closing record is usually the last but one, before its commit marker

StoredRow = tuple[str, str, bytes]  # table, key within the cluster, and value


class Closing(msgspec.Struct, rename="camel", omit_defaults=True):
    cursor: int  # the first offset of the journal that the checkpoint does not cover
    marks: dict[str, Marks]  # by cluster
    parts: dict[str, list[int]]  # their offsets, by cluster
    last_gap: Gap | None = None

    @property
    def time_us(self) -> int:
        return max(marks.time_us for marks in self.marks.values())


def part_messages(rows: Sequence[StoredRow], cluster: str, time_us: int) -> Iterator[Message]:
    """Each value is a line of a history, as `export` prints it."""
    chunks = list(_chunks(rows))
    for number, chunk in enumerate(chunks, 1):
        line = write_event(Checkpoint(number, len(chunks), chunk), cluster=cluster, time_us=time_us)
        yield b"part/" + cluster.encode(), line, FORMAT_HEADERS


def closing_message(closing: Closing) -> Message:
    return _CLOSING_KEY, msgspec.json.encode(closing), FORMAT_HEADERS


def _chunks(rows: Iterable[StoredRow]) -> Iterator[list[StoredRow]]:
    chunk: list[StoredRow] = []
    room_bytes = PART_BYTES
    for row in rows:
        size_bytes = len(row[1]) + len(row[2]) + _ROW_OVERHEAD_BYTES
        if chunk and size_bytes > room_bytes:
            yield chunk
            chunk, room_bytes = [], PART_BYTES
        chunk.append(row)
        room_bytes -= size_bytes
    yield chunk


class CheckpointReader:
    """Reads one partition of the checkpoints topic. Each call assigns the consumer anew."""

    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition) -> None:
        self._consumer = consumer
        self._partition = partition

    async def last_before(self, time_us: int) -> Closing | None:
        """The newest checkpoint that covers nothing from this time on, if all its parts are still there."""
        start, stop = await self._start(), await self._offset_at(time_us)
        while stop > start:
            first = max(start, stop - _RECORDS_PER_LOOK)
            closings = [_read_closing(each) async for each in self._records(first, stop) if each.key == _CLOSING_KEY]
            if earlier := [closing for closing in closings if closing.time_us < time_us]:
                return earlier[-1] if _first_offset(earlier[-1]) >= start else None
            stop = first
        return None

    async def first_from(self, time_us: int, cursor: int) -> Closing | None:
        """The oldest whole checkpoint that was closed from this time on, and has come at least as far as `cursor`."""
        start = await self._start()
        async with aclosing(self._records(await self._offset_at(time_us), await self._end())) as records:
            async for record in records:
                if record.key == _CLOSING_KEY:
                    closing = _read_closing(record)
                    if closing.cursor >= cursor and _first_offset(closing) >= start:
                        return closing
        return None

    async def parts(self, closing: Closing, cluster: str | None) -> AsyncGenerator[ConsumerRecord, None]:
        """Of one cluster or of all. Another worker's unfinished parts may stand between them."""
        wanted = {offset for name, offsets in closing.parts.items() if cluster in (None, name) for offset in offsets}
        async for record in self._records(min(wanted, default=0), max(wanted, default=-1) + 1):
            if record.offset in wanted:
                wanted.remove(record.offset)
                check_format(record)
                yield record
        if wanted:
            topic, number = self._partition
            raise KafkaProblem(f"a checkpoint has lost its part at offset {min(wanted)} of {topic}, partition {number}")

    async def _records(self, first: int, stop: int) -> AsyncGenerator[ConsumerRecord, None]:
        if first >= stop:
            return
        self._consumer.assign([self._partition])
        self._consumer.seek(self._partition, first)
        async for records in read_to_end(self._consumer):
            for record in records:
                if record.offset < stop:
                    yield record
            if records[-1].offset + 1 >= stop:
                return

    async def _start(self) -> int:
        return int((await self._consumer.beginning_offsets([self._partition]))[self._partition])

    async def _end(self) -> int:
        return int((await self._consumer.end_offsets([self._partition]))[self._partition])

    async def _offset_at(self, time_us: int) -> int:
        found = (await self._consumer.offsets_for_times({self._partition: max(0, time_us // 1000)}))[self._partition]
        return await self._end() if found is None else int(found.offset)


def _first_offset(closing: Closing) -> int:
    return min(offsets[0] for offsets in closing.parts.values())


def _read_closing(record: ConsumerRecord) -> Closing:
    check_format(record)
    try:
        return msgspec.json.decode(record.value or b"", type=Closing)
    except msgspec.DecodeError as error:
        raise KafkaProblem(f"{locate(record)} is not the closing record of a checkpoint: {error}") from None
