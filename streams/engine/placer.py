"""Finds the best node for one pod, or says why there is none. It changes nothing."""

from collections.abc import Callable

import numpy as np

from streams.engine.checks import Filter, Refusal, RelativeScorer
from streams.engine.cluster import Cluster
from streams.engine.columns import ALL, Floats, Mask, Values
from streams.engine.groups import UNBOUNDED, Bounds
from streams.engine.nodes import NodeState
from streams.engine.outcomes import Explanation, Failure, Placement, refused, rejected_everywhere
from streams.engine.pods import PodState
from streams.engine.views import INFEASIBLE, View, Views
from streams.model.records import NodeExplanation

WeightedScores = list[tuple[str, int, Values]]


class Placer:
    def __init__(self, cluster: Cluster, explains: Callable[[PodState], bool] | None) -> None:
        self.cluster = cluster
        self.views = Views(cluster)
        self.explains = explains
        self._nodes = cluster.nodes
        self._position = {plugin.name: position for position, plugin in enumerate(cluster.plugins)}

    def admit(self, pod: PodState) -> Refusal | None:
        for plugin in self.views.lineup(pod).admit:
            if refusal := plugin.admit(pod):
                return refusal
        return None

    def find(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> Placement | Failure:
        if refusal := self.admit(pod):
            return refused(refusal, self._nodes)
        if not self._nodes.count:
            return rejected_everywhere((), self._nodes)
        view = self.views.of(pod)
        totals, wide_filters = self._feasible_totals(pod, view, bounds)
        slot = int(totals.argmax())
        if totals[slot] == INFEASIBLE:
            filters = self._in_order([*view.filters, *wide_filters])
            failure = rejected_everywhere(filters, self._nodes)
            failure.explanation = self._explain(pod, filters, [])
            return failure

        scorers = self._relative_scorers(pod, view, bounds)
        relative: WeightedScores = []
        if scorers or bounds.narrow:
            slot = self._best_among_feasible(totals, scorers, bounds, relative)
        placement = Placement(self._nodes.at(slot))
        if self.explains and self.explains(pod):
            local = [(name, weight, scorer.score(ALL)) for name, weight, scorer in view.scorers]
            placement.explanation = self._explain(pod, self._in_order([*view.filters, *wide_filters]), local + relative)
        return placement

    def is_hopeless(self, pod: PodState, bounds: Bounds) -> bool:
        """Whether it would stay unplaced however many other pods were removed."""
        if refusal := self.admit(pod):
            return not refusal.resolvable
        if self.feasible(pod, bounds).any():
            return False
        return not rejected_everywhere(self.filters(pod, bounds), self._nodes).is_resolvable

    def feasible(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> Mask:
        """The nodes that pass every filter, whether or not the pod is admitted."""
        return self._feasible_totals(pod, self.views.of(pod), bounds)[0] > INFEASIBLE

    def most_copies(self, pod: PodState) -> Floats:
        """For each node, at most how many pods of this shape it could take. Never more than the cluster has."""
        view = self.views.of(pod)
        copies = np.where(self.views.totals(view) > INFEASIBLE, float(len(self.cluster.pods)), 0.0)
        for check in view.filters:
            if (limit := check.most_copies()) is not None:
                np.minimum(copies, limit, out=copies)
        return np.maximum(copies, 0.0, out=copies)

    def admitted_copies(self, pod: PodState, wanted: int) -> int:
        limits = (plugin.admits_copies(pod) for plugin in self.views.lineup(pod).admit)
        return min((limit for limit in limits if limit is not None and limit < wanted), default=wanted)

    def filters(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> list[Filter]:
        view = self.views.of(pod)
        return self._in_order([*view.filters, *self._wide_filters(pod, view, bounds)])

    def _wide_filters(self, pod: PodState, view: View, bounds: Bounds) -> list[Filter]:
        filters = list(bounds.filters)
        for plugin in view.lineup.wide_filters:
            filters += plugin.wide_filters(pod)
        return filters

    def _feasible_totals(self, pod: PodState, view: View, bounds: Bounds) -> tuple[Floats, list[Filter]]:
        totals = self.views.totals(view)
        filters = self._wide_filters(pod, view, bounds)
        if filters:
            rejected = filters[0].rejects(ALL)
            for check in filters[1:]:
                rejected = rejected | check.rejects(ALL)
            totals = np.where(rejected, INFEASIBLE, totals)
        return totals, filters

    def _relative_scorers(self, pod: PodState, view: View, bounds: Bounds) -> list[tuple[str, int, RelativeScorer]]:
        scorers = view.relative_scorers
        for plugin in view.lineup.wide_scorers:
            if scorer := plugin.wide_scorer(pod):
                scorers = [*scorers, (plugin.name, pod.rules.weights[plugin.name], scorer)]
        if self.explains and bounds.scorer and bounds.scorer[0] in pod.rules.weights:
            name, scorer = bounds.scorer
            scorers = [*scorers, (name, pod.rules.weights[name], scorer)]
        return scorers

    def _best_among_feasible(
        self, totals: Floats, scorers: list[tuple[str, int, RelativeScorer]], bounds: Bounds, scored: WeightedScores
    ) -> int:
        """Also appends to `scored` what each scorer gave."""
        feasible = totals > INFEASIBLE
        for name, weight, scorer in scorers:
            scores = scorer.score_among(feasible)
            if scores is not None:
                scored.append((name, weight, scores))
                totals = totals + weight * scores
        if bounds.narrow:
            totals = np.where(bounds.narrow(feasible), totals, INFEASIBLE)
        return int(totals.argmax())

    def _in_order(self, filters: list[Filter]) -> list[Filter]:
        return sorted(filters, key=lambda check: self._position[check.plugin])

    def _explain(self, pod: PodState, filters: list[Filter], scored: WeightedScores) -> Explanation | None:
        if not (self.explains and self.explains(pod)):
            return None
        shape = (self._nodes.capacity,)
        verdicts = [(check.plugin, np.broadcast_to(check.rejects(ALL), shape).tolist()) for check in filters]
        columns = [
            (name, weight, np.broadcast_to(scores, shape).tolist())
            for name, weight, scores in sorted(scored, key=lambda entry: entry[0])
        ]

        def explain(node: NodeState) -> NodeExplanation:
            if rejected_by := list(dict.fromkeys(name for name, rejected in verdicts if rejected[node.slot])):
                return NodeExplanation(rejected_by=rejected_by)
            return NodeExplanation(
                scores={name: int(scores[node.slot]) for name, _, scores in columns},
                total=sum(weight * int(scores[node.slot]) for _, weight, scores in columns),
            )

        return {node.name: explain(node) for node in sorted(self._nodes, key=lambda node: node.name)}
