"""NodeResourcesBalancedAllocation: prefer nodes whose resources would fill up evenly.

The floating-point steps are kube-scheduler's, in its order; any other order gives other scores.
"""

import numpy as np

from streams.engine.base.columns import At, Values, at_most, floor
from streams.engine.placement.checks import Scorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.plugins.shared.sizes import is_known_to_fit, scored_resources, size_of


class _Balance(Scorer):
    __slots__ = ("_columns", "_is_plain_pair")

    def __init__(self, nodes: NodeTable, resources: list[str], pod: PodState) -> None:
        requests = pod.object.shape.requests
        self._columns = [
            (
                size_of(nodes, name),
                nodes.usage(name).requested,
                float(requests.get(name, 0)),
                is_known_to_fit(pod, name),
            )
            for name in resources
        ]
        self._is_plain_pair = len(resources) == 2 and self._columns[0][0].everywhere and self._columns[1][0].everywhere

    def score(self, at: At) -> Values:
        fractions = []
        for size, requested, request, fits in self._columns:
            fraction = requested[at] + request
            fraction /= size.divisor[at]
            fractions.append(fraction if fits else at_most(fraction, 1.0))
        if not self._is_plain_pair:
            return floor(
                (1.0 - self._deviation(fractions, [column[0].offered[at] for column in self._columns])) * 100.0
            )
        # (1 - |difference / 2|) * 100 in fewer steps. Moving a factor of 2 changes no rounding.
        difference = fractions[0]
        difference -= fractions[1]
        score = abs(difference)
        score -= 2.0
        score *= -50.0
        return floor(score)

    def score_one(self, slot: int) -> float:
        if not self._is_plain_pair:
            return super().score_one(slot)
        difference = 0.0
        for size, requested, request, _ in self._columns:
            fraction = (requested.item(slot) + request) / size.divisor.item(slot)
            difference = (fraction if fraction < 1.0 else 1.0) - difference
        return (abs(difference) - 2.0) * -50.0 // 1.0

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


class BalancedAllocation(Plugin, Rule):
    name = "NodeResourcesBalancedAllocation"
    reads = ("requests",)

    def scorer(self, pod: PodState) -> Scorer | None:
        configured, requests = self.args_for(pod).resources, pod.object.shape.requests
        if requests.keys().isdisjoint(configured):
            return None
        return _Balance(self.nodes, scored_resources(configured, requests), pod)
