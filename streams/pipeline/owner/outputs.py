"""Makes the engine's records into Kafka's."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

import orjson

from streams.kafka.admin import MAX_RECORD_BYTES
from streams.kafka.batches import Message, cluster_headers
from streams.kafka.topics import OUTPUT_OF_KIND
from streams.model.records import GangStatus, QuotaStatus, Record, encode_record, record_key

log = logging.getLogger(__name__)

_MAX_KEY_BYTES = 4096


class Outbox:
    """The records out of one transaction, by topic (without the prefix)."""

    def __init__(self) -> None:
        self.messages: dict[str, list[Message]] = defaultdict(list)

    def add(self, cluster: str, records: Iterable[Record]) -> None:
        headers = cluster_headers(cluster)
        for record in records:
            key = record_key(record)
            message = (key and key[:_MAX_KEY_BYTES], _value(record), headers)
            self.messages[OUTPUT_OF_KIND[type(record).__name__]].append(message)


def _value(record: Record) -> bytes | None:
    if isinstance(record, (QuotaStatus, GangStatus)) and record.deleted is True:
        return None
    value = encode_record(record)
    if len(value) > MAX_RECORD_BYTES:
        log.warning("%s %s takes %d bytes, and is sent cut short", type(record).__name__, record.id, len(value))
        return _shortened(value)
    return value


def _shortened(value: bytes) -> bytes:
    """Kafka would refuse the whole record on every try, and no later record of its partition could leave."""
    whole = orjson.loads(value)
    limit = 4096
    while len(value) > MAX_RECORD_BYTES:
        value = orjson.dumps({name: _cut(member, limit) for name, member in whole.items()})
        limit //= 2
    return value


def _cut(value: Any, limit: int) -> Any:
    if isinstance(value, str):
        return value[:limit]
    if isinstance(value, list):
        return [_cut(item, limit) for item in value[:limit]]
    if isinstance(value, dict):
        return {name[:limit]: _cut(member, limit) for name, member in islice(value.items(), limit)}
    return value
