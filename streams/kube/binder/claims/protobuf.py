"""Adds a finalizer to an object in Kubernetes' protobuf encoding, and leaves every other byte of the object as it is.

A message may repeat a field. A reader then merges messages, joins lists and keeps the last of plain values, so
appending is enough, and no schema is needed.
"""

from collections.abc import Iterator

_MAGIC = b"k8s\x00"
_LENGTH_DELIMITED = 2  # the wire type of every field here

_ENVELOPE_OBJECT = 2
_OBJECT_METADATA = 1
_METADATA_RESOURCE_VERSION = 6
_METADATA_FINALIZERS = 14


def with_finalizer(encoded: bytes, finalizer: str, resource_version: str) -> bytes:
    """Raises ValueError if `encoded` is not what an API server sends."""
    if not encoded.startswith(_MAGIC):
        raise ValueError("it does not begin as Kubernetes' protobuf does")
    metadata = _field(_METADATA_RESOURCE_VERSION, resource_version.encode())
    metadata += _field(_METADATA_FINALIZERS, finalizer.encode())
    envelope = dict(_read_fields(encoded.removeprefix(_MAGIC)))
    envelope[_ENVELOPE_OBJECT] = envelope.get(_ENVELOPE_OBJECT, b"") + _field(_OBJECT_METADATA, metadata)
    return _MAGIC + b"".join(_field(number, value) for number, value in envelope.items())


def _read_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    while message:
        key, message = _split_varint(message)
        size, message = _split_varint(message)
        if key & 7 != _LENGTH_DELIMITED or size > len(message):
            raise ValueError("its envelope is malformed")
        yield key >> 3, message[:size]
        message = message[size:]


def _split_varint(data: bytes) -> tuple[int, bytes]:
    number = 0
    for index, byte in enumerate(data):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, data[index + 1 :]
    raise ValueError("its envelope is cut off")


def _field(number: int, value: bytes) -> bytes:
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(value)) + value


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
