"""One pod's search for victims under the quota rules."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from streams.engine.cluster.trial import Trial
from streams.engine.groups.victims import Item
from streams.engine.indexes.victim_table import VictimFilter
from streams.engine.placement.outcomes import Plan
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import CRITICAL_PRIORITY, NodeState, PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.pod.objects import Shape
from streams.model.records import EvictionReason
from streams.plugins.elastic_quota.admission import Allowance
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.reclaim.nodes import NodeRanking
from streams.plugins.elastic_quota.reclaim.plans import NO_COST, Cost, Effort, Walker, items_in_order
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round, is_excused
from streams.plugins.elastic_quota.reclaim.words import grounds

_Found = tuple[NodeState, list[PodState]]  # a node, and the victims for it


class Reclaim:
    def __init__(self, search: VictimSearch, claimant: Claimant, books: Books, rounds: Sequence[Round]) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._claimant = claimant
        self._books = books
        self._rounds = rounds
        self._leaving = {pod: pod.node for pod in self._cluster.leaving}
        self._open_nodes = search.open_nodes  # as they are before anyone is supposed gone
        self._effort = Effort()

    def run(self) -> Plan | None:
        search = self._search
        with Trial(self._cluster) as trial:
            # Most filters read one node only, and then only that node's leaving pods need be taken off.
            if self._leaving and search.placer.looks_beyond_nodes(search.pod):
                for pod in self._leaving:
                    trial.suppose_gone(pod)
                search.forget_filters()
            node = self._node_that_passes()
            excused = is_excused(self._cluster, search.pod)
            if node and not replace(self._claimant, excused=excused).shortfalls():
                return Plan(node, [*self._counted_on(node)], "QuotaPreemption", exclusive=True, excused=excused)
            for search_round in self._rounds:
                claimant = self._claimant.in_round(search_round)
                found = (
                    self._in_quota(claimant, search_round, node) if node else self._on_best_node(claimant, search_round)
                )
                if found:
                    return self._plan(claimant, search_round, *found)
        return None

    def _ranking(self, claimant: Claimant, chosen: VictimFilter) -> NodeRanking | None:
        """Of the nodes where these pods request enough."""
        nodes = self._open_nodes & self._search.roomy_without(chosen)
        if not nodes.any():
            return None
        return NodeRanking(self._search, self._search.matrix(nodes), claimant, self._books, self._search.spent)

    def _filter_for(self, claimant: Claimant, search_round: Round) -> VictimFilter:
        resources = claimant.reclaimable(search_round)

        def may_give(shape: Shape) -> bool:
            quota = self._books.quota_of(shape)
            if search_round == Round.OWN_QUOTA:
                return quota is claimant.quota
            return any(claimant.most_takeable(search_round, quota, name) > 0 for name in resources)

        tenants = self._cluster.victim_table.tenants_where(may_give)
        return VictimFilter(claimant.pod.priority if search_round == Round.OWN_QUOTA else np.inf, tenants)

    def _node_that_passes(self) -> NodeState | None:
        """Once the leaving pods are gone: the nominated one, else the one with the lowest name."""
        search, nodes = self._search, self._cluster.nodes
        if (nominated := search.placer.nominated_node(search.pod)) and self._passes_without_leaving(nominated):
            return nominated
        feasible = search.placer.feasible(search.pod, search.bounds) & self._open_nodes if nodes.count else np.False_
        found = [nodes.at(int(np.where(feasible, nodes.tie_break, -1).argmax()))] if feasible.any() else []
        if self._cluster.leaving:
            self._cluster.victim_table.refresh(self._open_nodes)
            if ranking := self._ranking(self._claimant, VictimFilter(below_priority=-np.inf)):
                found += ranking.with_room_once_leaving_pods_go()
        return next(filter(self._passes_without_leaving, sorted(found, key=lambda node: node.name)), None)

    def _passes_without_leaving(self, node: NodeState) -> bool:
        with self._without_leaving(node):
            return self._search.passes(node)

    def _without_leaving(self, node: NodeState) -> Trial:
        trial = Trial(self._cluster)
        for pod in [pod for pod in node.pods.values() if pod.is_leaving]:
            trial.suppose_gone(pod)
        return trial

    def _in_quota(self, claimant: Claimant, search_round: Round, node: NodeState) -> _Found | None:
        """Only quota is in the way, so victims may be on any node."""
        with self._without_leaving(node):
            shortfalls = claimant.shortfalls()
            walker = self._walker(claimant, search_round, node, self._short_of(claimant, None)) if shortfalls else None
            if walker is None:
                return None
            top = min((test.quota for test in shortfalls), key=lambda quota: quota.depth)
            below = claimant.pod.priority if search_round == Round.OWN_QUOTA else None
            pods = [pod for pod in self._books.pods_under(top, below_priority=below) if not pod.is_leaving]
            least = _least_cost(pods, shortfalls)
            found = walker.best(self._items(pods, search_round), least) if least else None
        return (node, found[1]) if found else None

    def _on_best_node(self, claimant: Claimant, search_round: Round) -> _Found | None:
        if not self._open_nodes.any():
            return None
        nominated = self._search.placer.nominated_node(claimant.pod)
        best: tuple[tuple[Cost, bool, str], _Found] | None = None
        self._cluster.victim_table.refresh(self._open_nodes)
        ranking = self._ranking(claimant, self._filter_for(claimant, search_round))
        for least, node, takeable in ranking.best_first(search_round) if ranking else ():
            tie_break = (node is not nominated, node.name)
            if self._effort.steps_left <= 0 or (best and best[0] <= (least, *tie_break)):
                break
            with self._without_leaving(node):
                walker = self._walker(claimant, search_round, node, self._short_of(claimant, node))
                if walker is None or self._search.is_only_too_busy(node):
                    continue
                items = [item for item in self._items(node.pods.values(), search_round) if item.pod in takeable]
                found = walker.best(items, least)
            if found and (best is None or (found[0], *tie_break) < best[0]):
                best = (found[0], *tie_break), (node, found[1])
        return best[1] if best else None

    def _items(self, pods: Iterable[PodState], search_round: Round) -> list[Item]:
        below_priority = self._claimant.pod.priority if search_round == Round.OWN_QUOTA else CRITICAL_PRIORITY

        def may_take(pod: PodState) -> bool:
            return pod.priority < below_priority and pod.object.shape.preemptible and self._search.may_evict(pod)

        return items_in_order(self._cluster, pods, may_take)

    def _short_of(self, claimant: Claimant, node: NodeState | None) -> set[str]:
        pod = claimant.pod
        short = {test.resource for test in claimant.shortfalls() if test.quota is not claimant.quota}
        if node:
            nominees = self._cluster.nominees.against(pod, node)
            for resource, amount in pod.object.shape.requests.items():
                nominated = sum(nominee.object.shape.requests.get(resource, 0) for nominee in nominees)
                if amount + nominated > node.free(resource):
                    short.add(resource)
        return short

    def _walker(
        self, claimant: Claimant, search_round: Round, node: NodeState, short: Collection[str]
    ) -> Walker | None:
        resources = claimant.resources_for(search_round, short)
        if search_round != Round.OWN_QUOTA and not resources:
            return None
        respected = claimant.respected(resources, short) if search_round.claims_promise else ()

        def is_met() -> bool:
            return not claimant.shortfalls() and self._search.passes(node)

        def may_take(pods: Sequence[PodState], requests: Amounts) -> bool:
            quota, *others = {self._books.account(pod.object.shape).quota for pod in pods}
            if others or search_round == Round.OWN_QUOTA:
                return not others and quota is claimant.quota
            is_borrowed = claimant.may_take(search_round, resources, quota, requests)
            return is_borrowed and claimant.leaves_guarantees(respected, quota, requests)

        return Walker(self._cluster, is_met, may_take, self._search.spent, self._effort)

    def _plan(self, claimant: Claimant, search_round: Round, node: NodeState, victims: list[PodState]) -> Plan:
        reason: EvictionReason = "QuotaPreemption" if search_round == Round.OWN_QUOTA else "QuotaReclaim"
        right = partial(grounds, self._books, claimant, search_round, claimant.reclaimable(search_round))
        victims = [*victims, *self._counted_on(node)]
        return Plan(node, victims, reason, exclusive=True, excused=claimant.excused, grounds=right)

    def _counted_on(self, node: NodeState) -> Iterable[PodState]:
        """The leaving pods that the plan may depend on."""
        if self._search.placer.looks_beyond_nodes(self._search.pod):
            return sorted(self._leaving, key=lambda pod: pod.key)
        lineage = set(self._claimant.quota.lineage()) if self._search.resolvable_nodes is None else set()
        return [
            pod
            for pod, home in self._leaving.items()
            if home is node
            or (lineage and not lineage.isdisjoint(self._books.account(pod.object.shape).quota.lineage()))
        ]


def _least_cost(pods: list[PodState], shortfalls: Sequence[Allowance]) -> Cost | None:
    """What a plan among these pods must cost at least. None if there can be none."""
    living = sorted((pod for pod in pods if not pod.object.terminating), key=lambda pod: pod.priority)
    top, count = -np.inf, 0
    for test in shortfalls:
        lacks = test.used + test.request - test.limit
        lacks -= sum(pod.object.shape.requests.get(test.resource, 0) for pod in pods if pod.object.terminating)
        amounts = [pod.object.shape.requests.get(test.resource, 0) for pod in living]
        if lacks > sum(amounts):
            return None
        if lacks > 0:
            top = max(top, living[bisect_left(list(accumulate(amounts)), lacks)].priority)
            count = max(count, bisect_left(list(accumulate(sorted(amounts, reverse=True))), lacks) + 1)
    not_surplus = not any(pod.object.membership for pod in living)
    return (top, 0, 0, not_surplus, count, top + (count - 1) * living[0].priority) if count else NO_COST
