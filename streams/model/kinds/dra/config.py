"""Opaque configuration, which Moorline carries from a class or claim to a Decision without reading it."""

from typing import TypeVar

from msgspec import Raw, json
from msgspec.structs import replace

from streams.model.base import limits
from streams.model.base.decode import decode_plain
from streams.model.base.faults import Fault
from streams.model.kinds.dra.wire import ClassConfig

Entry = TypeVar("Entry", bound=ClassConfig)


def compact(entries: tuple[Entry, ...], path: str) -> tuple[Entry, ...]:
    """Each entry's parameters on one line, as a stored object and a record must be, and in a buffer of their own."""
    return tuple(_compact(entry, f"{path}[{index}].opaque.parameters") for index, entry in enumerate(entries))


def _compact(entry: Entry, path: str) -> Entry:
    if entry.opaque is None:
        return entry
    text = json.format(bytes(entry.opaque.parameters), indent=-1)
    try:
        levels = _count_levels(decode_plain(text))
    except Fault as fault:
        raise Fault(path, fault.message) from None
    if levels > limits.MOST_CONFIG_NESTING:
        raise Fault(path, f"nested too deeply: the limit is {limits.MOST_CONFIG_NESTING} levels")
    return replace(entry, opaque=replace(entry.opaque, parameters=Raw(text)))


def _count_levels(value: object) -> int:
    levels, level = 0, [value]
    while containers := [each for each in level if isinstance(each, dict | list)]:
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
        levels += 1
    return levels
