"""InterPodAffinity's filters and score."""

from collections.abc import Callable, Sequence

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.indexes.node_sums import sum_near
from streams.engine.placement.checks import Filter, RelativeScorer, Remedy
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import Categories

NAME = "InterPodAffinity"


class Counts:
    """By slot, the sum of some live columns, each with a sign."""

    __slots__ = ("_columns",)

    def __init__(self, columns: Sequence[tuple[int, Floats]]) -> None:
        self._columns = columns

    def at(self, at: At = ALL) -> Values:
        if len(self._columns) == 1:  # its sign is then 1
            return self._columns[0][1][at]
        return sum(sign * column[at] for sign, column in self._columns)


class AwayFrom(Filter):
    """Rejects the nodes near some pods."""

    plugin = NAME
    remedy = Remedy.EVICTION

    def __init__(
        self, message: str, counts: Counts, domains: Categories, is_counted: Callable[[PodState], int]
    ) -> None:
        self.message = message
        self._counts = counts
        self._domains = domains
        self._is_counted = is_counted

    def rejects(self, at: At) -> Values:
        if self._domains.is_one_node_each():
            return (self._counts.at(at) > 0) & self._domains.is_set()[at]
        return sum_near(self._counts.at(), self._domains)[at] > 0

    def room(self) -> Floats:
        return np.where(self._domains.is_set(), -sum_near(self._counts.at(), self._domains), np.inf)

    def weight(self, other: PodState) -> int:
        return self._is_counted(other)

    def weighed_nodes(self) -> Mask:
        weighed: Mask = self._counts.at() > 0
        return weighed


class NearTo(AwayFrom):
    """Rejects the nodes that are not near some pods. So each of those gives room, and its weight is negative."""

    remedy = Remedy.NONE

    def __init__(
        self, counts: Counts, domains: Categories, is_counted: Callable[[PodState], int], *, may_be_first: bool
    ) -> None:
        super().__init__("node(s) didn't match pod affinity rules", counts, domains, is_counted)
        self._may_be_first = may_be_first

    def rejects(self, at: At) -> Values:
        return sum_near(self._counts.at(), self._domains)[at] == 0

    def room(self) -> Floats:
        # With all those pods removed, a pod that matches its own terms would pass as the first of its kind.
        return (
            np.zeros(len(self._domains.ids)) if self._may_be_first else sum_near(self._counts.at(), self._domains) - 1
        )

    def weight(self, other: PodState) -> int:
        return 0 if self._may_be_first else -self._is_counted(other)


class Attraction(RelativeScorer):
    def __init__(self, pulls: Sequence[tuple[int, Counts, Categories]]) -> None:
        self._pulls = pulls  # each a weight, the pods that it applies to, and what makes nodes near

    def score_among(self, feasible: Mask) -> Values | None:
        raw = None
        for weight, counts, domains in self._pulls:
            near = sum_near(counts.at(), domains)
            if near.any():
                raw = weight * near if raw is None else raw + weight * near
        if raw is None:
            return None
        among = raw[feasible]
        most, least = among.max(), among.min()
        return np.trunc(100 * ((raw - least) / (most - least))) if most > least else 0.0
