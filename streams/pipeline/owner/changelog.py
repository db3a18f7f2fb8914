"""The owner's side of Kafka for one journal partition: fence, read the tables, commit."""

import asyncio
import time
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.kafka.batches import Message, send_all
from streams.kafka.connection import Connection, KafkaProblem, stop_producer
from streams.kafka.patches.transactions import with_true_cause
from streams.kafka.reader import read_to_end
from streams.kafka.topics import TABLES, Topics
from streams.pipeline.journal.appender import KAFKA_PATIENCE_SECONDS
from streams.pipeline.journal.formats import FORMAT_HEADERS, check_format
from streams.pipeline.owner.health import KafkaHealth
from streams.pipeline.owner.losses import ROW_COUNTS_HEADER, RowCounts, changelog_lost, holds_a_policy
from streams.pipeline.owner.state import Outcome, StoredRows, cursor_key


class Stored(NamedTuple):
    rows: StoredRows
    journal_start: int
    journal_end: int


class Changelog:
    def __init__(
        self, connection: Connection, topics: Topics, partition: int, health: KafkaHealth | None = None
    ) -> None:
        self._connection = connection
        self._topics = topics
        self._partition = partition
        self._health = health or KafkaHealth()
        self._producer = connection.new_producer(topics.transactional_id(partition))
        self._cursor_key = cursor_key(partition)
        self._row_counts = RowCounts(dict.fromkeys(TABLES, ()), None)
        self.least_ends: dict[TopicPartition, int] = {}  # each changelog ends at this offset or later
        self.committed_at: float | None = None

    async def fence_and_read(self, group_offset: int = 0) -> Stored:
        """In that order: once the producer has started no earlier owner can commit, so what is read is final.

        `group_offset` is how far the group has applied the journal. Raises KafkaProblem if a table has lost rows.
        """
        with self._health.waiting(self._partition, "reach Kafka's transaction coordinator"):
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                await self._producer.start()
        journal = TopicPartition(self._topics.journal, self._partition)
        async with self._connection.reader() as consumer:
            rows = await self._read_tables(consumer)
            starts, ends = await consumer.beginning_offsets([journal]), await consumer.end_offsets([journal])
            shortfall = self._row_counts.shortfall()
            if self._cursor_key not in rows["progress"] and (group_offset or await holds_a_policy(consumer, journal)):
                shortfall = "progress", "has no cursor, though the journal has been applied"
        if shortfall:
            await self._confirm_ownership()
            table, sign = shortfall
            raise changelog_lost(f"{self._topics.changelog(table)}, partition {self._partition}", sign)
        return Stored(rows, starts[journal], ends[journal])

    async def _read_tables(self, consumer: AIOKafkaConsumer) -> StoredRows:
        rows: dict[str, dict[bytes, bytes]] = {table: {} for table in TABLES}
        rows_of_topic = {self._topics.changelog(table): rows[table] for table in TABLES}
        partitions = [TopicPartition(topic, self._partition) for topic in rows_of_topic]
        counts_header = None
        consumer.assign(partitions)
        async for records in read_to_end(consumer):
            of_table = rows_of_topic[records[0].topic]
            for record in records:
                check_format(record)
                if record.value is None:
                    of_table.pop(record.key, None)
                else:
                    of_table[record.key] = record.value
                if record.key == self._cursor_key:
                    counts_header = dict(record.headers).get(ROW_COUNTS_HEADER)
        self._row_counts = RowCounts(rows, counts_header)
        self.least_ends = {partition: await consumer.position(partition) for partition in partitions}
        return rows

    async def _confirm_ownership(self) -> None:
        """Raises if a newer owner has fenced this one, which may then have read a part of that owner's commit."""
        never_committed = (b"/%d/probe" % self._partition, None, FORMAT_HEADERS)
        with with_true_cause(self._producer):
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                await self._producer.begin_transaction()
                await self._send({self._topics.changelog("progress"): [never_committed]})
                await self._producer.abort_transaction()

    async def commit(self, outcome: Outcome) -> None:
        """One transaction for the rows and the records out.

        The group's offsets stay outside it. The cursor, which is one of the rows, says how far the journal is applied.
        """
        by_topic = self._messages_by_topic(outcome)
        with (
            self._health.waiting(self._partition, f"commit to {', '.join(by_topic)}", by_topic),
            with_true_cause(self._producer),
        ):
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                # 1. Begin only now that the engines have finished, so that no cycle can time the transaction out.
                await self._producer.begin_transaction()
                # 2. Send everything, and await every send. A commit would succeed even if one of them had failed.
                await self._send(by_topic)
                # 3. Commit, which Kafka refuses if a newer owner has fenced this one.
                await self._producer.commit_transaction()
        self._health.note_commit(self._partition)
        self.committed_at = time.monotonic()
        for partition in self.least_ends:
            if messages := by_topic.get(partition.topic):
                self.least_ends[partition] += len(messages) + 1  # the commit marker takes an offset too

    def _messages_by_topic(self, outcome: Outcome) -> dict[str, list[Message]]:
        by_topic = {self._topics.named(name): messages for name, messages in outcome.outbox.messages.items()}
        cursor_headers = [*FORMAT_HEADERS, (ROW_COUNTS_HEADER, self._row_counts.header_after(outcome.rows))]
        for table, rows in outcome.rows.items():
            if rows:
                by_topic[self._topics.changelog(table)] = [
                    (key, value, cursor_headers if key == self._cursor_key else FORMAT_HEADERS)
                    for key, value in rows.items()
                ]
        return by_topic

    async def _send(self, by_topic: dict[str, list[Message]]) -> None:
        """All go to the partition with the journal partition's number, which keeps a cluster's records in order."""
        sends = [send_all(self._producer, topic, self._partition, each) for topic, each in by_topic.items()]
        for topic, result in zip(by_topic, await asyncio.gather(*sends, return_exceptions=True), strict=True):
            if isinstance(result, MessageSizeTooLargeError):
                raise KafkaProblem(f"topic {topic} refuses a batch as too large; raise its max.message.bytes")
            if result is not None:
                raise result

    async def close(self) -> None:
        await stop_producer(self._producer)
