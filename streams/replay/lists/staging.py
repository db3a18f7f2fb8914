"""Long loops and sorts, in stages of about a millisecond."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from streams.engine.base.stages import Stages

T = TypeVar("T")

_SORTED_AT_ONCE = 2000


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def collect(items: Iterable[T], per_stage: int) -> Stages[list[T]]:
    collected: list[T] = []
    for chunk in chunks(items, per_stage):
        collected += chunk
        yield
    return collected


def sort_in_stages(items: Sequence[T], key: Callable[[T], Any]) -> Stages[list[T]]:
    runs = yield from collect((sorted(chunk, key=key) for chunk in chunks(items, _SORTED_AT_ONCE)), 1)
    return (yield from collect(heapq.merge(*runs, key=key), _SORTED_AT_ONCE // 4))
