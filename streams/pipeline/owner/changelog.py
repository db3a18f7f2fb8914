"""The owner's side of Kafka for one journal partition: fence, read the tables, commit."""

import asyncio
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.kafka.batches import Message, send_all
from streams.kafka.connection import Connection, KafkaProblem, stop_producer
from streams.kafka.reader import read_to_end
from streams.kafka.topics import TABLES, Topics
from streams.pipeline.journal.appender import KAFKA_PATIENCE_SECONDS
from streams.pipeline.journal.formats import FORMAT_HEADERS, check_format
from streams.pipeline.owner.state import Outcome, StoredRows


class Stored(NamedTuple):
    rows: StoredRows
    journal_start: int
    journal_end: int


class Changelog:
    def __init__(self, connection: Connection, topics: Topics, partition: int) -> None:
        self._connection = connection
        self._topics = topics
        self._partition = partition
        self._producer = connection.new_producer(topics.transactional_id(partition))

    async def fence_and_read(self) -> Stored:
        """In that order: once the producer has started no earlier owner can commit, so what is read is final."""
        async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
            await self._producer.start()
        rows: dict[str, dict[bytes, bytes]] = {table: {} for table in TABLES}
        rows_of_topic = {self._topics.changelog(table): rows[table] for table in TABLES}
        journal = TopicPartition(self._topics.journal, self._partition)
        async with self._connection.reader() as consumer:
            consumer.assign([TopicPartition(topic, self._partition) for topic in rows_of_topic])
            async for records in read_to_end(consumer):
                of_table = rows_of_topic[records[0].topic]
                for record in records:
                    check_format(record)
                    if record.value is None:
                        of_table.pop(record.key, None)
                    else:
                        of_table[record.key] = record.value
            starts, ends = await consumer.beginning_offsets([journal]), await consumer.end_offsets([journal])
        return Stored(rows, starts[journal], ends[journal])

    async def commit(self, outcome: Outcome) -> None:
        """One transaction for the rows and the records out.

        The group's offsets stay outside it. The cursor, which is one of the rows, says how far the journal is applied.
        """
        by_topic = self._messages_by_topic(outcome)
        async with asyncio.timeout(KAFKA_PATIENCE_SECONDS):
            # 1. Begin only now that the engines have finished, so that no cycle can time the transaction out.
            await self._producer.begin_transaction()
            # 2. Send everything, and await every send. A commit would succeed even if one of them had failed.
            await self._send(by_topic)
            # 3. Commit, which Kafka refuses if a newer owner has fenced this one.
            await self._producer.commit_transaction()

    def _messages_by_topic(self, outcome: Outcome) -> dict[str, list[Message]]:
        by_topic = {self._topics.named(name): messages for name, messages in outcome.outbox.messages.items()}
        for table, rows in outcome.rows.items():
            if rows:
                by_topic[self._topics.changelog(table)] = [(key, value, FORMAT_HEADERS) for key, value in rows.items()]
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
