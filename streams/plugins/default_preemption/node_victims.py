"""The victims on one node, found by a trial."""

from collections import Counter
from collections.abc import Callable, Sequence

from streams.engine.cluster.trial import Trial
from streams.engine.groups.victims import Item, Loss, harm, list_items, lone_item
from streams.engine.indexes.victim_table import importance
from streams.engine.placement.outcomes import Plan
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import NodeState, PodState
from streams.plugins.default_preemption.estimate import PRIORITY_OFFSET
from streams.plugins.default_preemption.promises import Promises

Cost = tuple[float | str, ...]  # as in `estimate.costs`, then the node's name


class NodeVictims:
    def __init__(
        self, search: VictimSearch, may_take: Callable[[PodState], bool], promises: Promises | None, *, sees_gangs: bool
    ) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._may_take = may_take
        self._promises = promises
        self._sees_gangs = sees_gangs

    def on(self, node: NodeState) -> tuple[Cost, Plan] | None:
        items = self._items(node)
        over_budget = self._over_budget(items)
        lost = self._lost(node, sorted(items, key=lambda item: over_budget.isdisjoint(item.pods)))
        if not lost:
            return None
        victims = sorted((pod for item in lost for pod in item.pods), key=importance)
        priority_sum = sum(pod.priority + PRIORITY_OFFSET for pod in victims)
        violations, top = len(over_budget.intersection(victims)), victims[0]
        cost = (violations, top.priority, *harm(lost), priority_sum, len(victims), -importance(top)[1], node.name)
        return cost, Plan(node, victims)

    def _items(self, node: NodeState) -> list[Item]:
        """The most important first."""
        if self._sees_gangs:
            items = list_items(self._cluster, node.pods.values(), self._may_take, importance)
        else:
            items = [lone_item(pod) for pod in node.pods.values() if self._may_take(pod)]
        items.sort(key=lambda item: (-item.top.priority, -item.loss, importance(item.top)))
        return self._promises.keep(reversed(items), node)[::-1] if self._promises else items

    def _over_budget(self, items: Sequence[Item]) -> set[PodState]:
        budgets, over, spent = self._cluster.budgets, set[PodState](), Counter(self._search.spent)
        for pod in (pod for item in items for pod in item.pods) if budgets.objects else ():
            keys = budgets.spent_by(pod)
            spent.update(keys)
            if any(spent[key] > budgets.allowed(key) for key in keys):
                over.add(pod)
        return over

    def _lost(self, node: NodeState, items: Sequence[Item]) -> list[Item]:
        """Takes all away, and puts them back in order. Returns those with which the pod no longer passes."""
        search = self._search
        has_gangs = any(item.loss is Loss.WHOLE_GANG for item in items)
        everywhere = has_gangs and search.placer.looks_beyond_nodes(search.pod)
        moved = dict.fromkeys(
            pod for item in items for pod in item.pods if pod.node and (everywhere or pod.node is node)
        )
        lost, doomed = [], set[PodState]()
        with Trial(self._cluster) as trial:
            for pod in moved:
                trial.suppose_gone(pod)
            if not search.passes(node):
                return []
            for item in items:
                if item.pod in doomed:
                    continue
                pods = [pod for pod in item.pods if pod in moved]
                for pod in pods:
                    trial.put_back(pod)
                if not search.passes(node):
                    lost.append(item)
                    doomed.update(item.surplus)
                    for pod in (*pods, *(pod for pod in item.surplus if pod.node)):
                        trial.suppose_gone(pod)
        return [*(item for item in lost if item.pod not in doomed), *(item for item in items if item.pod in doomed)]
