"""The cheapest set of victims in one scope, found by walking its pods from each place in their list."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.trial import Trial
from streams.engine.groups.victims import Item, harm, list_items
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts

# Of the victims that are not terminating: the top priority, their `harm`, their number, and the sum of priorities.
Cost = tuple[float, ...]
NO_COST: Cost = (float("-inf"), 0, 0, 0, 0, 0)

_Taken = list[tuple[Item, list[PodState]]]  # each item with the pods that it added


@dataclass(slots=True)
class Effort:
    """Walking from each place is quadratic. A search that has used up its steps settles for the best plan so far."""

    steps_left: int = 20_000


def _cost_of(taken: _Taken) -> Cost:
    living = [(item, pods) for item, pods in taken if not item.pod.object.terminating]
    priorities = [pod.priority for _, pods in living for pod in pods]
    if not priorities:
        return NO_COST
    return max(priorities), *harm(item for item, _ in living), len(priorities), sum(priorities)


def items_in_order(cluster: Cluster, pods: Iterable[PodState], may_take: Callable[[PodState], bool]) -> list[Item]:
    """Terminating pods first; then low priority first, the least loss first, and the reverse of queue order."""
    items = list_items(cluster, pods, may_take, lambda pod: pod.order)
    items.sort(
        key=lambda item: (item.pod.object.terminating, -item.top.priority, -item.loss, item.top.order), reverse=True
    )
    return items


class Walker:
    def __init__(
        self,
        cluster: Cluster,
        is_met: Callable[[], bool],
        may_take: Callable[[Sequence[PodState], Amounts], bool],
        spent: Counter[str],
        effort: Effort,
    ) -> None:
        self._cluster = cluster
        self._is_met = is_met
        self._may_take = may_take
        self._effort = effort
        self._spent = spent

    def best(self, items: Sequence[Item], least: Cost) -> tuple[Cost, list[PodState]] | None:
        """No plan costs less than `least`, so one that costs that ends the search."""
        items = [item for item in items if self._takeable(item, self._spent)]  # taking others only makes that harder
        best: tuple[Cost, list[PodState]] | None = None
        for start, first in enumerate(items):
            if self._effort.steps_left <= 0:
                break
            if best and (best[0] <= least or (first.top.priority > best[0][0] and not first.pod.object.terminating)):
                break
            taken = self._walk(items, start)
            if taken and (best is None or _cost_of(taken) < best[0]):
                best = _cost_of(taken), [pod for _, pods in taken for pod in pods]
        return best

    def _takeable(self, item: Item, spent: Counter[str]) -> list[PodState]:
        """The pods that taking the item adds; none if it may not be taken."""
        pods = [pod for pod in (*item.pods, *item.surplus) if pod.node]
        requests: Counter[str] = Counter()
        for pod in pods:
            requests.update(pod.object.shape.requests)
        if not pods or not self._may_take(pods, requests):
            return []
        budgets = self._cluster.budgets
        if budgets.objects:
            needed = Counter(key for pod in pods for key in budgets.spent_by(pod))
            if any(spent[key] + count > budgets.allowed(key) for key, count in needed.items()):
                return []
        return pods

    def _walk(self, items: Sequence[Item], start: int) -> _Taken | None:
        spent, taken = self._spent.copy(), []
        with Trial(self._cluster) as trial:
            for place in range(start, len(items)):
                self._effort.steps_left -= 1
                if pods := self._takeable(items[place], spent):
                    taken.append((items[place], pods))
                    for pod in pods:
                        spent.update(self._cluster.budgets.spent_by(pod))
                        trial.suppose_gone(pod)
                    if self._is_met():
                        return self._needed(taken, trial)
        return None

    def _needed(self, taken: _Taken, trial: Trial) -> _Taken:
        """What is left after giving back, last first, each item that the goal can do without. The last one met it."""
        kept, doomed = [taken[-1]], set(taken[-1][0].surplus)
        for item, pods in reversed(taken[:-1]):
            if item.pod not in doomed:
                for pod in pods:
                    trial.put_back(pod)
                if self._is_met():
                    continue
                for pod in pods:
                    trial.suppose_gone(pod)
            kept.append((item, pods))
            doomed.update(item.surplus)
        return kept[::-1]
