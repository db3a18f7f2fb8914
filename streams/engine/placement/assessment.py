"""Every plugin's view of every node for one pod. A turn needs only the winner; people want the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streams.engine.base.columns import ALL, Floats, Mask, Values
from streams.engine.placement.checks import Filter
from streams.engine.placement.outcomes import Explanation
from streams.engine.state.entities import NodeState
from streams.engine.state.nodes import NodeTable
from streams.model.records import NodeExplanation

WeightedScores = list[tuple[str, int, Values]]  # each plugin with its weight and its scores


@dataclass
class Assessment:
    """It stands until the cluster next changes."""

    nodes: NodeTable
    filters: list[Filter]  # in the order in which they run
    local_scores: WeightedScores
    relative_scores: WeightedScores
    totals: Floats  # with the tie-break; minus infinity where a filter rejects

    @cached_property
    def rejections(self) -> list[tuple[Filter, Mask]]:
        return [(check, self.nodes.present & check.rejects(ALL)) for check in self.filters]

    @property
    def winner(self) -> NodeState | None:
        return self.nodes.at(int(self.totals.argmax())) if np.isfinite(self.totals).any() else None

    def rank(self, node: NodeState) -> int | None:
        """1 is best, and equal totals share a rank. None for a node that is rejected."""
        total = np.floor(self.totals[node.slot])
        return int(np.count_nonzero(self.totals >= total + 1)) + 1 if np.isfinite(total) else None

    def rejected_by(self, node: NodeState) -> list[str]:
        return list(dict.fromkeys(check.plugin for check, rejected in self.rejections if rejected[node.slot]))

    def explanation(self) -> Explanation:
        columns = [
            (name, weight, np.broadcast_to(scores, self.totals.shape).tolist())
            for name, weight, scores in sorted(self.local_scores + self.relative_scores, key=lambda entry: entry[0])
        ]

        def explain(node: NodeState) -> NodeExplanation:
            if rejected_by := self.rejected_by(node):
                return NodeExplanation(rejected_by=rejected_by)
            return NodeExplanation(
                scores={name: int(scores[node.slot]) for name, _, scores in columns},
                total=sum(weight * int(scores[node.slot]) for _, weight, scores in columns),
            )

        return {node.name: explain(node) for node in sorted(self.nodes, key=lambda node: node.name)}
