"""Turns a run of inputs into journal records: checked, slimmed, and grouped by cluster."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from aiokafka import ConsumerRecord
from msgspec import Raw

from streams.engine.base.stages import Stages
from streams.kafka.patches.record_batches import why_unreadable
from streams.kafka.topics import DEFAULT_CLUSTER, MAX_CLUSTER_BYTES, cluster_in_headers
from streams.model.codec.reading import read_event
from streams.model.codec.rejection import subject_of
from streams.model.codec.usual import read_usual
from streams.model.codec.writing import write_event
from streams.model.events import Event, Rejected, Subject, Upsert
from streams.model.records import Source
from streams.pipeline.journal.records import MAX_EVENT_BYTES, Draft, Drafts, Entry

_RECORDS_PER_STAGE = 20  # about a millisecond
_EXCERPT_CHARACTERS = 1024
_LATEST_TIMESTAMP_MS = 4_102_444_800_000  # the year 2100


def draft_in_stages(records: Sequence[ConsumerRecord], tombstone_kind: str | None) -> Stages[list[Draft]]:
    """`records` are of one partition. A bad one becomes an event too, so that its DeadLetter leaves exactly once."""
    drafts = Drafts(f"{records[0].topic}/{records[0].partition}")
    for start in range(0, len(records), _RECORDS_PER_STAGE):
        if start:
            yield
        for headers, alike in groupby(records[start : start + _RECORDS_PER_STAGE], attrgetter("headers")):
            name = cluster_in_headers(headers)
            _draft(alike, _cluster_name(name) if name else DEFAULT_CLUSTER, tombstone_kind, drafts)
    return drafts.in_order


def _draft(records: Iterable[ConsumerRecord], cluster: str | None, tombstone_kind: str | None, drafts: Drafts) -> None:
    """`cluster` is None if their header is no cluster's name."""
    for record in records:
        timestamp_ms = _timestamp_ms(record)
        usual = read_usual(record.value) if cluster and record.value else None
        for item, event in enumerate((usual,) if usual else _read(record, tombstone_kind)):
            written = write_event(event)
            if len(written) > MAX_EVENT_BYTES:
                event = _too_large(record, event, written)
                written = write_event(event)
            drafts.add(cluster or DEFAULT_CLUSTER, Entry(record.offset, item, timestamp_ms, Raw(written)), event)


def mark_followed(drafts: Sequence[Draft]) -> None:
    """Of one cluster's drafts, all but the last are behind."""
    last = {draft.record.cluster: draft for draft in drafts}
    for draft in drafts:
        draft.record.behind |= draft is not last[draft.record.cluster]


def cluster_of(record: ConsumerRecord) -> str:
    """The cluster whose event, or DeadLetter, this input becomes."""
    header = cluster_in_headers(record.headers)
    return (header and _cluster_name(header)) or DEFAULT_CLUSTER


def _read(record: ConsumerRecord, tombstone_kind: str | None) -> Sequence[Event]:
    if cause := why_unreadable(record):
        return [_rejected(record, "", _excerpt(cause), b"")]
    header = cluster_in_headers(record.headers)
    if header and _cluster_name(header) is None:
        message = f"a cluster's name must be UTF-8 text of at most {MAX_CLUSTER_BYTES} bytes"
        return [_rejected(record, "headers.cluster", message, header)]
    timestamp_us = _timestamp_ms(record) * 1000 or None
    parsed = read_event(
        record.value, _source(record), key=record.key, tombstone_kind=tombstone_kind, timestamp_us=timestamp_us
    )
    return parsed.events


def _timestamp_ms(record: ConsumerRecord) -> int:
    """0 if it has none that can be a time: a producer may write any number."""
    timestamp_ms: int = record.timestamp or 0
    return timestamp_ms if 0 < timestamp_ms < _LATEST_TIMESTAMP_MS else 0


def _cluster_name(header: bytes) -> str | None:
    try:
        return header.decode() if len(header) <= MAX_CLUSTER_BYTES else None
    except UnicodeDecodeError:
        return None


def _too_large(record: ConsumerRecord, event: Event, written: bytes) -> Rejected:
    message = f"what Moorline reads of this event takes {len(written):,} bytes; the limit is {MAX_EVENT_BYTES:,}"
    subject = subject_of(event.object) if isinstance(event, Upsert) else None
    return _rejected(record, "", message, written, subject)


def _rejected(
    record: ConsumerRecord, field: str, message: str, payload: bytes, subject: Subject | None = None
) -> Rejected:
    key = None if record.key is None else _excerpt(record.key)
    return Rejected(_source(record), field, message, _excerpt(payload), key, subject)


def _source(record: ConsumerRecord) -> Source:
    return Source(record.topic, record.partition, record.offset)


def _excerpt(data: bytes) -> str:
    return data[:_EXCERPT_CHARACTERS].decode(errors="replace")
