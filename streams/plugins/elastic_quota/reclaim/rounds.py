"""Whom a pod may take in each round of its search. Amounts are read as if the leaving pods were gone."""

from collections.abc import Collection
from enum import IntEnum
from functools import cached_property
from itertools import takewhile

from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.plugins.elastic_quota import admission
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.quota import Quota


class Round(IntEnum):
    OVER_RUNTIME = 1  # from quotas that use more than their runtime, down to their guarantee
    OVER_GUARANTEE = 2  # from any quota, down to its guarantee
    OVERDUE = 3  # from quotas that have been over their runtime for too long, even below their guarantee
    OWN_QUOTA = 4  # pods of lower priority


class Claimant:
    """The pod that needs room."""

    def __init__(self, pod: PodState, quota: Quota, args: Args, overdue: Collection[str]) -> None:
        self.pod = pod
        self.quota = quota
        self._args = args
        self._overdue = overdue

    def shortfalls(self) -> list[admission.Allowance]:
        """The admission tests that it fails."""
        check_parents = self._args.enable_check_parent_quota
        tests = admission.allowances(
            self.quota, self.pod.object.shape, check_parents=check_parents, without_leaving=True
        )
        return [test for test in tests if test.is_short]

    @cached_property
    def promised(self) -> dict[str, bool]:
        """For each resource that it requests and its quota has a min in: whether it stays within the guarantee."""
        quota = self.quota
        return {
            resource: quota.staying(resource) + quota.sums["nominated"][resource] + amount <= quota.guarantee[resource]
            for resource, amount in self.pod.object.shape.requests.items()
            if quota.spec.min.get(resource)
        }

    @cached_property
    def rounds_across_quotas(self) -> list[Round]:
        if self.quota.built_in or not self._args.enable_runtime_quota:
            return []
        rounds = [Round.OVER_RUNTIME, Round.OVER_GUARANTEE] if any(self.promised.values()) else []
        rounds += [Round.OVERDUE] if self._overdue else []
        return rounds if rounds and all(test.quota is not self.quota for test in self.shortfalls()) else []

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

    def may_take(self, search_round: Round, resources: Collection[str], other: Quota, requests: Amounts) -> bool:
        """For the rounds across quotas."""
        return any(0 < requests.get(name, 0) <= self.most_takeable(search_round, other, name) for name in resources)

    def most_takeable(self, search_round: Round, other: Quota, resource: str) -> float:
        """The largest request that a victim in the other quota may have."""
        if other.built_in or other is self.quota or (search_round == Round.OVERDUE and other.name not in self._overdue):
            return 0
        most = float("inf")
        for quota in other.lineage():
            if quota in self._lineage:
                break
            if resource not in quota.runtime:
                continue
            if search_round != Round.OVER_GUARANTEE and quota.staying(resource) <= quota.runtime[resource]:
                return 0
            if search_round != Round.OVERDUE:
                most = min(most, quota.staying(resource) - quota.guarantee[resource])
        return most

    def excess(self, other: Quota, resource: str) -> float:
        """Once this much is taken from the other quota, some quota of its chain is no longer over its runtime."""
        chain = takewhile(lambda quota: quota not in self._lineage, other.lineage())
        excesses = (quota.staying(resource) - quota.runtime[resource] for quota in chain if resource in quota.runtime)
        return min(excesses, default=float("inf"))

    @cached_property
    def _lineage(self) -> set[Quota]:
        return set(self.quota.lineage())
