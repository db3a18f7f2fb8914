"""What becomes of a cluster for which its journal partition has no room."""

from aiokafka import ConsumerRecord
from msgspec import Raw

from streams.kafka.topics import DEFAULT_CLUSTER
from streams.model.base.limits import MOST_CLUSTERS
from streams.model.codec.writing import write_event
from streams.model.events import Rejected
from streams.model.records import Source
from streams.pipeline.journal.records import Draft, Drafts, Entry, JournalRecord


def turn_away(record: ConsumerRecord, content: JournalRecord) -> list[Draft]:
    """Each input becomes a DeadLetter of the default cluster, which may have another owner.

    The journal is named as the source, so that the marks drop what an owner appends again after a crash.
    """
    drafts = Drafts(f"{record.topic}/{record.partition}")
    if content.source:
        topic, _, partition = content.source.rpartition("/")
        message = f"this would be one cluster too many; the limit is {MOST_CLUSTERS:,} for each journal partition"
        for item, offset in enumerate(dict.fromkeys(entry.offset for entry in content.entries)):
            event = Rejected(Source(topic, int(partition), offset), "headers.cluster", message, content.cluster)
            drafts.add(DEFAULT_CLUSTER, Entry(record.offset, item, record.timestamp, Raw(write_event(event))), event)
    return drafts.in_order
