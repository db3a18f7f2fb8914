"""NodeResourcesBalancedAllocation: prefer nodes whose resources would fill up evenly.

The floating-point steps are kube-scheduler's, in its order; any other order gives other scores.
"""

import numpy as np

from streams.engine.checks import Scorer
from streams.engine.columns import At, Values, at_most, floor
from streams.engine.nodes import NodeTable
from streams.engine.plugin import Plugin
from streams.engine.pods import PodState
from streams.engine.sizes import scored_resources, size_of
from streams.model.objects import Amounts


class _Balance(Scorer):
    __slots__ = ("_columns", "_is_plain_pair")

    def __init__(self, nodes: NodeTable, resources: list[str], requests: Amounts) -> None:
        self._columns = [
            (size_of(nodes, name), nodes.requested(name), float(requests.get(name, 0))) for name in resources
        ]
        self._is_plain_pair = len(resources) == 2 and self._columns[0][0].everywhere and self._columns[1][0].everywhere

    def score(self, at: At) -> Values:
        fractions = []
        for size, requested, request in self._columns:
            fraction = requested[at] + request
            fraction /= size.divisor[at]
            fractions.append(at_most(fraction, 1.0))
        if self._is_plain_pair:
            deviation = fractions[0]
            deviation -= fractions[1]
            deviation *= 0.5
        else:
            deviation = self._deviation(fractions, [size.offered[at] for size, _, _ in self._columns])
        score = 1.0 - abs(deviation)
        score *= 100.0
        return floor(score)

    @staticmethod
    def _deviation(fractions: list[Values], offered: list[Values]) -> Values:
        """Over the resources that each node has."""
        pairs = list(zip(fractions, offered, strict=True))
        count = sum(offered)
        divisor = np.maximum(count, 1)
        mean = sum(fraction * has for fraction, has in pairs) / divisor
        squares = sum((fraction - mean) * (fraction - mean) * has for fraction, has in pairs)
        highest = np.max([np.where(has, fraction, 0) for fraction, has in pairs], axis=0)
        lowest = np.min([np.where(has, fraction, 1) for fraction, has in pairs], axis=0)
        return np.where(count == 2, (highest - lowest) / 2, np.sqrt(squares / divisor))[()]


class BalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"

    def scorer(self, pod: PodState) -> Scorer | None:
        configured, requests = self.args_for(pod).resources, pod.pod.shape.requests
        if requests.keys().isdisjoint(configured):
            return None
        return _Balance(self.nodes, scored_resources(configured, requests), requests)
