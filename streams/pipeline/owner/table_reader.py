"""Reads one partition of the three changelogs, each time from where it last stopped."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.connection import Connection
from streams.kafka.fetching import Fetcher, open_fetcher
from streams.kafka.topics import TABLES, Topics
from streams.pipeline.journal.formats import check_format
from streams.pipeline.owner.losses import ROW_COUNTS_HEADER, RowCounts
from streams.pipeline.owner.state import cursor_key, read_cursor

ENDS_HEADER = "ends"  # of a cursor row: the offset at which each changelog ends with that transaction
LAST_ROWS = 16  # a transaction's last row is the cursor, and only markers follow it

Changes = dict[str, dict[bytes, bytes | None]]  # by table and key. A reader's first have no deletion


class OutOfStep(Exception):
    """What was read so far does not lead to what Kafka has now. The message says why."""


class TableReader:
    def __init__(self, consumer: AIOKafkaConsumer, fetcher: Fetcher, topics: Topics, partition: int) -> None:
        self.journal = TopicPartition(topics.journal, partition)
        self._tables = {TopicPartition(topics.changelog(table), partition): table for table in TABLES}
        self.ends = dict.fromkeys(self._tables, 0)  # how far they have been read
        self.row_counts: RowCounts | None = None  # None before the first read
        self._progress = TopicPartition(topics.changelog("progress"), partition)
        self._consumer = consumer
        self._fetcher = fetcher
        self._cursor_key = cursor_key(partition)

    async def read_to_end(self) -> Changes:
        """Only once the last owner is fenced are the three ends those of one transaction."""
        return await self._read_to(await self._consumer.end_offsets(list(self._tables)))

    async def read_to_commit(self) -> Changes | None:
        """Up to a recent transaction after which no cluster was ahead. None if there is no such new one."""
        progress = self._progress
        end = (await self._consumer.end_offsets([progress]))[progress]
        self._fetcher.offsets[progress] = max(self.ends[progress], end - LAST_ROWS)
        last_rows = [row async for rows in self._fetcher.read({progress: end}) for row in rows]
        for row in reversed(last_rows):
            ends = dict(row.headers).get(ENDS_HEADER)
            if ends and row.key == self._cursor_key and not read_cursor(row.value).ahead:
                return await self._read_to(dict(zip(self._tables, msgspec.json.decode(ends), strict=True)))
        return None

    def read_journal(self, first: int, end: int) -> AsyncIterator[list[ConsumerRecord]]:
        self._fetcher.offsets[self.journal] = first
        return self._fetcher.read({self.journal: end})

    async def journal_range(self) -> tuple[int, int]:
        starts = await self._consumer.beginning_offsets([self.journal])
        return starts[self.journal], (await self._consumer.end_offsets([self.journal]))[self.journal]

    async def _read_to(self, ends: dict[TopicPartition, int]) -> Changes:
        if any(ends[each] < self.ends[each] for each in ends):
            raise OutOfStep("a changelog has become shorter")
        changes: Changes = {table: {} for table in TABLES}
        counts_header, is_first_read = None, self.row_counts is None
        self._fetcher.offsets |= self.ends
        async for records in self._fetcher.read(ends):
            of_table = changes[self._tables[TopicPartition(records[0].topic, records[0].partition)]]
            for record in records:
                check_format(record)
                if record.value is None and is_first_read:
                    of_table.pop(record.key, None)
                else:
                    of_table[record.key] = record.value
                if record.key == self._cursor_key:
                    counts_header = dict(record.headers).get(ROW_COUNTS_HEADER)
        self.ends = {each: ends[each] for each in self._tables}
        if self.row_counts is None:
            self.row_counts = RowCounts(changes, counts_header)
        else:
            self.row_counts.header_after(changes)
        return changes


@asynccontextmanager
async def table_reader(connection: Connection, topics: Topics, partition: int) -> AsyncIterator[TableReader]:
    names = [topics.journal, *map(topics.changelog, TABLES)]
    offsets = {TopicPartition(name, partition): 0 for name in names}
    async with connection.reader() as consumer, open_fetcher(connection, offsets) as fetcher:
        yield TableReader(consumer, fetcher, topics, partition)
