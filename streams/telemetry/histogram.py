"""A histogram that takes a whole cycle's values at once. prometheus-client's costs microseconds for each."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, groupby


def doubling(first: float, count: int) -> list[float]:
    return [first * 2**step for step in range(count)]


class Histogram:
    def __init__(self, upper_bounds: Sequence[float]) -> None:
        self._upper_bounds = [*upper_bounds, float("inf")]
        self._counts = [0] * len(self._upper_bounds)
        self.sum = 0.0

    def observe_all(self, values: Sequence[float]) -> None:
        """The pods of one cycle have mostly waited equally long."""
        for value, equal in groupby(values):
            self.observe_repeatedly(value, len(list(equal)))

    def observe_repeatedly(self, value: float, times: int) -> None:
        self._counts[bisect_left(self._upper_bounds, value)] += times
        self.sum += value * times

    def buckets(self) -> list[tuple[str, float]]:
        """Each `le` label with its cumulative count."""
        labels = [f"{bound:g}" for bound in self._upper_bounds[:-1]] + ["+Inf"]
        return list(zip(labels, accumulate(self._counts), strict=True))
