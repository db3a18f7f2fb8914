"""One pod's search for victims under the quota rules."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from streams.engine.cluster.trial import Trial
from streams.engine.indexes.victim_table import VictimFilter
from streams.engine.placement.outcomes import Plan
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.pod.objects import Shape
from streams.model.records import EvictionReason
from streams.plugins.elastic_quota.admission import Allowance
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.reclaim.nodes import NodeRanking
from streams.plugins.elastic_quota.reclaim.plans import NO_COST, Cost, Effort, Walker, list_items, spent_by_leaving
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round


class Reclaim:
    def __init__(self, search: VictimSearch, claimant: Claimant, books: Books, rounds: Sequence[Round]) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._claimant = claimant
        self._books = books
        self._rounds = rounds
        self._spent = spent_by_leaving(self._cluster)
        self._leaving = {pod: pod.node for pod in self._cluster.leaving}
        self._effort = Effort()

    def run(self) -> Plan | None:
        search = self._search
        with Trial(self._cluster) as trial:
            # Most filters read one node only, and then only that node's leaving pods need be taken off.
            if self._leaving and search.placer.looks_beyond_nodes(search.pod):
                for pod in self._leaving:
                    trial.suppose_gone(pod)
            node = self._node_that_passes()
            return self._plan_on_best_node() if node is None else self._plan_in_quota(node)

    def _ranking(self, chosen: VictimFilter) -> NodeRanking | None:
        """Of the nodes where these pods request enough."""
        nodes = self._search.open_nodes & self._search.roomy_without(chosen)
        if not nodes.any():
            return None
        return NodeRanking(self._search, self._search.matrix(nodes), self._claimant, self._books, self._spent)

    def _filter_for(self, search_round: Round) -> VictimFilter:
        claimant, table = self._claimant, self._cluster.victim_table

        def may_give(shape: Shape) -> bool:
            quota = self._books.quota_of(shape)
            if search_round == Round.OWN_QUOTA:
                return quota is claimant.quota
            return any(
                claimant.most_takeable(search_round, quota, name) > 0 for name in claimant.reclaimable(search_round)
            )

        tenants = table.tenants_where(may_give)
        return (
            VictimFilter(claimant.pod.priority, tenants)
            if search_round == Round.OWN_QUOTA
            else VictimFilter(tenants=tenants)
        )

    def _node_that_passes(self) -> NodeState | None:
        """Once the leaving pods are gone: the nominated one, else the one with the lowest name."""
        search, nodes = self._search, self._cluster.nodes
        if search.pod.nomination and self._passes_without_leaving(
            nominated := nodes.by_name[search.pod.nomination.node]
        ):
            return nominated
        feasible = search.placer.feasible(search.pod, search.bounds) if nodes.count else np.zeros(0, np.bool_)
        found = [nodes.at(int(np.where(feasible, nodes.tie_break, -1).argmax()))] if feasible.any() else []
        if self._cluster.leaving:
            self._cluster.victim_table.refresh(search.open_nodes)
            if ranking := self._ranking(VictimFilter(below_priority=-np.inf)):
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

    def _plan_in_quota(self, node: NodeState) -> Plan | None:
        """Only quota is in the way, so victims may be on any node."""
        shortfalls = self._claimant.shortfalls()
        if not shortfalls:
            return self._plan(node, [], Round.OWN_QUOTA)
        top = min((test.quota for test in shortfalls), key=lambda quota: quota.depth)
        with self._without_leaving(node):
            for search_round in self._rounds:
                if walker := self._walker(search_round, node, self._short_of(None)):
                    below = self._claimant.pod.priority if search_round == Round.OWN_QUOTA else None
                    pods = [pod for pod in self._books.pods_under(top, below_priority=below) if not pod.is_leaving]
                    least = _least_cost(pods, shortfalls)
                    if least and (found := walker.best(list_items(self._cluster, pods), least)):
                        return self._plan(node, found[1], search_round)
        return None

    def _plan_on_best_node(self) -> Plan | None:
        if not self._search.open_nodes.any():
            return None
        nomination = self._claimant.pod.nomination
        for search_round in self._rounds:
            best: tuple[tuple[Cost, bool, str], Plan] | None = None
            self._cluster.victim_table.refresh(self._search.open_nodes)
            ranking = self._ranking(self._filter_for(search_round))
            for least, node, takeable in ranking.best_first(search_round) if ranking else ():
                tie_break = (nomination is None or nomination.node != node.name, node.name)
                if self._effort.steps_left <= 0 or (best and best[0] <= (least, *tie_break)):
                    break
                with self._without_leaving(node):
                    walker = self._walker(search_round, node, self._short_of(node))
                    items = [item for item in list_items(self._cluster, node.pods.values()) if item.pod in takeable]
                    found = walker.best(items, least) if walker else None
                if found and (best is None or (found[0], *tie_break) < best[0]):
                    best = (found[0], *tie_break), self._plan(node, found[1], search_round)
            if best:
                return best[1]
        return None

    def _short_of(self, node: NodeState | None) -> set[str]:
        pod = self._claimant.pod
        short = {test.resource for test in self._claimant.shortfalls() if test.quota is not self._claimant.quota}
        if node:
            nominees = self._cluster.nominees.against(pod, node)
            for resource, amount in pod.object.shape.requests.items():
                if amount + sum(nominee.object.shape.requests.get(resource, 0) for nominee in nominees) > node.free(
                    resource
                ):
                    short.add(resource)
        return short

    def _walker(self, search_round: Round, node: NodeState, short: Collection[str]) -> Walker | None:
        resources = self._claimant.resources_for(search_round, short)
        if search_round != Round.OWN_QUOTA and not resources:
            return None

        def is_met() -> bool:
            return not self._claimant.shortfalls() and self._search.passes(node)

        return Walker(
            self._cluster, is_met, partial(self._may_take, search_round, resources), self._spent, self._effort
        )

    def _may_take(self, search_round: Round, resources: list[str], pods: Sequence[PodState], requests: Amounts) -> bool:
        claimant, quota = self._claimant, self._books.account(pods[0].object.shape).quota
        for pod in pods:
            if not (pod.object.shape.preemptible and self._search.may_evict(pod)):
                return False
            if self._books.account(pod.object.shape).quota is not quota:
                return False
        if search_round == Round.OWN_QUOTA:
            return quota is claimant.quota and all(pod.priority < claimant.pod.priority for pod in pods)
        return claimant.may_take(search_round, resources, quota, requests)

    def _plan(self, node: NodeState, victims: list[PodState], search_round: Round) -> Plan:
        reason: EvictionReason = "QuotaPreemption" if search_round == Round.OWN_QUOTA else "QuotaReclaim"
        return Plan(node, [*victims, *self._counted_on(node)], reason, exclusive=True)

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
    return (top, count, top + (count - 1) * living[0].priority) if count else NO_COST
