"""How amounts, times and tables are written."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from streams.model.base.quantity import parse_amount
from streams.model.base.units import with_unit


def amount(resource: str, quantity: str) -> str:
    return with_unit(resource, parse_amount(resource, quantity))


def amounts(quantities: Mapping[str, str]) -> str:
    return " and ".join(f"{amount(resource, quantity)} {resource}" for resource, quantity in quantities.items())


def section(title: str, rows: Sequence[Sequence[str]], *, numbers: bool = False) -> Iterator[str]:
    if not rows:
        return
    yield from ("", f"{title}:") if title else ("",)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = str.rjust if numbers else str.ljust
    for first, *others in rows:
        cells = [first.ljust(widths[0]), *map(align, others, widths[1:])]
        yield f"  {'  '.join(cells)}".rstrip()


def clock_time(text: str) -> str:
    return datetime.fromisoformat(text).strftime("%Y-%m-%d %H:%M:%S UTC")


def seconds_between(since: str, now: str) -> int:
    return max(0, int((datetime.fromisoformat(now) - datetime.fromisoformat(since)).total_seconds()))


def age(since: str, now: str) -> str:
    """As kubectl writes ages, in the two largest units."""
    minutes, seconds = divmod(seconds_between(since, now), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d{hours}h" if days else f"{hours}h{minutes}m"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
