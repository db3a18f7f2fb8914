"""Where a group, or a lone pod, could go if other pods were to end of their own accord. It changes nothing."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.trial import Trial
from streams.engine.groups.attempt import Attempt
from streams.engine.groups.lookup import layout_of
from streams.engine.groups.protocols import WHOLE_CLUSTER, Group, Layout, Tactic
from streams.engine.indexes.victim_table import VictimFilter
from streams.engine.placement.checks import Filter, Refusal, copies_with_room
from streams.engine.placement.outcomes import Failure, Placement, Plan
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState

# A member that this many of the emptiest nodes would not take, even once vacated, is taken not to fit.
_MOST_NODES_TRIED = 32


def foreseeable(cluster: Cluster, filters: Sequence[Filter]) -> list[Filter]:
    """What a node's load will be once its pods are gone cannot be known, so the plugins that follow it have no say."""
    following_load = {plugin.name for plugin in cluster.plugins.counting_load}
    return [check for check in filters if check.plugin not in following_load]


class DrainPlan:
    def __init__(self, placer: Placer, first: PodState, group: Group | None = None) -> None:
        self._cluster = placer.cluster
        self._nodes = placer.cluster.nodes
        self._placer = placer
        self._group = group
        self._first = first
        self._priority = first.priority
        self.was_refused = False  # whether `nodes` found a member that was not admitted

    def is_admitted(self) -> bool:
        if self._group is None:
            return self._placer.admit(self._first) is None
        admitted = sum(self._placer.admitted_copies(pod, count) for pod, count in self._group.shapes)
        return admitted >= max(1, self._group.fewest_needed)

    def nodes(self) -> set[NodeState] | None:
        """Those of one placement that meets the need without the pods of equal or lower priority."""
        if self._group:
            return self._nodes_for(self._group)
        with self._cluster.nominees.lifted([self._first]):
            outcome = self._placer.find(self._first)
            found = outcome if isinstance(outcome, Placement) else self._vacate_a_node(self._first, outcome, ())
        return {found.node} if found else None

    def _nodes_for(self, group: Group) -> set[NodeState] | None:
        if group.lacking_resources(self._first, self._outwaited):
            return None
        layout = layout_of(self._cluster, group, self._first)
        for domain in self._domains(group, layout):
            with Trial(self._cluster) as trial:
                attempt = Attempt(self._placer, trial, group, layout, domain, self._vacate_a_node)
                result = attempt.run(Tactic(group.members), self._priority)
            if result.is_enough:
                return {placement.node for placement in result.placed.values()}
            self.was_refused |= any(miss.bounds and miss.resolvable_nodes is None for miss in result.missed.values())
        return None

    def _outwaited(self, resource: str) -> int:
        table = self._cluster.victim_table
        table.refresh(self._nodes.present)
        amounts = table.requested_by(VictimFilter(self._priority + 1), resource)
        amounts = np.where(table.overfull, self._nodes.usage(resource).requested, amounts)
        return int(amounts[self._nodes.present].sum())

    def _domains(self, group: Group, layout: Layout) -> list[int]:
        """The ones with enough room once vacated, the emptiest first."""
        domains = layout.candidates(None, WHOLE_CLUSTER)
        if isinstance(domains, Refusal):
            return []
        most = np.zeros(len(domains))
        for pod, count in group.shapes:
            copies = self._copies_once_vacated(self._placer.views.of(pod).filters)
            most += np.minimum(layout.sums(copies)[domains], count)
        domains = domains[most >= group.fewest_needed]
        if len(domains) <= 1:
            return [int(domain) for domain in domains]
        room_now = self._placer.most_copies(group.members[0])
        sums = layout.sums(room_now)
        ranked: list[int] = layout.rank(domains, None, (), room_now).tolist()
        return sorted(ranked, key=lambda domain: -sums[domain])[:_MOST_NODES_TRIED]

    def _copies_once_vacated(self, filters: Sequence[Filter]) -> Floats:
        nodes, table = self._nodes, self._cluster.victim_table
        table.refresh(nodes.present)

        def free(resource: str) -> Values:
            vacated = nodes.free(resource) + table.requested_by(VictimFilter(self._priority + 1), resource)
            return np.where(table.overfull, nodes.allocatable(resource), vacated)

        return self._placer.capped(copies_with_room(foreseeable(self._cluster, filters), free))

    def _vacate_a_node(self, pod: PodState, failure: Failure, added: Sequence[PodState]) -> Plan | None:
        if failure.bounds is None or failure.resolvable_nodes is None:
            return None
        fellows = {*(self._group.placed if self._group else ()), *added}
        copies = self._copies_once_vacated(self._placer.filters(pod, failure.bounds))
        for fellow in fellows:  # they were counted as if they would go too
            if fellow.node and fellow.node.object:
                copies[fellow.node.slot] -= (
                    fellow.object.shape is pod.object.shape and fellow.priority <= self._priority
                )
        slots = np.flatnonzero(copies > 0)
        for slot in slots[np.lexsort([-self._nodes.tie_break[slots], self._fullness(pod)[slots]])][:_MOST_NODES_TRIED]:
            node = self._nodes.at(slot)
            others = [
                other for other in node.pods.values() if other.priority <= self._priority and other not in fellows
            ]
            with Trial(self._cluster) as trial:
                for other in others:
                    trial.suppose_gone(other)
                filters = self._placer.filters(pod, failure.bounds)
                if not any(check.rejects(node.slot) for check in foreseeable(self._cluster, filters)):
                    return Plan(node, others)
        return None

    def _fullness(self, pod: PodState) -> Floats:
        """In the resource of which the most is taken, among those that the pod requests."""
        fullness = np.zeros(self._nodes.capacity)
        for resource in (*pod.object.shape.requests, "pods"):
            size = np.maximum(self._nodes.allocatable(resource), 1)
            np.maximum(fullness, 1 - self._nodes.free(resource) / size, out=fullness)
        return fullness
