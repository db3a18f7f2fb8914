"""A bounded memo. Nothing that is kept in one may change a result."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(dict[K, V], Generic[K, V]):
    """Computes a missing entry, and forgets the older half of its entries when it is full."""

    __slots__ = ("_compute", "_limit")

    def __init__(self, compute: Callable[[K], V], limit: int) -> None:
        self._compute = compute
        self._limit = limit

    def __missing__(self, key: K) -> V:
        value = self._compute(key)
        make_room(self, self._limit)
        self[key] = value
        return value


def make_room(entries: dict[K, V], limit: int) -> None:
    if len(entries) >= limit:
        for key in list(entries)[: limit // 2]:
            del entries[key]
