"""For `why`: counts the pods that a search would take, by what protects them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

from streams.engine.groups.lookup import gang_named
from streams.engine.preemption.preemptor import Obstacle
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import PodState

_MOST_PODS = 2000  # the next step waits for a question
_MOST_CAUSES = 6
_NOT_ENOUGH = "it may be evicted, but that would not make enough room"


def census(
    search: VictimSearch,
    candidates: Iterable[PodState],
    why_protected: Callable[[PodState], str],
    *,
    heeds_budgets: bool = False,
    sees_gangs: bool = True,
) -> list[Obstacle]:
    """`why_protected` gives the plugin's own cause, or nothing. The commonest cause comes first."""
    cluster = search.placer.cluster

    def own_cause(pod: PodState) -> str:
        return search.why_protected(pod) or why_protected(pod)

    @cache
    def gangs_cause(name: str) -> str:
        gang = gang_named(cluster, name)
        members = gang.members if gang and gang.is_at_minimum else ()
        causes = ((member.key, own_cause(member)) for member in members)
        return next((f"gang {name} goes only whole, and {key} stays: {cause}" for key, cause in causes if cause), "")

    by_cause: defaultdict[str, list[PodState]] = defaultdict(list)
    staying = (each for each in candidates if not each.is_leaving)
    for pod in islice(staying, _MOST_PODS):
        member = pod.object.membership if sees_gangs else None
        by_cause[own_cause(pod) or (gangs_cause(member.gang) if member else "")].append(pod)
    free = by_cause.pop("", [])
    for pod, cause in zip(free, _budget_causes(search, free) if heeds_budgets else [""] * len(free), strict=True):
        by_cause[cause or _NOT_ENOUGH].append(pod)
    ranked = sorted(by_cause.items(), key=lambda item: (item[0] == _NOT_ENOUGH, -len(item[1]), item[0]))
    found = [Obstacle(cause, len(pods), min(pod.key for pod in pods)) for cause, pods in ranked[:_MOST_CAUSES]]
    return [*found, Obstacle(f"these counts are of the first {_MOST_PODS:,} pods only")] if any(staying) else found


def _budget_causes(search: VictimSearch, pods: list[PodState]) -> Iterator[str]:
    """For each pod, a budget that could not bear the loss of all those that it covers."""
    budgets = search.placer.cluster.budgets
    needed = budgets.spent_on(pods)
    left = {key: max(0, budgets.allowed(key) - search.spent[key]) for key in needed}
    for pod in pods:
        short = (key for key in budgets.spent_by(pod) if needed[key] > left[key])
        if (key := min(short, key=left.__getitem__, default=None)) is None:
            yield ""
        else:
            yield f"PodDisruptionBudget {key} allows " + (f"only {left[key]} to go" if left[key] else "no disruption")
