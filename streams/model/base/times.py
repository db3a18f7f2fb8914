"""Times and durations, as whole microseconds."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from streams.model.base import limits
from streams.model.base.faults import quote

SECOND_US = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

EARLIEST_US = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
LATEST_US = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:\d\d)", re.ASCII)
_MINUTE_US = {f"{minute // 60:02}:{minute % 60:02}:": minute * 60 * SECOND_US for minute in range(24 * 60)}
_SECOND_US = {f"{second:02}Z": second * SECOND_US for second in range(60)}

_UNIT_NS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_DURATION_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNIT_NS)})")
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_DURATION_PART.pattern}){{1,16}})")
_LONGEST_DURATION_NS = 2**63 - 1  # as in Go


def format_time(time_us: int) -> str:
    """RFC 3339 in UTC, with a fraction only where there is one."""
    return (_EPOCH + timedelta(microseconds=time_us)).isoformat().replace("+00:00", "Z")


@lru_cache(maxsize=4096)
def parse_time(text: str) -> int:
    """Reads RFC 3339, dropping digits below a microsecond."""
    # The pods of a list were made at different times and so miss the cache. Kubernetes' own form has a shortcut.
    try:
        return _midnight_us(text[:11]) + _MINUTE_US[text[11:17]] + _SECOND_US[text[17:]]
    except (KeyError, ValueError):
        return _parse_any_time(text)


@lru_cache(maxsize=4096)
def _midnight_us(day: str) -> int:
    return _parse_any_time(day + "00:00:00Z")


def _parse_any_time(text: str) -> int:
    try:
        if len(text) <= limits.MOST_TEXT_CHARACTERS and _RFC_3339.fullmatch(text):
            time_us = (datetime.fromisoformat(text.upper()) - _EPOCH) // _MICROSECOND
            if EARLIEST_US <= time_us <= LATEST_US:
                return time_us
    except ValueError:
        pass
    raise ValueError(f"must be an RFC 3339 time such as 2026-01-01T00:00:00Z, got {quote(text)}")


def parse_duration(text: str) -> int:
    """Reads a duration as Go writes it. Less than a microsecond rounds away from zero, and so keeps its sign."""
    if not isinstance(text, str) or len(text) > limits.MOST_TEXT_CHARACTERS or not _DURATION.fullmatch(text):
        raise ValueError(f"must be a duration such as 30s, 5m or 1h30m, got {quote(text)}")
    total_ns = sum(Decimal(number) * _UNIT_NS[unit] for number, unit in _DURATION_PART.findall(text))
    if total_ns > _LONGEST_DURATION_NS:
        raise ValueError(f"must be shorter than 292 years, got {quote(text)}")
    total_us = -(-int(total_ns) // 1000)
    return -total_us if text.startswith("-") else total_us
