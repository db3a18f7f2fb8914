"""Reads fetched batches so that none can stop its partition.

aiokafka unpacks a batch whatever it grows to, and raises at a header name that is not UTF-8. The batch would be
fetched again after every restart.
"""

import mmap
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import cramjam
import google_crc32c
from aiokafka import ConsumerRecord
from aiokafka.codec import snappy_decode
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

MAX_BATCH_BYTES = 64 << 20  # unpacked

_UNREADABLE_HEADER = "moorline-unreadable"
_MAX_FETCH_BYTES = 16 << 20  # once a partition's fetch has unpacked to this, the rest is fetched again
_HEADER = DefaultRecordBase.HEADER_STRUCT
_PREFIX = struct.Struct(">qi")  # the first offset, and the length of all that follows
_MAGIC_AT = 16
_CHECKED_FROM = 21
_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4
_CODECS: dict[int, Any] = {_GZIP: cramjam.gzip, _LZ4: cramjam.lz4, _ZSTD: cramjam.zstd}
_DECODE_ERRORS = (CorruptRecordException, cramjam.DecompressionError, ValueError, LookupError, struct.error)


class _Header(NamedTuple):
    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    crc: int
    attributes: int
    last_offset_delta: int
    first_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    record_count: int


class _Record(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp_type: int = 0
    checksum: None = None


class GuardedRecords:
    """Stands in for aiokafka's MemoryRecords: the batches of one partition from one fetch."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0
        self._end = self._next_end()
        self._unpacked_bytes = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        return self._unpacked_bytes < _MAX_FETCH_BYTES and self._end <= len(self._data)

    def next_batch(self) -> Any:
        data, self._position = self._data[self._position : self._end], self._end
        self._end = self._next_end()
        batch = MemoryRecords(data).next_batch()
        if data[_MAGIC_AT] < 2 or batch.is_control_batch:
            return batch
        header = _Header._make(_HEADER.unpack_from(data))
        if google_crc32c.value(data[_CHECKED_FROM:]) != header.crc:  # ten times quicker than aiokafka's own
            return _ReadBatch(batch, [_stand_in(header, "fails its checksum")])
        try:
            return _ReadBatch(batch, self._read(header, data))
        except _DECODE_ERRORS:
            self._unpacked_bytes += MAX_BATCH_BYTES
            cause = f"is damaged, or unpacks to more than the limit of {MAX_BATCH_BYTES:,} bytes"
            return _ReadBatch(batch, [_stand_in(header, cause)])

    def _next_end(self) -> int:
        start = self._position + _PREFIX.size
        return start if start > len(self._data) else start + max(0, _PREFIX.unpack_from(self._data, self._position)[1])

    def _read(self, header: _Header, data: bytes) -> list[Any]:
        if codec := header.attributes & DefaultRecordBase.CODEC_MASK:
            body = _unpack(codec, data[_HEADER.size :])
            self._unpacked_bytes += len(body)
            length = _HEADER.size - _PREFIX.size + len(body)
            data = _HEADER.pack(*header._replace(length=length, attributes=header.attributes - codec)) + body
        try:
            return list(DefaultRecordBatch(data))
        except UnicodeDecodeError:
            return list(_read_leniently(header, _Fields(data, _HEADER.size)))
        except CorruptRecordException as error:  # how aiokafka reports the same without its compiled parts
            if isinstance(error.__cause__, UnicodeDecodeError):
                return list(_read_leniently(header, _Fields(data, _HEADER.size)))
            raise


class _ReadBatch:
    """A batch of data whose checksum has been judged and whose records have been read."""

    is_control_batch = False

    def __init__(self, batch: Any, records: list[Any]) -> None:
        self.base_offset, self.next_offset = batch.base_offset, batch.next_offset
        self.producer_id, self.is_transactional = batch.producer_id, batch.is_transactional
        self._records = records

    def __iter__(self) -> Iterator[Any]:
        return iter(self._records)

    def validate_crc(self) -> bool:
        return True


def _unpack(codec: int, packed: bytes) -> bytes:
    if codec == _SNAPPY:  # which cannot grow more than about twentyfold
        return bytes(snappy_decode(packed))
    with mmap.mmap(-1, MAX_BATCH_BYTES) as room:  # takes memory only as it is filled
        size_bytes = _CODECS[codec].decompress_into(packed, room)
        return room[:size_bytes]


def _stand_in(header: _Header, cause: str) -> _Record:
    last = header.base_offset + header.last_offset_delta
    message = f"the batch of offsets {header.base_offset} to {last} {cause}"
    return _Record(last, 0, None, b"", [(_UNREADABLE_HEADER, message.encode())])


def why_unreadable(record: ConsumerRecord) -> bytes | None:
    """None unless the record stands in for a batch that could not be read."""
    return dict(record.headers).get(_UNREADABLE_HEADER) if record.value == b"" else None


class _Fields:
    def __init__(self, data: bytes, position: int) -> None:
        self._data = bytearray(data)
        self._position = position

    def number(self) -> int:
        value, self._position = decode_varint(self._data, self._position)
        return int(value)

    def sized(self) -> bytes | None:
        if (size := self.number()) < 0:
            return None
        self._position += size
        return bytes(self._data[self._position - size : self._position])


def _read_leniently(header: _Header, fields: _Fields) -> Iterator[_Record]:
    broker_time = header.attributes & DefaultRecordBase.TIMESTAMP_TYPE_MASK
    for _ in range(header.record_count):
        _length, _attributes, timestamp_delta, offset_delta = (fields.number() for _ in range(4))
        key, value = fields.sized(), fields.sized()
        headers = [((fields.sized() or b"").decode(errors="replace"), fields.sized()) for _ in range(fields.number())]
        timestamp = header.max_timestamp if broker_time else header.first_timestamp + timestamp_delta
        yield _Record(header.base_offset + offset_delta, timestamp, key, value, headers)
