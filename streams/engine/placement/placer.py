"""Finds the best node for one pod, or says why there is none. It changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from streams.engine.base.columns import ALL, Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.evictions import nominees_that_give_way
from streams.engine.cluster.trial import Trial
from streams.engine.placement.assessment import Assessment, WeightedScores
from streams.engine.placement.checks import (
    UNBOUNDED,
    Bounds,
    Filter,
    Refusal,
    RelativeScorer,
    Remedy,
    Scorer,
    TemporaryFilter,
)
from streams.engine.placement.choices import Choices
from streams.engine.placement.explaining import NOTHING, Explaining
from streams.engine.placement.outcomes import Failure, Placement, refused, rejected_everywhere
from streams.engine.placement.views import INFEASIBLE, View, Views
from streams.engine.state.entities import NodeState, PodState

WeightedScorers = list[tuple[str, int, RelativeScorer]]


class Placer:
    def __init__(self, cluster: Cluster, explaining: Explaining = NOTHING) -> None:
        self.cluster = cluster
        self.views = Views(cluster)
        self.choices = Choices(cluster, are_kept=explaining.keeps_choices)
        self._explaining = explaining
        self._nodes = cluster.nodes
        self._position = cluster.plugins.position
        self._more_filters: Callable[[PodState], Sequence[Filter]] | None = None

    @contextmanager
    def filtering_with(self, more_filters: Callable[[PodState], Sequence[Filter]]) -> Iterator[None]:
        """Meanwhile a node must pass these too."""
        self._more_filters = more_filters
        try:
            yield
        finally:
            self._more_filters = None

    def admit(self, pod: PodState) -> Refusal | None:
        for plugin in self.views.rules(pod).admit:
            if refusal := plugin.admit(pod):
                return refusal
        return None

    def find(self, pod: PodState, bounds: Bounds = UNBOUNDED, *, keeps_choice: bool = False) -> Placement | Failure:
        """`keeps_choice` applies only where scores pick the node, since for any other they would be extra work."""
        if refusal := self.admit(pod):
            return refused(refusal, self._nodes, bounds)
        if not self._nodes.count:
            return rejected_everywhere((), self._nodes)
        if pod.progress and (nominated := self.nominated_node(pod)) and self._may_take(pod, nominated, bounds):
            outcome: Placement | Failure = Placement(nominated)
        else:
            outcome = self._find_best(pod, bounds, keeps_choice)
        if self._explaining.pods and self._explaining.includes(pod):
            assessment = self.assess(pod, bounds)
            outcome.explanation = assessment.explanation()
            if isinstance(outcome, Placement):
                relative, totals = assessment.relative_scores, assessment.totals
                outcome.choice = self.choices.note(pod, outcome.node, self.views.of(pod), relative, totals)
        return outcome

    def nominated_node(self, pod: PodState) -> NodeState | None:
        return self._nodes.by_name[pod.nomination.node] if pod.nomination else None

    def _may_take(self, pod: PodState, nominated: NodeState, bounds: Bounds) -> bool:
        with self.cluster.nominees.lifted(nominees_that_give_way(self.cluster, pod, nominated)):
            return self.passes(pod, nominated, bounds)

    def _find_best(self, pod: PodState, bounds: Bounds, keeps_choice: bool) -> Placement | Failure:
        view = self.views.of(pod)
        wide_filters, scorers = self._wide_filters(pod, view, bounds), self._relative_scorers(pod, view)
        narrows = bounds.narrow or bounds.pick or self.cluster.failed_nodes.names or (pod.progress and pod.moved_from)
        is_new_and_plain = not (view.was_used or wide_filters or scorers or narrows or self.cluster.nominees.node_of)
        if is_new_and_plain and not keeps_choice and (best := view.best_if_feasible()) is not None:
            self.views.dismiss_unless_wanted_before(view, pod)
            return Placement(self._nodes.at(best))
        totals, wide_filters = self._apply_filters(pod, view, wide_filters, bounds)
        slot = int(totals.argmax())
        if totals.item(slot) == INFEASIBLE:
            return self._find_last_resort(pod, bounds) or self._fail([*view.filters, *wide_filters], bounds)
        if is_new_and_plain and keeps_choice:
            self.views.dismiss_unless_wanted_before(view, pod)
        relative: WeightedScores = []
        if scorers:
            relative = _scores_among(totals > INFEASIBLE, scorers)
            totals = _with_scores(totals, relative)
        node = self._winner(pod, totals, bounds) if scorers or narrows else self._nodes.at(slot)
        return Placement(node, choice=self.choices.note(pod, node, view, relative, totals) if keeps_choice else None)

    def _fail(self, filters: list[Filter], bounds: Bounds) -> Failure:
        failure = rejected_everywhere(self._in_order(filters), self._nodes)
        failure.bounds = bounds
        return failure

    def _find_last_resort(self, pod: PodState, bounds: Bounds) -> Placement | None:
        if (scorer := self._last_resort(pod)) is None:
            return None
        filters = [check for check in self.filters(pod, bounds) if check.remedy is not Remedy.RELIEF]
        totals = _without_rejected(self._nodes.tie_break + scorer.score(ALL), filters)
        totals = _without_rejected(totals, self._nominee_filters(pod, filters, totals, bounds))
        return Placement(self._winner(pod, totals, bounds)) if totals.max() > INFEASIBLE else None

    def _last_resort(self, pod: PodState) -> Scorer | None:
        return next(filter(None, (rule.last_resort(pod) for rule in self.views.rules(pod).last_resorts)), None)

    def binding_filters(self, pod: PodState) -> list[Filter]:
        """The local filters that every node of this pod must pass, unless it is nominated there."""
        filters = self.views.of(pod).filters
        return [check for check in filters if check.remedy is not Remedy.RELIEF] if self._last_resort(pod) else filters

    def _winner(self, pod: PodState, totals: Floats, bounds: Bounds) -> NodeState:
        """Before any score come closeness, and then the nodes that have not just moved or failed a pod."""
        failed_nodes, source = self.cluster.failed_nodes, self._nodes.known(pod.moved_from)
        if bounds.narrow or bounds.pick or failed_nodes.names or source:
            preferred = bounds.narrow(totals > INFEASIBLE) if bounds.narrow else totals > INFEASIBLE
            if source and np.count_nonzero(preferred) > 1:
                preferred[source.slot] = False
            if failed_nodes.names:
                preferred = failed_nodes.others_first(preferred)
            if bounds.pick:
                return self._nodes.at(bounds.pick(preferred))
            totals = np.where(preferred, totals, INFEASIBLE)
        return self._nodes.at(int(totals.argmax()))

    def assess(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> Assessment:
        """Whether or not the pod is admitted."""
        if not self._nodes.count:
            return Assessment(self._nodes, [], [], [], self._nodes.tie_break)
        view = self.views.of(pod)
        totals, wide_filters = self._feasible_totals(pod, view, bounds)
        filters, feasible = self._in_order([*view.filters, *wide_filters]), totals > INFEASIBLE
        if not feasible.any():
            return Assessment(self._nodes, filters, [], [], totals)
        scorers = self._relative_scorers(pod, view)
        if bounds.scorer and (name := bounds.scorer[0]) in pod.own_profile.weights:
            scorers = [*scorers, (name, pod.own_profile.weights[name], bounds.scorer[1])]
        local = [(name, weight, scorer.score(ALL)) for name, weight, scorer in view.scorers]
        relative = _scores_among(feasible, scorers)
        return Assessment(self._nodes, filters, local, relative, _with_scores(totals, relative))

    def is_hopeless(self, pod: PodState, bounds: Bounds) -> bool:
        """Whether it would stay unplaced however many other pods were removed."""
        if refusal := self.admit(pod):
            return not refusal.resolvable
        if self.feasible(pod, bounds).any():
            return False
        view = self.views.of(pod)
        filters = self._in_order([*view.filters, *self._feasible_totals(pod, view, bounds)[1]])
        return not rejected_everywhere(filters, self._nodes).is_resolvable

    def passes(self, pod: PodState, node: NodeState, bounds: Bounds = UNBOUNDED) -> bool:
        """Whether one node passes every filter, with and without the pods that are nominated to it."""
        # A report may still show the load of a nominee's victims. A replacement has none on its node.
        heeds_reports = node is not self.nominated_node(pod) or bool(pod.moved_from)
        if self._first_rejecting(pod, node, bounds, heeds_reports=heeds_reports):
            return False
        return not node.nominees or not self._rejecting_beside_nominees(pod, node, bounds)

    def _first_rejecting(self, pod: PodState, node: NodeState, bounds: Bounds, *, heeds_reports: bool) -> Filter | None:
        view = self.views.of(pod)
        for check in view.filters:
            if check.rejects(node.slot) and (heeds_reports or check.remedy is not Remedy.RELIEF):
                return check
        return next((check for check in self._wide_filters(pod, view, bounds) if check.rejects(node.slot)), None)

    def _rejecting_beside_nominees(self, pod: PodState, node: NodeState, bounds: Bounds) -> Filter | None:
        with Trial(self.cluster) as trial:
            for nominee in self.cluster.nominees.against(pod, node):
                trial.suppose_on(nominee, node)
            return self._first_rejecting(pod, node, bounds, heeds_reports=False) if trial.mark else None

    def _nominee_filters(self, pod: PodState, filters: list[Filter], totals: Floats, bounds: Bounds) -> list[Filter]:
        """What nominees add. Amounts are taken off all nodes at once; any other clash needs a trial."""
        nominees = self.cluster.nominees
        added = [
            check.beside(lambda resource: nominees.amount_against(pod, resource)) for check in filters if check.requests
        ]
        weighing = [check for check in filters if check.weighs_pods and check.remedy is not Remedy.RELIEF]
        clashing = {
            node
            for nominee, node in nominees.node_of.items()
            if nominee.object.shape.pod_affinity or (weighing and any(check.weight(nominee) > 0 for check in weighing))
        }
        masks: dict[tuple[str, str], Mask] = {}
        for node in clashing:
            if totals[node.slot] == INFEASIBLE or any(check.rejects(node.slot) for check in added):
                continue
            if check := self._rejecting_beside_nominees(pod, node, bounds):
                mask = masks.setdefault((check.plugin, check.message), np.zeros(self._nodes.capacity, np.bool_))
                mask[node.slot] = True
        return added + [TemporaryFilter(*key, masks[key]) for key in sorted(masks)]

    def feasible(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> Mask:
        """The nodes that pass every filter, whether or not the pod is admitted."""
        return self._feasible_totals(pod, self.views.of(pod), bounds)[0] > INFEASIBLE

    def attainable(self, pod: PodState) -> Mask:
        """The nodes that pass, or whose first rejection is resolvable."""
        remaining, lost = self._nodes.present.copy(), np.zeros(self._nodes.capacity, np.bool_)
        for check in self.filters(pod):
            rejected = remaining & check.rejects(ALL)
            lost |= rejected & np.logical_not(check.resolvable_among(rejected))
            remaining ^= rejected
        return self._nodes.present & ~lost

    def most_copies(self, pod: PodState) -> Floats:
        """For each node, at most how many pods of this shape it could take now."""
        copies = self.capped(np.inf)
        for check in self.binding_filters(pod):
            if (limit := check.most_copies()) is None:
                limit = np.where(check.rejects(ALL), 0.0, copies)
            if check.remedy is Remedy.RELIEF and self.cluster.nominees.node_of:
                limit[[node.slot for node in self.cluster.nominees.node_of.values()]] = np.inf
            np.minimum(copies, limit, out=copies)
        return np.maximum(copies, 0.0, out=copies)

    def capped(self, copies: Values) -> Floats:
        """Finite, so that they can be summed: no node takes more pods than the cluster has."""
        return np.where(self._nodes.present, np.minimum(copies, float(len(self.cluster.pods))), 0.0)

    def admitted_copies(self, pod: PodState, wanted: int) -> int:
        limits = (plugin.admits_copies(pod) for plugin in self.views.rules(pod).admit)
        return min((limit for limit in limits if limit is not None and limit < wanted), default=wanted)

    def filters(self, pod: PodState, bounds: Bounds = UNBOUNDED) -> list[Filter]:
        view = self.views.of(pod)
        return self._in_order([*view.filters, *self._wide_filters(pod, view, bounds)])

    def looks_beyond_nodes(self, pod: PodState) -> bool:
        """Whether pods on one node can make a filter reject another."""
        return any(check.weighs_pods for check in self._wide_filters(pod, self.views.of(pod), UNBOUNDED))

    def _wide_filters(self, pod: PodState, view: View, bounds: Bounds) -> list[Filter]:
        filters = list(bounds.filters)
        for plugin in view.rules.wide_filters:
            filters += plugin.wide_filters(pod)
        if self._more_filters:
            filters += self._more_filters(pod)
        return filters

    def _feasible_totals(self, pod: PodState, view: View, bounds: Bounds) -> tuple[Floats, list[Filter]]:
        return self._apply_filters(pod, view, self._wide_filters(pod, view, bounds), bounds)

    def _apply_filters(
        self, pod: PodState, view: View, filters: list[Filter], bounds: Bounds
    ) -> tuple[Floats, list[Filter]]:
        """`filters` are the wide ones. Returns them with those that nominees add."""
        totals = self.views.totals(view)
        if filters:
            totals = _without_rejected(totals, filters)
        if self.cluster.nominees.node_of:
            nominated = self._nominee_filters(pod, [*view.filters, *filters], totals, bounds)
            totals, filters = _without_rejected(totals, nominated), [*filters, *nominated]
        return totals, filters

    def _relative_scorers(self, pod: PodState, view: View) -> WeightedScorers:
        scorers = view.relative_scorers
        for plugin in view.rules.wide_scorers:
            if scorer := plugin.wide_scorer(pod):
                scorers = [*scorers, (plugin.name, pod.own_profile.weights[plugin.name], scorer)]
        return scorers

    def _in_order(self, filters: list[Filter]) -> list[Filter]:
        return sorted(filters, key=lambda check: self._position[check.plugin])


def _scores_among(feasible: Mask, scorers: WeightedScorers) -> WeightedScores:
    scored = ((name, weight, scorer.score_among(feasible)) for name, weight, scorer in scorers)
    return [entry for entry in scored if entry[2] is not None]


def _with_scores(totals: Floats, scored: WeightedScores) -> Floats:
    for _, weight, scores in scored:
        totals = totals + (scores if weight == 1 else weight * scores)
    return totals


def _without_rejected(totals: Floats, filters: list[Filter]) -> Floats:
    totals = totals.copy()
    for check in filters:
        np.putmask(totals, check.rejects(ALL), INFEASIBLE)
    return totals
