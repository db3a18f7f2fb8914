"""Which of its siblings a quota comes before, in borrowing and in the order of turns."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple


class Standing(NamedTuple):
    """Lower is better."""

    minus_priority: int = 0
    # Past use by weight, twice: floats compare quickly, and where they are equal the fraction decides.
    rounded_use: float = 0.0
    exact_use: Fraction | int = 0


NEUTRAL = Standing()


def standing_of(priority: int, past_use: int, weight: int | None) -> Standing:
    """`weight` is None where fair share is off, or does not concern the quota."""
    if weight == 0:
        return Standing(-priority, math.inf)
    return (
        Standing(-priority, past_use / weight, Fraction(past_use, weight))
        if weight and past_use
        else Standing(-priority)
    )


def tiers(standings: Sequence[Any]) -> list[list[int]]:
    """The places of equal ones, best first."""
    found: list[list[int]] = []
    for place in sorted(range(len(standings)), key=standings.__getitem__):
        if found and standings[found[-1][0]] == standings[place]:
            found[-1].append(place)
        else:
            found.append([place])
    return found
