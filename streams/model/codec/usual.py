"""Reads the usual Kafka record, one faultless object or answer, in a single pass.

`read_event` takes three passes to tell every form apart and to name each fault. It gives the same event, but
for an undecodable value in a field that only it looks into, such as the `time` that files may have.
"""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import Fault
from streams.model.base.limits import MOST_EVENT_BYTES
from streams.model.base.meta import Manifest, ObjectId
from streams.model.codec.control import RESULT_TYPES, build_result
from streams.model.events import Event
from streams.model.kinds.registry import KINDS

# A copy, since the decoders are built from it once. What it does not know is left to the full reader.
_KIND_OF_TYPE = {kind.wire_type: kind for kind in KINDS.values()}

if TYPE_CHECKING:
    _AnyManifest = Manifest
else:
    _AnyManifest = reduce(or_, [*_KIND_OF_TYPE, *RESULT_TYPES.values()])


class _Added(Struct, tag="ADDED", gc=False):
    object: _AnyManifest


class _Modified(_Added, tag="MODIFIED"):
    pass


class _Gone(Struct, rename="camel", gc=False):
    kind: str
    metadata: ObjectId
    api_version: str = ""


class _Deleted(Struct, tag="DELETED", gc=False):
    object: _Gone


class _Typed(Struct, gc=False):
    type: Any = None


_decode_watch_event = msgspec.json.Decoder(_Added | _Modified | _Deleted, float_hook=str).decode
_decode_manifest = msgspec.json.Decoder(_AnyManifest, float_hook=str).decode
_decode_type = msgspec.json.Decoder(_Typed).decode


def read_usual(value: bytes) -> Event | None:
    """None for anything else."""
    if len(value) > MOST_EVENT_BYTES:
        return None
    try:
        if value.startswith(b'{"type"') or _decode_type(value).type is not None:
            return _build(_decode_watch_event(value).object)
        return _build(_decode_manifest(value))
    except (*DECODE_ERRORS, Fault):
        return None


def _build(manifest: Any) -> Event | None:
    if kind := _KIND_OF_TYPE.get(type(manifest)):
        return kind.upsert(manifest, "") if manifest.api_version in kind.api_versions else None
    if type(manifest) is not _Gone:
        return build_result(manifest)
    kind = KINDS.get(manifest.kind)
    return kind.delete(manifest.metadata) if kind and manifest.api_version in kind.api_versions else None
