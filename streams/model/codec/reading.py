"""One input, in any of its forms, becomes events."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from streams.model.base import limits
from streams.model.base.decode import DECODE_ERRORS, Decoder, convert, decode_plain, syntax_fault
from streams.model.base.faults import Fault, check_count, quote, quote_misplaced
from streams.model.base.fields import read_time
from streams.model.base.meta import DeletedObject, ObjectId
from streams.model.codec.control import CONTROL_TYPES, FILES_ONLY, RESULT_TYPES, read_control, read_result
from streams.model.codec.rejection import read_subject, reject
from streams.model.events import Delete, Event, Rejected
from streams.model.kinds.registry import KINDS, find_kind
from streams.model.records import Source

WATCH_TYPES = ("ADDED", "MODIFIED", "DELETED")

_ABSENT = Raw(b"null")
# An array without any object, such as a container's `args`, is one mistake and not a list of them.
_ARRAY_OF_OBJECTS = re.compile(rb"\s*+\[(?:\s*+\]|[^{]*+\{)")


class Parsed(Struct):
    events: list[Event]  # an unreadable one is a Rejected
    skipped: list[str]  # the kind of each object in a file that Moorline does not read
    cluster: str | None = None
    time_us: int | None = None


class _Head(Struct, rename="camel", gc=False):
    """The fields that tell the forms apart. They are untyped, since a kind that is skipped may use them otherwise."""

    type: Any = None
    kind: Any = None
    api_version: Any = None
    object: Raw = _ABSENT
    items: Raw = _ABSENT
    cluster: Any = None
    time: Any = None


class _ArrayHead(_Head):
    """Stands for the List that has a bare array's items."""


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_items = msgspec.json.Decoder(list[Raw] | None).decode
_DELETED_OBJECT = Decoder(DeletedObject)


def read_event(
    value: bytes | None,
    source: Source,
    *,
    key: bytes | None = None,
    tombstone_kind: str | None = None,
    timestamp_us: int | None = None,
) -> Parsed:
    """Reads a Kafka record or a file's document. Never raises.

    A value of None is a tombstone, whose key starts with `Kind/` unless `tombstone_kind` is given.
    """
    reading = _Reading(Parsed([], []), source, key)
    try:
        if value is None:
            reading.parsed.events.append(_read_tombstone(key, tombstone_kind))
        else:
            reading.read(value, timestamp_us)
    except Fault as fault:
        reading.parsed.events.append(reject(fault, value or b"", source, key))
    except RecursionError as error:  # nesting that could just be decoded may be too deep for a later step
        reading.parsed.events.append(reject(syntax_fault(error), value or b"", source, key))
    return reading.parsed


class _Reading(Struct):
    parsed: Parsed
    source: Source
    key: bytes | None
    items: int = 0  # of all its lists so far

    def read(self, value: bytes, timestamp_us: int | None) -> None:
        head = _read_head(value, "")
        if self.source.topic is None and (head.cluster is not None or head.time is not None):
            try:
                self._read_cluster_and_time(head)
            except Fault as fault:
                self.parsed.events.append(self._reject_envelope(fault, value, head))
                return
        if head.type in WATCH_TYPES:
            if head.object is _ABSENT:
                raise Fault("object", "is required")
            self._read_item(head.object, _read_head(head.object, "object"), head.type == "DELETED")
        elif isinstance(head.type, str) and head.type in CONTROL_TYPES:
            self._read_control(head.type, value, timestamp_us)
        elif head.type is None or (head.kind is not None and head.object is _ABSENT):  # a Secret has a `type` too
            self._read_item(value, head, deleted=False)
        elif head.type != "BOOKMARK":
            types = ", ".join((*WATCH_TYPES, "BOOKMARK", *CONTROL_TYPES))
            raise Fault("type", f"must be one of {types}, got {quote(head.type)}")

    def _read_cluster_and_time(self, head: _Head) -> None:
        if head.type is None and not (isinstance(head.kind, str) and _is_read(head.kind)):
            return  # in an object of another kind these fields mean something else
        if not isinstance(head.cluster, str | None):
            raise Fault("cluster", f"must be text, got {quote(head.cluster)}")
        check_count(len(head.cluster or ""), limits.MOST_NAME_CHARACTERS, "characters", "cluster")
        self.parsed.cluster = head.cluster or None
        if not isinstance(head.time, str | None):
            raise Fault("time", f"must be an RFC 3339 time, got {quote(head.time)}")
        self.parsed.time_us = read_time(head.time, "time")

    def _reject_envelope(self, fault: Fault, value: bytes, head: _Head) -> Rejected:
        """The object inside is lost with it, and the engine must know which that was."""
        rejected = reject(fault, value, self.source, self.key)
        raw = head.object if head.type in WATCH_TYPES else value
        with suppress(Fault):
            inner = _read_head(raw, "")
            api_version = str(inner.api_version or "")
            kind = find_kind(str(inner.kind), api_version)
            if kind and head.type in (None, *WATCH_TYPES):
                return replace(rejected, subject=read_subject(kind, raw, api_version))
        return rejected

    def _read_control(self, type_name: str, value: bytes, timestamp_us: int | None) -> None:
        if self.source.topic is not None and type_name in FILES_ONLY:
            raise Fault("type", f"{type_name} is read only from files, not from Kafka")
        if (event := read_control(type_name, value, timestamp_us)) is not None:
            self.parsed.events.append(event)

    def _read_item(self, raw: bytes | Raw, head: _Head, deleted: bool, depth: int = 0) -> None:
        """Reads an object or a list of them. A fault rejects no more than the item that has it."""
        kind = None
        name, api_version = head.kind, "" if head.api_version is None else head.api_version
        try:
            if not (isinstance(name, str) and name and isinstance(api_version, str)):
                raise _untyped_fault(head)
            kind = find_kind(name, api_version)
            if kind is not None:
                event = kind.delete(_DELETED_OBJECT.decode(raw).metadata) if deleted else kind.read(raw, api_version)
                self.parsed.events.append(event)
            elif name in RESULT_TYPES:
                self.parsed.events += [] if deleted else [read_result(name, raw)]
            elif name.endswith("List") and (head.items is not _ABSENT or _is_read(name)):
                self._read_list(head, deleted, depth + 1)
            else:
                self._skip(name, api_version)
        except Fault as fault:
            self.parsed.events.append(reject(fault, raw, self.source, self.key, kind, api_version))

    def _read_list(self, list_head: _Head, deleted: bool, depth: int) -> None:
        path = "" if isinstance(list_head, _ArrayHead) else "items"
        check_count(depth, limits.MOST_NESTED_LISTS, "levels of lists", path)
        try:
            items = _decode_items(list_head.items) or []
        except DECODE_ERRORS:
            raise Fault(path, f"must be a list, got {quote_misplaced(decode_plain(list_head.items))}") from None
        self.items += len(items)
        most = limits.MOST_ITEMS_IN_A_FILE_LIST if self.source.topic is None else limits.MOST_ITEMS_IN_A_RECORD
        check_count(self.items, most, "items", path)
        for index, item in enumerate(items):
            try:
                head = _read_head(item, f"{path}[{index}]")
            except Fault as fault:
                self.parsed.events.append(reject(fault, item, self.source, self.key))
                continue
            if list_head.kind != "List":
                head.kind = head.kind or list_head.kind.removesuffix("List")
                head.api_version = list_head.api_version if head.api_version in (None, "") else head.api_version
            self._read_item(item, head, deleted, depth)

    def _skip(self, name: str, api_version: str) -> None:
        if self.source.topic is None:
            self.parsed.skipped.append(f"{name} ({api_version})" if name in KINDS else name)
        elif name not in KINDS:
            raise Fault("kind", f"must be one that Moorline reads, got {quote(name)}")
        elif not KINDS[name].has_group_of(api_version):
            wanted = " or ".join(KINDS[name].api_versions)
            raise Fault("apiVersion", f"must be {wanted} for a {name}, got {quote(api_version)}")


def _read_head(raw: bytes | Raw, path: str) -> _Head:
    try:
        return _decode_head(raw)
    except DECODE_ERRORS as error:
        if _ARRAY_OF_OBJECTS.match(memoryview(raw)):
            return _ArrayHead(kind="List", items=Raw(raw))
        value = decode_plain(raw)
        if isinstance(value, dict):
            raise syntax_fault(error) from None
        # Not quoted: it may be a line from the middle of an `args` list.
        got = "text" if isinstance(value, str) else quote(value) if isinstance(value, list | None) else "a single value"
        raise Fault(path, f"must be a JSON object, got {got}") from None


def _untyped_fault(head: _Head) -> Fault:
    if head.kind is None and head.type in WATCH_TYPES and head.object is not _ABSENT:
        return Fault("kind", "is required: a watch event cannot be inside a list; write one event a line")
    if head.kind in (None, ""):
        return Fault("kind", "is required")
    field, value = ("apiVersion", head.api_version) if isinstance(head.kind, str) else ("kind", head.kind)
    return Fault(field, f"must be text, got {quote(value)}")


def _is_read(name: str) -> bool:
    item_name = name.removesuffix("List")
    return not item_name or item_name in KINDS or item_name in RESULT_TYPES


def _read_tombstone(key: bytes | None, kind_name: str | None) -> Delete:
    if not key:
        raise Fault("key", "a tombstone needs a key that names the object to delete")
    try:
        text = key.decode()
    except UnicodeDecodeError:
        raise Fault("key", "must be UTF-8 text") from None
    parts = text.split("/")
    kind = KINDS.get(kind_name or parts.pop(0))
    if kind is None:
        raise Fault("key", f"must start with a kind that Moorline stores, as in Namespace/ml, got {quote(text)}")
    if not (len(parts) == 1 or (len(parts) == 2 and (kind.namespaced or not parts[0]))):
        form = ("" if kind_name else "Kind/") + ("namespace/name" if kind.namespaced else "name")
        raise Fault("key", f"must be {form} for a {kind.stored_as}, got {quote(text)}")
    try:
        return kind.delete(convert(dict(zip(("name", "namespace"), reversed(parts), strict=False)), ObjectId))
    except Fault as fault:
        raise Fault("key", f"its {fault.field} {fault.message}") from None
