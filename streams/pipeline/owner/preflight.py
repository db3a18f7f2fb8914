"""Looks at the ends of what is stored before a worker joins its group.

A worker that could not go on must not first fence a healthy one, or write anything.
"""

from aiokafka import AIOKafkaConsumer, TopicPartition

from streams.kafka.lookups import look_up_partition_counts
from streams.kafka.reader import read_to_end
from streams.kafka.topics import TABLES
from streams.pipeline.journal.formats import check_format
from streams.pipeline.journal.sequencer import check_cursor
from streams.pipeline.owner.losses import changelog_missing
from streams.pipeline.owner.state import cursor_key, read_cursor
from streams.pipeline.owner.table_reader import LAST_ROWS
from streams.pipeline.settings import Settings


async def check_changelogs_exist(settings: Settings) -> None:
    """Call it before topics are made. All of them exist before the journal has its first record."""
    topics = settings.topics
    async with settings.connection.admin() as admin:
        partitions = (await look_up_partition_counts(admin, [topics.journal])).get(topics.journal, 0)
        # The journal is asked first, since another worker may be making the topics right now.
        if partitions and await _has_records(settings, partitions):
            counts = await look_up_partition_counts(admin, [topics.changelog(table) for table in TABLES])
            for name, count in sorted(counts.items()):
                if count == 0 or count < partitions == settings.layout.partitions:
                    raise changelog_missing(name, count)


async def _has_records(settings: Settings, partitions: int) -> bool:
    journal = [TopicPartition(settings.topics.journal, number) for number in range(partitions)]
    async with settings.connection.reader() as consumer:
        return any((await consumer.end_offsets(journal)).values())


async def check_stored(settings: Settings) -> None:
    """Raises KafkaProblem for a newer format, or a journal that does not hold the offset that is due."""
    topics, numbers = settings.topics, range(settings.layout.partitions)
    journal = [TopicPartition(topics.journal, number) for number in numbers]
    changelogs = [TopicPartition(topics.changelog(table), number) for table in TABLES for number in numbers]
    async with settings.connection.reader() as consumer:
        consumer.assign(journal + changelogs)
        # Other workers may be running, so the starts are asked for before the cursors, and the ends after.
        starts = await consumer.beginning_offsets(journal)
        for partition, end in (await consumer.end_offsets(journal + changelogs)).items():
            consumer.seek(partition, max(starts.get(partition, 0), end - (1 if partition in starts else LAST_ROWS)))
        cursors = await _read_cursors(consumer)
        ends = await consumer.end_offsets(journal)
    for partition in journal:
        if partition.partition in cursors:  # else there is none, or aborted rows hide it; its owner will check
            check_cursor(
                topics.journal, partition.partition, cursors[partition.partition], starts[partition], ends[partition]
            )


async def _read_cursors(consumer: AIOKafkaConsumer) -> dict[int, int]:
    cursors = {}
    async for records in read_to_end(consumer):
        for record in records:
            check_format(record)
            if record.key == cursor_key(record.partition) and record.topic.endswith("changelog"):
                cursors[record.partition] = read_cursor(record.value).offset
    return cursors
