"""How the lists write times, amounts and names, which is as `why` does."""

from typing import Any

from streams.model.base.units import with_unit
from streams.replay.why.text import words

Json = dict[str, Any]


def age(since: str | None, now: str) -> str:
    return "-" if since is None else words.age(since, now)


def amount(resource: str, number: int | None) -> str:
    return "-" if number is None else with_unit(resource, number)


def percent(part: int | None, whole: int) -> str:
    return f"{part / whole:.0%}" if whole and part is not None else "-"


def key_of(named: Json) -> str:
    return f"{named['namespace']}/{named['name']}"
