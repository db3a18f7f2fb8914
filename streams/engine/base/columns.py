"""Arithmetic that reads the same over every node and over one.

A filter or a score is written once, against `column[at]`. With `at` a single slot, these helpers avoid NumPy's
cost of a call, which is what makes a replica cheap: its placement recomputes one node.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

At = int | slice | Integers  # one slot, all of them, or some
Values = Any  # an array as long as `at`, or one number that stands for all of it

ALL = slice(None)

_LARGEST_AMOUNT = 2**62


def floor(values: Values) -> Values:
    """Rounds an array in place."""
    return np.floor(values, out=values) if type(values) is np.ndarray else float(math.floor(values))


def at_least(values: Values, least: Values) -> Values:
    """Raises an array in place."""
    if type(values) is np.ndarray:
        return np.maximum(values, least, out=values)
    return values if values > least else least


def at_most(values: Values, most: Values) -> Values:
    """Lowers an array in place."""
    if type(values) is np.ndarray:
        return np.minimum(values, most, out=values)
    return values if values < most else most


def clamp_room(amount: int) -> int:
    """Fits what a node offers into 64 bits."""
    return amount if -_LARGEST_AMOUNT < amount < _LARGEST_AMOUNT else _LARGEST_AMOUNT * (1 if amount > 0 else -1)


def clamp_request(amount: int) -> int:
    """Fits a request into 64 bits. One that was too large exceeds any clamped room, so nothing is overbooked."""
    return amount if amount <= _LARGEST_AMOUNT else _LARGEST_AMOUNT + 1
