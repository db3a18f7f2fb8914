"""The owner's side of Kafka for one journal partition: fence, read the tables, commit."""

import asyncio
import time
from collections.abc import Mapping, Sized

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.kafka.batches import Message, send_by_topic
from streams.kafka.connection import Connection, KafkaProblem, stop_producer
from streams.kafka.patches.transactions import with_true_cause
from streams.kafka.topics import TABLES, Topics
from streams.pipeline.journal.appender import KAFKA_PATIENCE_SECONDS
from streams.pipeline.journal.formats import FORMAT_HEADERS
from streams.pipeline.owner.health import KafkaHealth
from streams.pipeline.owner.losses import ROW_COUNTS_HEADER, RowCounts, changelog_lost, holds_a_policy
from streams.pipeline.owner.state import Outcome, cursor_key
from streams.pipeline.owner.table_reader import ENDS_HEADER, Changes, TableReader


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

    async def fence(self) -> None:
        """Once the producer has started no earlier owner can commit, so what is read from then on is final."""
        with self._health.waiting(self._partition, "reach Kafka's transaction coordinator"):
            async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
                await self._producer.start()

    async def read(self, reader: TableReader, group_offset: int = 0) -> Changes:
        """After `fence`: all that the reader has not read yet. Raises KafkaProblem if a table has lost rows.

        `group_offset` is how far the group has applied the journal.
        """
        is_first_read = reader.row_counts is None
        changes = await reader.read_to_end()
        assert reader.row_counts
        self._row_counts, self.least_ends = reader.row_counts, dict(reader.ends)
        shortfall = self._row_counts.shortfall() if is_first_read else None
        if (
            is_first_read
            and self._cursor_key not in changes["progress"]
            and (group_offset or await self._was_applied())
        ):
            shortfall = "progress", "has no cursor, though the journal has been applied"
        if shortfall:
            await self._confirm_ownership()
            table, sign = shortfall
            raise changelog_lost(f"{self._topics.changelog(table)}, partition {self._partition}", sign)
        return changes

    async def _was_applied(self) -> bool:
        async with self._connection.reader() as consumer:
            return await holds_a_policy(consumer, TopicPartition(self._topics.journal, self._partition))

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
                ends = await self._send(by_topic)
                # 3. Commit, which Kafka refuses if a newer owner has fenced this one.
                await self._producer.commit_transaction()
        self._health.note_commit(self._partition)
        self.committed_at = time.monotonic()
        self.least_ends = self._ends_after(by_topic) | {
            each: ends[each.topic] + 1 for each in self.least_ends if ends.get(each.topic, 0) > self.least_ends[each]
        }

    def _ends_after(self, by_topic: Mapping[str, Sized]) -> dict[TopicPartition, int]:
        """The commit marker takes an offset too."""
        counts = {topic: len(messages) + 1 for topic, messages in by_topic.items() if messages}
        return {each: end + counts.get(each.topic, 0) for each, end in self.least_ends.items()}

    def _messages_by_topic(self, outcome: Outcome) -> dict[str, list[Message]]:
        by_topic = {self._topics.named(name): messages for name, messages in outcome.outbox.messages.items()}
        changes = {self._topics.changelog(table): rows for table, rows in outcome.rows.items() if rows}
        cursor_headers = [
            *FORMAT_HEADERS,
            (ROW_COUNTS_HEADER, self._row_counts.header_after(outcome.rows)),
            (ENDS_HEADER, msgspec.json.encode(list(self._ends_after(changes).values()))),
        ]
        for topic, rows in changes.items():
            by_topic[topic] = [
                (key, value, cursor_headers if key == self._cursor_key else FORMAT_HEADERS)
                for key, value in rows.items()
            ]
        return by_topic

    async def _send(self, by_topic: dict[str, list[Message]]) -> dict[str, int]:
        """Returns the offset after each topic's last.

        All go to the partition with the journal partition's number, which keeps a cluster's records in order.
        """
        try:
            return await send_by_topic(self._producer, self._partition, by_topic)
        except MessageSizeTooLargeError as refusal:
            topic = refusal.__notes__[-1]
            raise KafkaProblem(f"topic {topic} refuses a batch as too large; raise its max.message.bytes") from None

    async def close(self) -> None:
        await stop_producer(self._producer)
