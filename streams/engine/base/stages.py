"""Work that stops between its stages, so that the caller can move the rest to another thread."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")

Stages = Generator[None, None, T]


def run_to_end(stages: Stages[T]) -> T:
    try:
        while True:
            next(stages)
    except StopIteration as end:
        result: T = end.value
        return result
