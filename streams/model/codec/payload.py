"""A DeadLetter's payload: as much of an unreadable input as Moorline would have kept of a readable one.

Any other field may hold a secret, so this file names what stays, and never what goes.
"""

import re
from contextlib import suppress
from typing import Any, get_args

import msgspec

from streams.model.base import limits
from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import WITHHELD
from streams.model.base.meta import ObjectId, Wire
from streams.model.base.pruning import prune
from streams.model.codec import wire
from streams.model.kinds.kind import Kind
from streams.model.kinds.registry import find_kind

_CONTROLS = {"SYNC": wire.Sync, "HEARTBEAT": wire.Heartbeat}
_RESULTS = {each.__name__: each for each in get_args(wire.FromBinder)}

# In broken JSON nothing tells which field a value belongs to, once the opening fields that name the event are past.
_OPENING = re.compile(
    r"""
      \s* \{ (?= \s* "(?:type|cluster|time|object|apiVersion|kind|metadata)" )
      (?: \s* "(?:object|metadata)" \s*:\s* \{
        | \s* "(?:type|cluster|time|apiVersion|kind|name|namespace|uid)" \s*:\s* "[\w./:+-]*" ,?
      )*
    | \s* \{ [A-Za-z ]* \Z                                          # words where the first key belongs
    | (?:---\s+)? (?: (?:apiVersion|kind): [ ] [\w./-]+ \r?\n )*    # YAML, which only files may hold
    """,
    re.VERBOSE,
)
_LONGEST_OPENING_BYTES = 2000

_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode  # so that a label such as 1.10 keeps its text


class _AnyEvent(Wire, frozen=True):
    """What is kept of every input, even if its kind is none that Moorline reads."""

    type: str
    cluster: str
    time: str
    api_version: str
    kind: str
    metadata: ObjectId


def make_payload(raw: bytes | msgspec.Raw, kind: Kind | None = None) -> str:
    """`kind` is that of the object in `raw`, where it is known: an item of a typed list does not state it."""
    if len(raw) <= limits.MOST_EVENT_BYTES:
        with suppress(*DECODE_ERRORS):
            event = _decode(raw)
            return msgspec.json.encode(_prune_event(event, kind)).decode() if isinstance(event, dict) else WITHHELD
    text = bytes(memoryview(raw)[:_LONGEST_OPENING_BYTES]).decode(errors="replace")
    opening = found[0] if (found := _OPENING.match(text)) else ""
    return opening if len(opening) == len(raw) else opening + WITHHELD


def _prune_event(event: dict[str, Any], kind: Kind | None) -> dict[str, Any]:
    kept = _prune_object(event, kind)
    if isinstance(event.get("object"), dict):
        kept["object"] = _prune_object(event["object"], None)
    return kept


def _prune_object(given: dict[str, Any], kind: Kind | None) -> dict[str, Any]:
    kept: dict[str, Any] = prune(given, _AnyEvent)
    kind_name = str(kept.get("kind"))
    if wire_type := _CONTROLS.get(str(kept.get("type"))) or _RESULTS.get(kind_name):
        kept |= prune(given, wire_type)
    elif kind := kind or find_kind(kind_name, str(kept.get("apiVersion") or "")):
        kept |= kind.prune(given)
    return kept
