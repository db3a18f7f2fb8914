"""What a preempting plugin is given: the question, and the tools to narrow it down and to try answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.indexes.victim_table import VictimFilter, VictimMatrix
from streams.engine.placement.checks import Bounds, Filter, Remedy
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState


class Room(NamedTuple):
    """One thing that a node must have enough of, and that removing its pods gives back."""

    left: Floats  # by column: what is left once the pod is there; below 0 where it lacks some
    weights: Floats  # by row and column: what each pod takes
    resource: str = ""
    is_local: bool = True  # pods on other nodes have no part in it


@dataclass
class VictimSearch:
    placer: Placer
    pod: PodState
    bounds: Bounds
    resolvable_nodes: Mask | None  # None if the pod was not admitted
    fellows: frozenset[PodState] = frozenset()  # its own group, which it never takes from
    by_priority: bool = True  # False if it may only claim what it was promised
    is_tenant: bool = False  # as in `Preemptor.is_tenant`
    min_run_time_us: int = 0  # how long after its start a pod may first be taken

    def __post_init__(self) -> None:
        cluster = self.placer.cluster
        # With the victims of the members before this one, which a trial has taken off their nodes.
        self.spent = cluster.budgets.spent_on({*cluster.leaving, *cluster.supposed_gone})

    def passes(self, node: NodeState) -> bool:
        return self.placer.passes(self.pod, node, self.bounds)

    def may_evict(self, victim: PodState) -> bool:
        if self.min_run_time_us and self._is_too_young(victim):
            return False
        return victim.is_evictable and not self._spares(victim) and victim not in self.fellows

    def why_protected(self, victim: PodState) -> str:
        """`may_evict` in words. Empty if the pod may be evicted."""
        if self.may_evict(victim):
            return ""
        if victim.progress and victim.progress.spared_until_us is not None:
            return f"it is spared for now, since {victim.progress.spared_for or 'an eviction of it failed'}"
        causes = {
            "it is marked volcano.sh/preemptable=false": victim.object.shape.never_victim,
            "its PriorityClass has not arrived": not victim.priority_known,
            "it is of the same gang": victim in self.fellows,
            "another scheduler has preempted for it": victim.has_preempted and self.is_tenant,
            "it is another scheduler's, and too many of those were evicted in vain": self._spares(victim),
        }
        return next((cause for cause, applies in causes.items() if applies), "it has not run for minRunTime yet")

    def evictable(self, matrix: VictimMatrix) -> Mask:
        """`may_evict`, by row and column."""
        evictable: Mask = matrix.evictable(by_tenant=self.is_tenant)
        if self.fellows:
            evictable = evictable & matrix.without(self.fellows)
        if self.pod.spares_foreign_pods:
            evictable = evictable & (matrix.by_pod(self._spares, self.placer.cluster.nodes.present) == 0)
        return evictable & ~self._too_young(matrix) if self.min_run_time_us else evictable

    def _is_too_young(self, victim: PodState) -> bool:
        """A placement of this cycle has not begun to run, so undoing it loses no work."""
        cluster = self.placer.cluster
        is_young = cluster.now_us - victim.start_us < self.min_run_time_us
        return is_young and not (victim.object.terminating or cluster.decided.has_placed(victim))

    def _too_young(self, matrix: VictimMatrix) -> Mask:
        cluster = self.placer.cluster
        young: Mask = (cluster.now_us - matrix.start_us() < self.min_run_time_us) & ~matrix.terminating()
        just_filled = np.zeros(cluster.nodes.capacity, np.bool_)
        just_filled[matrix.slots] = (matrix.load_time_us() == cluster.now_us).any(axis=0)
        young &= matrix.by_pod(cluster.decided.has_placed, just_filled) == 0
        return young

    def _spares(self, victim: PodState) -> bool:
        """Another scheduler knows no promises. Its preemptor's replacement would break one, and start a new reclaim."""
        return (victim.profile is None and self.pod.spares_foreign_pods) or (victim.has_preempted and self.is_tenant)

    @cached_property
    def _filters(self) -> list[Filter]:
        return self.placer.filters(self.pod, self.bounds)

    def forget_filters(self) -> None:
        """After pods that a wide filter may count have been supposed gone."""
        vars(self).pop("_filters", None)

    @cached_property
    def open_nodes(self) -> Mask:
        """Those where removing pods could lift every rejection, and would not be for load alone."""
        nodes = self.placer.cluster.nodes
        closed = only_too_busy(self.placer, self.pod, self._filters)
        for check in self._filters:
            for resource, amount in check.requests.items():
                closed = closed | (nodes.allocatable(resource) < amount)
            if not (check.requests or check.weighs_pods):
                closed = closed | check.rejects(ALL)
        mask: Mask = nodes.present & np.logical_not(closed)
        return mask

    def is_only_too_busy(self, node: NodeState) -> bool:
        return bool(only_too_busy(self.placer, self.pod, self._filters, node.slot))

    def roomy_without(self, chosen: VictimFilter) -> Mask:
        """Among refreshed nodes, a quick superset of those where evicting these pods could make room."""
        nodes, table = self.placer.cluster.nodes, self.placer.cluster.victim_table
        mask = nodes.present.copy()
        for check in self._filters:
            for resource, amount in check.requests.items():
                if np.any(mask & (nodes.free(resource) < amount)):
                    mask &= nodes.free(resource) + table.requested_by(chosen, resource) >= amount
        return mask | table.overfull

    def matrix(self, nodes: Mask) -> VictimMatrix:
        table = self.placer.cluster.victim_table
        table.refresh(nodes)
        return VictimMatrix(table, np.flatnonzero(nodes))

    def rooms(self, matrix: VictimMatrix) -> Iterator[Room]:
        """With what other nominees ask for taken off."""
        cluster, pod = self.placer.cluster, self.pod
        for check in (part for whole in self._filters for part in whole.parts()):
            for resource, amount in check.requests.items():
                free = cluster.nodes.free(resource) - cluster.nominees.amount_against(pod, resource)
                yield Room(free[matrix.slots] - amount, matrix.requests(resource), resource)
            if (room := check.room()) is None:
                continue
            room, is_relief = room.copy(), check.remedy is Remedy.RELIEF
            if not is_relief:
                for node in set(cluster.nominees.node_of.values()):
                    room[node.slot] -= sum(max(0, check.weight(other)) for other in cluster.nominees.against(pod, node))
            elif nominated := self.placer.nominated_node(pod):
                room[nominated.slot] = np.inf
            if not is_relief or room[matrix.slots].min(initial=0) < 0:
                yield Room(room[matrix.slots], matrix.by_pod(check.weight, check.weighed_nodes()), is_local=is_relief)


def only_too_busy(placer: Placer, pod: PodState, filters: Sequence[Filter], at: At = ALL) -> Values:
    """True for the nodes that have room for the pod's requests, and that a filter with `Remedy.RELIEF` rejects."""
    cluster = placer.cluster
    busy: Values = False
    for check in filters:
        if check.remedy is Remedy.RELIEF:
            busy = busy | check.rejects(at)
    if busy is False or not np.any(busy):
        return False
    for check in filters:
        for resource, amount in check.requests.items():
            busy = busy & (
                (cluster.nodes.free(resource) - cluster.nominees.amount_against(pod, resource))[at] >= amount
            )
    if nominated := placer.nominated_node(pod):
        busy = busy & (np.arange(cluster.nodes.capacity)[at] != nominated.slot)
    return busy
