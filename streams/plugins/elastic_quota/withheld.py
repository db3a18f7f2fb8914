"""How much of each quota's guarantee its waiting pods could use, and do not get.

A request above `used` does not show this. The pods may be too large for what is left, lack a member of their gang,
select no node, or be at the limit of another resource.
"""

from collections import Counter
from collections.abc import Iterator

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.groups.protocols import Group
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.tree import Tree

_LACKING_ROOM = ("Unschedulable", "Preempting")


def withheld_amounts(cluster: Cluster, tree: Tree) -> dict[tuple[str, str], int]:
    """By the names of the quota and the resource."""
    if not any(map(_asks_for_unused_guarantee, tree.attached)):
        return {}
    wanted: Counter[tuple[Quota, str]] = Counter()
    for quota, amounts, copies in _demands(cluster, tree):
        if _is_within_guarantee(quota, amounts):
            for resource in filter(quota.spec.min.get, amounts):
                wanted[quota, resource] += amounts[resource] * copies
    return {(quota.name, name): min(amount, _unused(quota, name)) for (quota, name), amount in wanted.items()}


def _unused(quota: Quota, resource: str) -> int:
    return max(0, quota.guarantee.get(resource, 0) - quota.staying(resource))


def _asks_for_unused_guarantee(quota: Quota) -> bool:
    return any(_unused(quota, name) and quota.requested[name] > quota.used[name] for name in quota.spec.min)


def _is_within_guarantee(quota: Quota, amounts: Amounts) -> bool:
    """In a resource with no `min`, it must be within `max`."""
    for resource, most in quota.spec.max.items():
        limit = quota.guarantee[resource] if quota.spec.min.get(resource) else most
        if (amount := amounts.get(resource)) and quota.staying(resource) + amount > limit:
            return False
    return True


def _demands(cluster: Cluster, tree: Tree) -> Iterator[tuple[Quota, Amounts, int]]:
    """What must be placed at once in a quota, and how many times. Only of pods that lack nothing but room."""
    groups: dict[Group, None] = {}
    for cohort in cluster.queue.all_cohorts():
        pod = cohort.sample
        if cohort.last_decision.status in _LACKING_ROOM and pod.backoff_until_us is None:
            if (group := group_of(cluster, pod)) and group.fewest_needed:
                groups[group] = None
            elif quota := _quota_of(tree, pod):
                yield quota, pod.object.shape.requests, cohort.size
    for group in groups:
        yield from ((quota, amounts, 1) for quota, amounts in _minimum_by_quota(tree, group).items())


def _minimum_by_quota(tree: Tree, group: Group) -> dict[Quota, dict[str, int]]:
    sums: dict[Quota, dict[str, int]] = {}
    missing = group.fewest_needed
    for pod, count in group.shapes:
        taken = min(count, missing)
        missing -= taken
        if quota := _quota_of(tree, pod):
            amounts = sums.setdefault(quota, {})
            for resource, amount in pod.object.shape.requests.items():
                amounts[resource] = amounts.get(resource, 0) + amount * taken
    return sums


def _quota_of(tree: Tree, pod: PodState) -> Quota | None:
    shape = pod.object.shape
    found = tree.quota_for(shape.namespace, shape.quota_name, shape.queue)
    return None if isinstance(found, str) or found.built_in else found
