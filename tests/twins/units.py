"""Quantities, times and durations, parsed with exact fractions."""

import math
import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import cache

SECOND_US = 1_000_000
MEBIBYTE = 1024**2

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], start=-3)},
    **{f"{suffix}i": 1024**power for power, suffix in enumerate("KMGTPE", start=1)},
}
UNITS_US = {"ns": Fraction(1, 1000), "us": 1, "ms": 1000, "s": SECOND_US, "m": 60 * SECOND_US, "h": 3600 * SECOND_US}


@cache
def amount(resource, quantity):
    match = re.fullmatch(r"(\+?[\d.]+(?:[eE][-+]?\d+)?)([A-Za-z]*)", str(quantity))
    if not match or match[2] not in SUFFIXES:
        raise ValueError(f"not a quantity: {quantity!r}")
    return math.ceil(Fraction(match[1]) * SUFFIXES[match[2]] * (1000 if resource == "cpu" else 1))


def amounts(quantities):
    return {resource: amount(resource, quantity) for resource, quantity in (quantities or {}).items()}


@cache
def instant_us(text):
    return None if text is None else (datetime.fromisoformat(text) - EPOCH) // timedelta(microseconds=1)


@cache
def duration_us(text):
    parts = re.findall(r"([\d.]+)([a-z]+)", text or "")
    return int(sum(Fraction(number) * UNITS_US[unit] for number, unit in parts))
