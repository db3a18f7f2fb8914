"""NodeResourcesFit's three scoring strategies."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from streams.engine.checks import Scorer
from streams.engine.columns import At, Floats, Values, at_least, at_most, floor
from streams.engine.counts import NodeSums
from streams.engine.nodes import NodeTable
from streams.engine.sizes import Size, scored_resources, size_of
from streams.model.objects import Amounts
from streams.plugins.node_resources_fit.args import ScoringStrategy


@lru_cache(maxsize=64)
def _shape_table(shape: tuple[tuple[int, int], ...]) -> Floats:
    """The score for each utilization from 0 to 100."""
    points = [(utilization, 10 * score) for utilization, score in shape]
    table = np.full(101, float(points[-1][1]))
    table[: points[0][0] + 1] = points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        table[x0 : x1 + 1] = y0 + np.trunc((y1 - y0) * np.arange(x1 - x0 + 1) / (x1 - x0))
    return table


class _Resources:
    """The part of the scorer that all pods with the same scored resources share."""

    def __init__(self, nodes: NodeTable, strategy: ScoringStrategy, names: tuple[str, ...]) -> None:
        self.columns: list[tuple[str, int, Size, Floats]] = [
            (name, weight, size_of(nodes, name), nodes.requested(name))
            for name, weight in strategy.resources
            if name in names
        ]
        weight_sums = np.zeros(nodes.capacity)
        for _, weight, size, _ in self.columns:
            weight_sums += weight * size.offered
        self.weight_sums = np.maximum(weight_sums, 1)


class AllocationScorer(Scorer):
    __slots__ = ("_padding", "_requests", "_resources", "_strategy")

    def __init__(self, nodes: NodeTable, padding: NodeSums[str], strategy: ScoringStrategy, requests: Amounts) -> None:
        names = tuple(scored_resources([name for name, _ in strategy.resources], requests))
        self._resources = nodes.memo((id(strategy), names), lambda: _Resources(nodes, strategy, names))
        self._padding = padding
        self._strategy = strategy
        self._requests = requests

    def score(self, at: At) -> Values:
        if self._strategy.type == "RequestedToCapacityRatio":
            return self._score_by_shape(at)
        total: Values = None
        for name, weight, size, requested in self._resources.columns:
            percent = self._percent(name, size, requested, at)
            if weight != 1:
                percent *= weight
            if total is None:
                total = percent
            else:
                total += percent
        if total is None:
            return 0.0
        total /= self._resources.weight_sums[at]
        return floor(total)

    def _percent(self, name: str, size: Size, requested: Floats, at: At) -> Values:
        """The share that is left under LeastAllocated, else the share that is taken. 0 on a node with none."""
        amount = requested[at] + float(self._requests.get(name, 0))
        if name in self._padding.by_key:
            amount += self._padding.column(name)[at]
        if self._strategy.type == "LeastAllocated":
            amount = at_least(size.amount[at] - amount, 0.0)
        else:
            amount = at_most(amount, size.amount[at])
        amount *= 100.0
        amount /= size.divisor[at]
        return floor(amount)

    def _score_by_shape(self, at: At) -> Values:
        table = _shape_table(self._strategy.shape)
        total: Values = 0.0
        weight_sum: Values = 0.0
        for name, weight, size, requested in self._resources.columns:
            scores = table[np.int64(self._percent(name, size, requested, at))] * size.offered[at]
            total = total + weight * scores
            weight_sum = weight_sum + weight * (scores > 0)
        return floor(total / at_least(weight_sum, 1.0) + 0.5)
