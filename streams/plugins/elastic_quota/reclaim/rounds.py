"""Whom a pod may take in each round of its search. Amounts are read as if the leaving pods were gone."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property, partial
from itertools import takewhile

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.plugins.elastic_quota import admission
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.quota import Quota


class Round(IntEnum):
    OVER_RUNTIME = auto()  # from quotas that use more than their runtime, down to their guarantee
    OVER_GUARANTEE = auto()  # from any quota, down to its guarantee
    MOSTLY_BORROWED = auto()  # after a wait: also a pod of which more than half lies beyond the guarantee
    OVERDUE = auto()  # from quotas that have been over their runtime for too long, even below their guarantee
    OWN_QUOTA = auto()  # pods of lower priority

    @cached_property
    def claims_promise(self) -> bool:
        return self <= Round.MOSTLY_BORROWED

    @cached_property
    def needs_overuse(self) -> bool:
        return self in (Round.OVER_RUNTIME, Round.OVERDUE)


def is_excused(cluster: Cluster, pod: PodState) -> bool:
    """Whether an earlier plan, its own or its group's, has excused it as `admission.excused` describes."""
    return bool(pod.nomination and pod.nomination.excused) or pod in cluster.excused


@dataclass
class Claimant:
    """The pod that needs room."""

    pod: PodState
    quota: Quota
    args: Args
    overdue: Collection[str]
    waited_us: int
    excused: bool = False

    def in_round(self, search_round: Round) -> "Claimant":
        """With `monitorAllQuotas` nobody is excused, since the round for overdue quotas would take the room back."""
        return replace(self, excused=search_round.claims_promise and not self.args.monitor_all_quotas)

    def shortfalls(self) -> list[admission.Allowance]:
        """The admission tests that it fails."""
        tests = admission.allowances_of(self.quota, self.pod.object.shape, self._terms)
        return [test for test in tests if test.is_short]

    @cached_property
    def _terms(self) -> admission.Terms:
        lifted = admission.excused(self.quota, self.pod.object.shape) if self.excused else ()
        return admission.Terms(self.args.enable_check_parent_quota, lifted, without_leaving=True)

    @cached_property
    def promised(self) -> dict[str, bool]:
        """For each resource that it requests and its quota has a min in: whether it stays within the guarantee."""
        quota = self.quota
        return {
            resource: quota.staying(resource) + quota.sums["nominated"][resource] + amount <= quota.guarantee[resource]
            for resource, amount in self.pod.object.shape.requests.items()
            if quota.spec.min.get(resource)
        }

    @property
    def has_a_promise(self) -> bool:
        return any(self.promised.values())

    @cached_property
    def rounds_across_quotas(self) -> list[Round]:
        if self.quota.built_in or not self.args.enable_runtime_quota:
            return []
        rounds = []
        if self.has_a_promise and self.in_round(Round.OVER_RUNTIME)._passes_own_tests():
            rounds += [Round.OVER_RUNTIME, Round.OVER_GUARANTEE]
            rounds += [Round.MOSTLY_BORROWED] if self.waited_us >= self.args.delay_evict_time_us else []
        return [*rounds, Round.OVERDUE] if self.overdue and self._passes_own_tests() else rounds

    def _passes_own_tests(self) -> bool:
        return all(test.quota is not self.quota for test in self.shortfalls())

    def reclaimable(self, search_round: Round) -> list[str]:
        """The resources that a victim might be taken for, in any scope."""
        if search_round == Round.OVERDUE:
            return list(self.pod.object.shape.requests)
        return [resource for resource, within in self.promised.items() if within]

    def resources_for(self, search_round: Round, short: Collection[str]) -> list[str]:
        """Those that a victim may be taken for, given what the pod is short of. None of them if it has no claim."""
        if search_round == Round.OVERDUE:
            return list(short)
        claimed = [resource for resource in short if resource in self.promised]
        return claimed if all(self.promised[resource] for resource in claimed) else []

    def respected(self, claimed: Collection[str], short: Collection[str]) -> set[str]:
        """The resources in which it has no promise, and must leave other quotas theirs.

        Promises are ranked by resource, devices first. Otherwise two of them could evict each other for ever.
        """
        first_claimed = min(map(_rank, claimed))
        unpromised = {name for name in short if name not in self.promised and _rank(name) < first_claimed}
        failed = replace(self, excused=False).shortfalls() if self.excused else ()
        return unpromised | {test.resource for test in failed if not test.pinned and test.resource not in self.promised}

    def may_take(self, search_round: Round, resources: Collection[str], other: Quota, requests: Amounts) -> bool:
        """For the rounds across quotas."""
        return any(0 < requests.get(name, 0) <= self.most_takeable(search_round, other, name) for name in resources)

    def leaves_guarantees(self, resources: Collection[str], other: Quota, requests: Amounts) -> bool:
        most_of = partial(self.most_takeable, Round.OVER_GUARANTEE, other)
        return all(requests[name] <= most_of(name) for name in resources if requests.get(name))

    def most_takeable(self, search_round: Round, other: Quota, resource: str) -> float:
        """The largest request that a victim in the other quota may have."""
        if other.built_in or other is self.quota or not other.is_reclaimable:
            return 0
        if search_round == Round.OVERDUE and other.name not in self.overdue:
            return 0
        most = float("inf")
        for quota in other.lineage():
            if quota in self._lineage:
                break
            if resource not in quota.runtime:
                continue
            if search_round.needs_overuse and quota.staying(resource) <= quota.runtime[resource]:
                return 0
            if search_round.claims_promise:
                borrowed = quota.staying(resource) - quota.guarantee[resource]
                most = min(most, 2 * borrowed - 1 if search_round == Round.MOSTLY_BORROWED else borrowed)
        return most

    def excess(self, other: Quota, resource: str) -> float:
        """Once this much is taken from the other quota, some quota of its chain is no longer over its runtime."""
        chain = takewhile(lambda quota: quota not in self._lineage, other.lineage())
        excesses = (quota.staying(resource) - quota.runtime[resource] for quota in chain if resource in quota.runtime)
        return min(excesses, default=float("inf"))

    @cached_property
    def _lineage(self) -> set[Quota]:
        return set(self.quota.lineage())


def _rank(resource: str) -> tuple[bool, str]:
    return "/" not in resource, resource
