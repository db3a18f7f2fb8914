"""Turns one partition of the journal into batches. The owner and `export` share it, so they cannot disagree."""

from typing import NamedTuple

from aiokafka import ConsumerRecord
from msgspec import Struct

from streams.kafka.connection import KafkaProblem
from streams.kafka.topics import DEFAULT_CLUSTER
from streams.model.base.limits import MOST_CLUSTERS
from streams.model.base.times import SECOND_US
from streams.model.codec.writing import read_if_known
from streams.model.events import AwaitPolicy, Batch, Behind, Clock, Event, Loss
from streams.model.records import Source
from streams.pipeline.journal.marks import Mark, Marks
from streams.pipeline.journal.overflow import turn_away
from streams.pipeline.journal.records import Draft, JournalRecord, decode_journal_record

# A cluster that is first heard of this soon after a loss may have begun with the lost inputs.
_SUSPECT_FOR_US = 600 * SECOND_US


class Gap(Struct, rename="camel"):
    """Inputs that expired unread."""

    time_us: int  # when the journal heard of it
    loss: Loss


class ClusterBatch(NamedTuple):
    cluster: str
    batch: Batch
    newest_input_us: int | None  # None if the batch holds no input


class Sequencer:
    def __init__(self, cursor: int = 0, marks: dict[str, Marks] | None = None, last_gap: Gap | None = None) -> None:
        self.cursor = cursor  # the next offset of the journal
        self.marks = marks or {}
        self.last_gap = last_gap
        self.changed: set[str] = set()  # the clusters whose marks have changed; for the owner to take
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
        if content.lost:
            self._note_loss(content.source, *content.lost, record.timestamp * 1000)
        elif self._admits(content.cluster):
            return self._batch(content, draft, record.timestamp * 1000)
        else:
            self.turned_away += turn_away(record, content)
        return None

    def _batch(self, content: JournalRecord, draft: Draft | None, broker_us: int) -> ClusterBatch | None:
        events: list[Event] = []
        if content.cluster not in self.marks:
            events.append(AwaitPolicy())
            self.marks[content.cluster] = Marks()
            if self.last_gap and broker_us < self.last_gap.time_us + _SUSPECT_FOR_US:
                events.append(self.last_gap.loss)
        marks = self.marks[content.cluster]
        if content.origin and content.origin != marks.sources.get(content.source, Mark()).origin:
            self._spread_origin(content)
        fresh = marks.drop_repeats(content) if content.source else range(len(content.entries))
        if content.entries and not fresh:
            return None
        self.changed.add(content.cluster)
        if marks.advance_to(broker_us):
            events.append(Clock(broker_us))
        if marks.untold or content.behind:
            events += [*marks.untold, *([Behind()] if content.behind else [])]
            marks.untold = []
        read = [draft.events[index] if draft else read_if_known(content.entries[index].event) for index in fresh]
        events += [event for event in read if event is not None]  # a later release's intake may append other kinds
        newest_input_us = marks.sources[content.source].timestamp_ms * 1000 if content.source else None
        return ClusterBatch(content.cluster, Batch(marks.time_us, events), newest_input_us)

    def _spread_origin(self, content: JournalRecord) -> None:
        """Intake forgets it in a rebalance, which may come before another cluster's first input on a new topic."""
        for cluster, marks in self.marks.items():
            if content.source in marks.sources:
                marks.mark_for(content)
                self.changed.add(cluster)

    def _note_loss(self, source: str, first_offset: int, end_offset: int, broker_us: int) -> None:
        """Each cluster concerned hears of it at the start of its next batch."""
        topic, _, partition = source.rpartition("/")
        loss = Loss(Source(topic, int(partition), first_offset), end_offset - first_offset)
        if self.last_gap and self.last_gap.loss == loss:  # intake has appended it again
            return
        self.last_gap = Gap(broker_us, loss)
        for cluster, marks in self.marks.items():
            if marks.may_use(partition) and loss not in marks.untold:
                marks.untold.append(loss)
                self.changed.add(cluster)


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
