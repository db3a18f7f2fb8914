"""The cheapest set of victims in one scope, found by walking its pods from each place in their list."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.trial import Trial
from streams.engine.groups.lookup import gang_named
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts

# Of the victims that are not terminating: the top priority, their number, and the sum of their priorities.
Cost = tuple[float, float, float]
NO_COST: Cost = (float("-inf"), 0, 0)


class Item(NamedTuple):
    """A place in the list: one pod, or a pod that stands for its whole gang."""

    pod: PodState
    whole_gang: Sequence[PodState] = ()


@dataclass(slots=True)
class Effort:
    """Walking from each place is quadratic. A search that has used up its steps settles for the best plan so far."""

    steps_left: int = 20_000


def cost_of(victims: Iterable[PodState]) -> Cost:
    priorities = [pod.priority for pod in victims if not pod.object.terminating]
    return (max(priorities), len(priorities), sum(priorities)) if priorities else NO_COST


def spent_by_leaving(cluster: Cluster) -> Counter[str]:
    """By budget: the disruptions that its status cannot show yet."""
    leaving = cluster.leaving if cluster.budgets.objects else ()
    return Counter(key for pod in leaving if not pod.object.terminating for key in cluster.budgets.spent_by(pod))


def list_items(cluster: Cluster, pods: Iterable[PodState]) -> list[Item]:
    """Terminating pods first, then the reverse of queue order. A gang gives its spare members, then all or nothing."""
    items: list[Item] = []
    spare: dict[str, int] = {}
    staying: dict[str, list[PodState]] = {}
    for pod in sorted(pods, key=lambda pod: (pod.object.terminating, pod.order), reverse=True):
        name = pod.object.membership.gang if pod.object.membership and not pod.object.terminating else ""
        if name and name not in spare:
            gang = gang_named(cluster, name)
            staying[name] = [member for member in gang.members if member.node and not member.is_leaving] if gang else []
            spare[name] = len(staying[name]) - gang.minimum if gang and gang.minimum else len(cluster.pods)
        if not name or spare[name] > 0:
            items.append(Item(pod))
        elif staying[name]:
            items.append(Item(pod, staying[name]))
            staying[name] = []
        if name:
            spare[name] -= 1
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
            if best and (best[0] <= least or (first.pod.priority > best[0][0] and not first.pod.object.terminating)):
                break
            victims = self._walk(items, start)
            if victims and (best is None or cost_of(victims) < best[0]):
                best = cost_of(victims), victims
        return best

    def _takeable(self, item: Item, spent: Counter[str]) -> list[PodState]:
        """The pods that taking the item adds; none if it may not be taken."""
        pods = [pod for pod in item.whole_gang if pod.node] if item.whole_gang else [item.pod]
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

    def _walk(self, items: Sequence[Item], start: int) -> list[PodState] | None:
        spent, taken = self._spent.copy(), []
        with Trial(self._cluster) as trial:
            for place in range(start, len(items)):
                self._effort.steps_left -= 1
                if pods := self._takeable(items[place], spent):
                    taken.append((items[place], [(pod, pod.node) for pod in pods if pod.node]))
                    for pod in pods:
                        spent.update(self._cluster.budgets.spent_by(pod))
                        trial.suppose_gone(pod)
                    if self._is_met():
                        return self._needed(taken, trial)
        return None

    def _needed(self, taken: list[tuple[Item, list[tuple[PodState, NodeState]]]], trial: Trial) -> list[PodState]:
        """Returns, last first, each item that the goal can do without. The last was the one that met it."""
        kept, whole = [taken[-1]], set(taken[-1][0].whole_gang)
        for item, moves in reversed(taken[:-1]):
            if item.pod not in whole:
                mark = trial.mark
                for pod, node in moves:
                    trial.suppose_on(pod, node)
                if self._is_met():
                    continue
                trial.undo_to(mark)
            kept.append((item, moves))
            whole.update(item.whole_gang)
        return [pod for _, moves in reversed(kept) for pod, _ in moves]
