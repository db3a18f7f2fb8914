"""The journal's records: the one order in which each cluster's events happened."""

from typing import NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from streams.kafka.connection import KafkaProblem
from streams.model.codec.writing import write_event
from streams.model.events import Event
from streams.pipeline.journal.formats import check_format, locate

MAX_RECORD_BYTES = 900_000
MAX_EVENT_BYTES = 800_000

_ENTRY_OVERHEAD_BYTES = 56  # three numbers and their punctuation


class Entry(msgspec.Struct, array_like=True, gc=False):
    """One event, and where in its input partition it stood."""

    offset: int
    item: int  # a list is several events at one offset
    timestamp_ms: int
    event: msgspec.Raw


class JournalRecord(msgspec.Struct, omit_defaults=True):
    """One batch of one cluster. Its time is the broker's, in the Kafka record. With no entries it is a tick.

    A record with `lost` names no cluster and is no batch. Every partition of the journal gets one.
    """

    cluster: str
    source: str = ""  # `topic/partition`; empty for what a worker itself has to say
    entries: list[Entry] = []
    origin: int = 0  # a checksum of the source's first record, which tells a topic from its namesake; 0 is unknown
    behind: bool = False  # further inputs were waiting
    lost: tuple[int, int] | None = None  # the source's offsets from the first to before the second expired unread


class Draft(NamedTuple):
    """A record on its way into the journal, and the events that its entries spell."""

    record: JournalRecord
    events: list[Event]
    partition: int | None = None  # None is the cluster's own


class _Filling(msgspec.Struct):
    entries: list[Entry]
    events: list[Event]
    room_bytes: int


class Drafts:
    """Fills a record for each cluster, and starts another before it is too large for Kafka."""

    def __init__(self, source: str) -> None:
        self.in_order: list[Draft] = []
        self._source = source
        self._filling: dict[str, _Filling] = {}  # by cluster

    def add(self, cluster: str, entry: Entry, event: Event) -> None:
        size_bytes = len(entry.event) + _ENTRY_OVERHEAD_BYTES
        filling = self._filling.get(cluster)
        if filling is None or filling.room_bytes < size_bytes:
            filling = self._filling[cluster] = _Filling([], [], MAX_RECORD_BYTES)
            self.in_order.append(Draft(JournalRecord(cluster, self._source, filling.entries), filling.events))
        filling.entries.append(entry)
        filling.events.append(event)
        filling.room_bytes -= size_bytes


def own_draft(cluster: str, *events: Event) -> Draft:
    entries = [Entry(0, item, 0, msgspec.Raw(write_event(event))) for item, event in enumerate(events)]
    return Draft(JournalRecord(cluster, "", entries), list(events))


def loss_drafts(source: str, lost: tuple[int, int], partitions: int) -> list[Draft]:
    """Nobody knows whose the lost inputs were, so every owner must hear of them."""
    return [Draft(JournalRecord("", source, lost=lost), [], partition) for partition in range(partitions)]


encode_journal_record = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(JournalRecord).decode


def decode_journal_record(record: ConsumerRecord) -> JournalRecord:
    check_format(record)
    try:
        return _decode(record.value or b"")
    except msgspec.DecodeError as error:
        raise KafkaProblem(f"{locate(record)} is not a journal record: {error}") from None
