"""DefaultPreemption: a pod takes the place of pods of lower priority, as under kube-scheduler."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.cluster.trial import Trial
from streams.engine.indexes.victim_table import VictimFilter, VictimMatrix, importance
from streams.engine.placement.outcomes import Plan
from streams.engine.plugin import Plugin
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import NodeState, PodState
from streams.model.kinds.pod.objects import Shape
from streams.plugins.default_preemption import estimate

_Cost = tuple[float | str, ...]  # as in `estimate.costs`, then the node's name
_UNKNOWN: _Cost = (-np.inf, 0, 0, 0, 0, "")


class DefaultPreemption(Plugin, Preemptor):
    name = "DefaultPreemption"

    def preempts_for_tenant(self, pod: PodState) -> bool:
        return min(self.cluster.priorities, default=pod.priority) < pod.priority

    def preempts_for(self, pod: PodState, for_group: bool | None) -> bool:
        is_on = self.name in pod.own_profile.post_filters if for_group is None else for_group
        return is_on and self.preempts_for_tenant(pod)

    def might_take(self, search: VictimSearch, matrix: VictimMatrix) -> Mask:
        lower: Mask = matrix.evictable() & (matrix.priority() < search.pod.priority) & matrix.without(search.fellows)
        for is_protected in self._protections(search.pod):
            lower &= ~matrix.by_tenant(is_protected, np.bool_)
        return lower

    def _protections(self, pod: PodState) -> list[Callable[[Shape], bool]]:
        return [
            test for plugin in self.cluster.plugins.overriding(Preemptor.protects) if (test := plugin.protects(pod))
        ]

    def find_victims(self, search: VictimSearch) -> Plan | None:
        if search.resolvable_nodes is None:
            return None
        best: tuple[_Cost, Plan] | None = None
        for estimated, node in self._best_first(search, search.resolvable_nodes & search.open_nodes):
            if best and best[0] <= estimated:
                break
            found = self._try_node(search, node)
            if found and (best is None or found[0] < best[0]):
                best = found
        return best[1] if best else None

    def _best_first(self, search: VictimSearch, nodes: Mask) -> Iterator[tuple[_Cost, NodeState]]:
        table, budgets = self.cluster.victim_table, self.cluster.budgets
        table.refresh(nodes)
        nodes = (
            nodes
            & (table.lowest_priority < search.pod.priority)
            & search.roomy_without(VictimFilter(search.pod.priority))
        )
        if not nodes.any():
            return
        for slot in np.flatnonzero(nodes & table.overfull).tolist():
            yield _UNKNOWN, self.nodes.at(slot)
        matrix = search.matrix(nodes)
        lower = self.might_take(search, matrix)
        possible, rooms, slacks = lower.any(axis=0), [], []
        for room in search.rooms(matrix):
            if not np.any(possible):
                return
            if room.left.min() < 0 or room.weights.min() < 0:  # else there is enough, whoever is put back
                rooms.append(room)
                slacks.append(room.left + np.einsum("ij,ij->j", room.weights, lower))
                possible &= slacks[-1] >= 0
        if not np.any(possible):
            return
        over_budget = estimate.violating(matrix, lower, budgets)
        victims = estimate.put_back(rooms, slacks, [over_budget, lower & ~over_budget])
        costs = estimate.costs(matrix, victims, over_budget)
        costs[:, ~victims.any(axis=0)] = -np.inf  # something that the matrices do not show is in the way
        if budgets.objects:
            costs[:, (lower & matrix.has_several_budgets()).any(axis=0)] = -np.inf
        columns = np.flatnonzero(possible)
        keys = [-self.nodes.tie_break[matrix.slots[columns]], *costs[::-1, columns]]
        for column in columns[np.lexsort(keys)]:
            node = self.nodes.at(matrix.slots[column])
            yield (*costs[:, column].tolist(), node.name), node

    def _try_node(self, search: VictimSearch, node: NodeState) -> tuple[_Cost, Plan] | None:
        protections, priority = self._protections(search.pod), search.pod.priority
        lower = [
            pod
            for pod in sorted(node.pods.values(), key=importance)
            if pod.priority < priority
            and search.may_evict(pod)
            and not any(test(pod.object.shape) for test in protections)
        ]
        over_budget = self._over_budget(lower)
        victims = []
        with Trial(self.cluster) as trial:
            for pod in lower:
                trial.suppose_gone(pod)
            if not search.passes(node):
                return None
            for pod in sorted(lower, key=lambda pod: pod not in over_budget):
                mark = trial.mark
                trial.suppose_on(pod, node)
                if not search.passes(node):
                    trial.undo_to(mark)
                    victims.append(pod)
        if not victims:
            return None
        victims.sort(key=importance)
        priority_sum = sum(pod.priority + estimate.PRIORITY_OFFSET for pod in victims)
        violations, top = len(over_budget.intersection(victims)), victims[0]
        return (violations, top.priority, priority_sum, len(victims), -importance(top)[1], node.name), Plan(
            node, victims
        )

    def _over_budget(self, pods: list[PodState]) -> set[PodState]:
        budgets, over = self.cluster.budgets, set()
        spent: Counter[str] = Counter()
        for pod in pods:
            keys = budgets.spent_by(pod)
            spent.update(keys)
            if any(spent[key] > budgets.allowed(key) for key in keys):
                over.add(pod)
        return over
