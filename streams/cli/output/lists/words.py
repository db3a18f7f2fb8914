"""How the lists write times, amounts and names."""

from datetime import datetime
from typing import Any

Json = dict[str, Any]

_BYTE_UNITS = {"Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}


def seconds_between(since: str, now: str) -> int:
    return max(0, int((datetime.fromisoformat(now) - datetime.fromisoformat(since)).total_seconds()))


def age(since: str | None, now: str) -> str:
    """As kubectl writes ages, in the two largest units."""
    if since is None:
        return "-"
    minutes, seconds = divmod(seconds_between(since, now), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d{hours}h" if days else f"{hours}h{minutes}m"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"


def amount(resource: str, number: int | None) -> str:
    if number is None:
        return "-"
    if resource == "cpu":
        return f"{number // 1000}.{number % 1000:03}".rstrip("0").rstrip(".")
    if resource.endswith(("memory", "storage")) or resource.startswith("hugepages-"):
        for unit, size in _BYTE_UNITS.items():
            if number >= size:
                return f"{number / size:.1f}".removesuffix(".0") + unit
    return str(number)


def percent(part: int | None, whole: int) -> str:
    return f"{part / whole:.0%}" if whole and part is not None else "-"


def key_of(named: Json) -> str:
    return f"{named['namespace']}/{named['name']}"
