"""When a dump was taken, going by the times inside its objects."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from streams.model.base.times import parse_time
from streams.model.events import Upsert
from streams.model.kinds.node.objects import Report
from streams.replay.inputs import Input

_CONDITION_TIMES = ("lastTransitionTime", "lastHeartbeatTime", "lastProbeTime", "lastUpdateTime")


def newest_time_us(item: Input) -> int:
    """The newest creation, condition or report time; the epoch if there is none."""
    objects = [event.object for event in item.parsed.events if isinstance(event, Upsert)]
    times_us = [stored.created_us or 0 for stored in objects]
    times_us += [stored.updated_us or 0 for stored in objects if isinstance(stored, Report)]
    # The model keeps only the conditions that scheduling needs, so these come from the JSON.
    if objects and b'"conditions"' in item.document.json:
        with suppress(orjson.JSONDecodeError, RecursionError):
            times_us += _condition_times_us(orjson.loads(item.document.json), set(item.parsed.skipped))
    return max(times_us, default=0)


def _condition_times_us(value: Any, skipped_kinds: set[str]) -> Iterator[int]:
    """Of an object, or of those in a watch event, a list or an array."""
    match value:
        case {"kind": str(kind)} if kind in skipped_kinds:
            return
        case {"object": inner}:
            yield from _condition_times_us(inner, skipped_kinds)
        case {"items": list(items)} | list(items):
            for item in items:
                yield from _condition_times_us(item, skipped_kinds)
        case {"status": {"conditions": list(conditions)}}:
            for condition in conditions:
                if isinstance(condition, dict):
                    yield from _readable_times_us(condition)


def _readable_times_us(condition: dict[str, Any]) -> Iterator[int]:
    for name in _CONDITION_TIMES:
        if isinstance(text := condition.get(name), str):
            with suppress(ValueError):
                yield parse_time(text)
