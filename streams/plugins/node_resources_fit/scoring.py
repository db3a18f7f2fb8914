"""NodeResourcesFit's three scoring strategies."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from streams.engine.base.columns import At, Floats, Values, at_least, at_most, floor
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Scorer
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable, Usage
from streams.model.base.objects import Amounts
from streams.plugins.node_resources_fit.args import ScoringStrategy
from streams.plugins.shared.sizes import Size, is_known_to_fit, scored_resources, size_of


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
    """The part of the scorer that all pods share that are scored by the same resources."""

    def __init__(self, nodes: NodeTable, strategy: ScoringStrategy, names: list[str]) -> None:
        self.columns = [
            (name, weight, size_of(nodes, name), nodes.usage(name))
            for name, weight in strategy.resources
            if name in names
        ]
        weight_sums = np.zeros(nodes.capacity)
        for _, weight, size, _ in self.columns:
            weight_sums += weight * size.offered
        self.weight_sums = np.maximum(weight_sums, 1)
        # Where all nodes have the same power of two, as by default, multiplying is exact and spares reading a column.
        sums = set(self.weight_sums[nodes.present].tolist())
        self.inverse_sum = 1 / min(sums) if len(sums) == 1 and int(min(sums)).bit_count() == 1 else None


def _resources_for(nodes: NodeTable, strategy: ScoringStrategy, requests: Amounts) -> _Resources:
    names = scored_resources([name for name, _ in strategy.resources], requests)
    return nodes.memo((_Resources, id(strategy), *names), lambda: _Resources(nodes, strategy, names))


class AllocationScorer(Scorer):
    __slots__ = ("_inverse_sum", "_padding", "_parts", "_strategy", "_weight_sums")

    def __init__(self, nodes: NodeTable, padding: NodeSums[str], strategy: ScoringStrategy, pod: PodState) -> None:
        shape = pod.object.shape
        requests = shape.scored_requests
        # No amount in a Shape is 0, so the names of the requests decide which resources are scored.
        resources = nodes.memo((id(strategy), *requests), lambda: _resources_for(nodes, strategy, requests))
        self._padding = padding
        self._strategy = strategy
        self._weight_sums, self._inverse_sum = resources.weight_sums, resources.inverse_sum
        self._parts = []
        for name, weight, size, usage in resources.columns:
            request = requests.get(name, 0)
            fits = request == shape.requests.get(name) and is_known_to_fit(pod, name)
            self._parts.append((weight, (name, size, usage, float(request), fits)))

    def score(self, at: At) -> Values:
        if self._strategy.type == "RequestedToCapacityRatio":
            return self._score_by_shape(at)
        total: Values = None
        for weight, part in self._parts:
            percent = self._percent(at, *part)
            if weight != 1:
                percent *= weight
            if total is None:
                total = percent
            else:
                total += percent
        if total is None:
            return 0.0
        if self._inverse_sum:
            total *= self._inverse_sum
        else:
            total /= self._weight_sums[at]
        return floor(total)

    def score_one(self, slot: int) -> float:
        if self._strategy.type != "LeastAllocated":
            return super().score_one(slot)
        total, padding = 0.0, self._padding.by_key
        for weight, (name, size, usage, request, _) in self._parts:
            left = usage.spare.item(slot) - request
            if name in padding:
                left -= padding[name].get(slot, 0)
            if left > 0.0:
                total += left * 100.0 / size.divisor.item(slot) // 1.0 * weight
        return total / float(self._weight_sums[slot]) // 1.0

    def _percent(self, at: At, name: str, size: Size, usage: Usage, request: float, fits: bool) -> Values:
        """The share that is left under LeastAllocated, else the share that is taken. 0 on a node with none."""
        padded = name in self._padding.by_key
        if self._strategy.type == "LeastAllocated":
            amount = usage.spare[at] - request
            if padded:
                amount -= self._padding.column(name)[at]
            if padded or not fits:
                amount = at_least(amount, 0.0)
        else:
            amount = usage.requested[at] + request
            if padded:
                amount += self._padding.column(name)[at]
            amount = at_most(amount, size.amount[at])
        if size.percent_factor is None:
            amount *= 100.0
            amount /= size.divisor[at]
        else:
            amount *= size.percent_factor[at]
        return floor(amount)

    def _score_by_shape(self, at: At) -> Values:
        table = _shape_table(self._strategy.shape)
        total: Values = 0.0
        weight_sum: Values = 0.0
        for weight, part in self._parts:
            scores = table[np.int64(self._percent(at, *part))] * part[1].offered[at]
            total = total + weight * scores
            weight_sum = weight_sum + weight * (scores > 0)
        return floor(total / at_least(weight_sum, 1.0) + 0.5)
