"""Turns one partition of the journal into batches. The owner and `export` share it, so they cannot disagree."""

from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import ConsumerRecord
from msgspec import Struct

from streams.kafka.connection import KafkaProblem
from streams.kafka.topics import DEFAULT_CLUSTER
from streams.model.base.limits import MOST_CLUSTERS
from streams.model.codec.writing import read_if_known
from streams.model.events import AwaitPolicy, Batch, Event
from streams.pipeline.journal.overflow import turn_away
from streams.pipeline.journal.records import Draft, JournalRecord, decode_journal_record


class Mark(Struct, rename="camel"):
    """How far one input partition has been taken."""

    offset: int = -1
    item: int = 0
    timestamp_ms: int = 0  # the newest seen


class Marks(Struct, rename="camel"):
    """How far one cluster has come."""

    time_us: int = 0
    sources: dict[str, Mark] = {}


class ClusterBatch(NamedTuple):
    cluster: str
    batch: Batch
    newest_input_us: int | None  # None if the batch holds no input


class Sequencer:
    def __init__(self, cursor: int = 0, marks: dict[str, Marks] | None = None) -> None:
        self.cursor = cursor  # the next offset of the journal
        self.marks = marks or {}
        self.turned_away: list[Draft] = []  # for the owner to append, before it commits the cursor

    def _admits(self, cluster: str) -> bool:
        return cluster in self.marks or len(self.marks) < MOST_CLUSTERS or cluster == DEFAULT_CLUSTER

    def take(self, record: ConsumerRecord, draft: Draft | None = None) -> ClusterBatch | None:
        """None if the record holds nothing new. With the `draft` that it was made from, it is not parsed."""
        if record.offset < self.cursor:
            return None
        if record.offset > self.cursor:
            raise _journal_gap(record.topic, record.partition, self.cursor, record.offset)
        content = draft.record if draft else decode_journal_record(record)
        self.cursor += 1
        if not self._admits(content.cluster):
            self.turned_away += turn_away(record, content)
            return None

        events: list[Event] = [] if content.cluster in self.marks else [AwaitPolicy()]
        marks = self.marks.setdefault(content.cluster, Marks())
        fresh = _drop_repeats(content, marks) if content.source else range(len(content.entries))
        if content.entries and not fresh:
            return None
        read = [draft.events[index] if draft else read_if_known(content.entries[index].event) for index in fresh]
        events += [event for event in read if event is not None]  # a later release's intake may append other kinds
        marks.time_us = max(record.timestamp * 1000, marks.time_us + 1)
        newest_input_us = marks.sources[content.source].timestamp_ms * 1000 if content.source else None
        return ClusterBatch(content.cluster, Batch(marks.time_us, events), newest_input_us)


def _drop_repeats(content: JournalRecord, marks: Marks) -> Sequence[int]:
    """The entries not yet taken. Intake may append one twice, and a repeated ADDED would revive a deleted pod."""
    mark = marks.sources.setdefault(content.source, Mark())
    position, newest_ms = (mark.offset, mark.item), mark.timestamp_ms
    fresh = []
    for index, entry in enumerate(content.entries):
        # A newer timestamp at an old offset is no repeat: the topic was deleted and made again.
        if entry.timestamp_ms > newest_ms:
            newest_ms = entry.timestamp_ms
        elif (entry.offset, entry.item) <= position:
            continue
        position = (entry.offset, entry.item)
        fresh.append(index)
    (mark.offset, mark.item), mark.timestamp_ms = position, newest_ms
    return fresh


def check_cursor(topic: str, partition: int, cursor: int, next_offset: int, end_offset: int) -> None:
    """Raises unless the journal still holds everything from the cursor on."""
    if cursor < next_offset:
        raise _journal_gap(topic, partition, cursor, next_offset)
    if cursor > end_offset:
        raise KafkaProblem(
            f"the journal has lost its end: the tables are at offset {cursor} of topic {topic}, "
            f"partition {partition}, which ends at {end_offset}"
        )


def _journal_gap(topic: str, partition: int, cursor: int, next_offset: int) -> KafkaProblem:
    return KafkaProblem(
        f"the journal has a gap: offset {cursor} of topic {topic}, partition {partition} is due, "
        f"but the next to be read is {next_offset}"
    )
