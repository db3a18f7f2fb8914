"""A search in words: by what right it takes a victim, and what keeps it from finding any."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial

from streams.engine.groups.census import census
from streams.engine.groups.lookup import gang_named, group_of
from streams.engine.groups.protocols import needed_members
from streams.engine.preemption.preemptor import Obstacle
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import CRITICAL_PRIORITY, PodState
from streams.model.base.objects import Amounts
from streams.model.base.times import format_time
from streams.model.base.units import with_unit
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round

NOT_PREEMPTIBLE = "it is labelled quota.scheduling.koordinator.sh/preemptible=false"


def grounds(books: Books, claimant: Claimant, search_round: Round, claimed: Collection[str], victim: PodState) -> str:
    """It follows the name of the pod that the victim makes room for."""
    own, other = claimant.quota, books.quota_of(victim.object.shape)
    if search_round == Round.OWN_QUOTA:
        return f"its priority, {claimant.pod.priority}, is above this pod's {victim.priority} in their quota {own.name}"
    if search_round == Round.OVERDUE:
        return f"quota {own.name} needs room, and quota {other.name} has been over its runtime for delayEvictTime"
    resources = [name for name in claimed if other.used.get(name, 0) > other.guarantee.get(name, 0)] or claimed
    return (
        f"quota {own.name} takes back its guarantee of {_listed(own.guarantee, resources)} from quota {other.name}, "
        f"which uses {_listed(other.used, resources)} and is guaranteed {_listed(other.guarantee, resources)}"
    )


def _listed(amounts: Amounts, resources: Collection[str]) -> str:
    return " and ".join(f"{with_unit(name, amounts.get(name, 0))} {name}" for name in sorted(resources))


class Obstacles:
    def __init__(self, search: VictimSearch, claimant: Claimant, books: Books) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._claimant = claimant
        self._books = books

    def across_quotas(self) -> Iterator[Obstacle]:
        claimant, quota = self._claimant, self._claimant.quota
        if not claimant.args.enable_runtime_quota:
            yield Obstacle("enableRuntimeQuota is false, so nothing is reclaimed from other quotas")
            return
        if not claimant.promised:
            yield Obstacle(f"quota {quota.name} has no min in what the pod requests, so it has no claim on others")
            return
        wanted = self._wanted_use()
        beyond = [name for name in wanted if wanted[name] > quota.guarantee[name]]
        if beyond:
            yield Obstacle(
                f"quota {quota.name} would use {_listed(wanted, beyond)}, "
                f"and can reclaim only up to its guarantee of {_listed(quota.guarantee, beyond)}"
            )
        if claimed := sorted(wanted.keys() - beyond):
            yield from self._borrowers(claimed)

    def in_own_quota(self) -> Iterator[Obstacle]:
        pod, quota = self._claimant.pod, self._claimant.quota
        if not self._books.has_pod_below(quota, pod.priority):
            yield Obstacle(f"no pod of quota {quota.name} on a node has a priority below {pod.priority}")
        elif not self._search.by_priority:
            yield Obstacle("a gang takes lower pods of its own quota only with Coscheduling's enablePreemption")
        else:
            lower = self._books.pods_under(quota, below_priority=pod.priority)
            yield from census(self._search, filter(self._is_in_the_way, lower), _by_label, heeds_budgets=True)

    def _wanted_use(self) -> Amounts:
        """Of each promised resource, with the pod or with all the members that its gang needs."""
        pod, quota = self._claimant.pod, self._claimant.quota
        group = group_of(self._cluster, pod)
        members = needed_members(group) if group and not group.need().is_met() else [pod]
        requests: Counter[str] = Counter()
        for member in members:
            if self._books.quota_of(member.object.shape) is quota:
                requests.update(member.object.shape.requests)
        promised = self._claimant.promised
        return {name: quota.staying(name) + quota.sums["nominated"][name] + requests[name] for name in promised}

    def _borrowers(self, claimed: list[str]) -> Iterator[Obstacle]:
        own, names = self._claimant.quota, " or ".join(claimed)
        if not self._claimant.rounds_across_quotas:
            yield Obstacle(f"the pod does not fit quota {own.name} itself, and other quotas' pods cannot change that")
            return
        leaves = (quota for quota in self._books.tree.attached if quota is not own and not quota.children)
        if not (borrowers := [quota for quota in leaves if any(_borrows(quota, name) for name in claimed)]):
            yield Obstacle(f"no other quota uses more {names} than it is guaranteed")
            return
        pods = (pod for quota in borrowers for pod in self._books.pods_under(quota, below_priority=None))
        useful = (pod for pod in pods if any(map(pod.object.shape.requests.get, claimed)) and self._is_in_the_way(pod))
        found = census(self._search, useful, partial(self._why_not_reclaimed, claimed), heeds_budgets=True)
        yield from found or [Obstacle(f"the quotas that borrow {names} have none of it on a node that suits the pod")]

    def _is_in_the_way(self, pod: PodState) -> bool:
        """Where only a quota refuses the claimant, its victims may be anywhere."""
        if self._search.resolvable_nodes is None:
            return True
        return bool(pod.node and pod.node.object and self._search.open_nodes[pod.node.slot])

    def _why_not_reclaimed(self, claimed: list[str], victim: PodState) -> str:
        claimant, other = self._claimant, self._books.quota_of(victim.object.shape)
        if label := _by_label(victim):
            return label
        if victim.priority >= CRITICAL_PRIORITY:
            return "it has a critical priority"
        if not other.is_reclaimable:
            return f"Queue {other.name} has reclaimable: false"
        member = victim.object.membership
        gang = gang_named(self._cluster, member.gang) if member else None
        requests = gang.requests if gang and gang.is_at_minimum else victim.object.shape.requests
        if claimant.may_take(Round.OVER_GUARANTEE, claimed, other, requests):
            return ""
        what = "its gang" if gang and gang.is_at_minimum else "it"
        if not claimant.may_take(Round.MOSTLY_BORROWED, claimed, other, requests):
            return f"without {what}, quota {other.name} or a parent would be below its guarantee"
        if (left_us := claimant.args.delay_evict_time_us - claimant.waited_us) <= 0:
            return ""
        until = format_time(self._cluster.now_us + left_us)
        return f"{what} is partly within the guarantee of quota {other.name}, so delayEvictTime spares it until {until}"


def _borrows(quota: Quota, resource: str) -> bool:
    return resource not in quota.guarantee or quota.staying(resource) > quota.guarantee[resource]


def _by_label(pod: PodState) -> str:
    return "" if pod.object.shape.preemptible else NOT_PREEMPTIBLE
