"""Records, as the bytes that leave Moorline."""

import msgspec

from streams.model.objects import object_key
from streams.model.records import DeadLetter, Decision, Eviction, MetricCleanup, QuotaStatus, Record, Verdict

_ENCODER = msgspec.json.Encoder()


def encode_record(record: Record) -> bytes:
    """One line of JSON, with no line end."""
    return _ENCODER.encode(record)


def record_key(record: Record) -> bytes | None:
    """The record's Kafka key."""
    if isinstance(record, (Decision, Eviction, Verdict)):
        return f"{record.pod.namespace}/{record.pod.name}".encode()
    if isinstance(record, QuotaStatus):  # nearly as many, and a class pattern is several times slower
        return f"{record.cluster}/{record.name}".encode()
    match record:
        case MetricCleanup(object=subject):
            return f"{subject.kind}/{object_key(subject.namespace, subject.name)}".encode()
        case DeadLetter(key=str(key)):
            return key.encode()
    return None
