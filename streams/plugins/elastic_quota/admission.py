"""The tests that a pod must pass in its quota before any node is examined."""

from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from streams.engine.placement.checks import Refusal
from streams.model.base.objects import Amounts
from streams.model.base.units import with_unit
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota.quota import Quota

NAME = "ElasticQuota"


Limit = Literal["runtime", "max", "min"]  # the last is for pods that are not preemptible


class Allowance(NamedTuple):
    """One test, for one resource."""

    quota: Quota
    resource: str
    bound_by: Limit
    limit: int
    used: int  # Preempting pods included
    request: int

    @property
    def copies(self) -> int:
        return max(0, self.limit - self.used) // self.request

    @property
    def is_short(self) -> bool:
        return self.used + self.request > self.limit

    @property
    def pinned(self) -> bool:
        return self.bound_by == "min"


class Terms(NamedTuple):
    """Which tests apply."""

    check_parents: bool
    up_to_max: Container[str] = ()  # the resources in which `max` stands in for runtime
    without_leaving: bool = False


def up_to_max(requests: Amounts) -> Terms:
    """Those of a spare turn."""
    return Terms(check_parents=True, up_to_max=requests)


def excused(leaf: Quota, shape: Shape) -> set[str]:
    """A pod that claims one promise must not be held back by a share that it was never promised."""
    return {resource for resource in shape.requests if not leaf.spec.min.get(resource)}


def allowances(leaf: Quota, requests: Amounts, terms: Terms, *, preemptible: bool) -> Iterator[Allowance]:
    """In the order in which they are tested."""
    yield from _within_share(leaf, requests, terms)
    if not preemptible:
        for resource, request in requests.items():
            if resource in leaf.spec.min:
                used = leaf.sums["pinned_used"][resource] + leaf.sums["pinned_nominated"][resource]
                yield Allowance(leaf, resource, "min", leaf.spec.min[resource], used, request)
    if terms.check_parents or leaf.checks_parents:
        for ancestor in leaf.lineage():
            if ancestor is not leaf:
                yield from _within_share(ancestor, requests, terms)


def allowances_of(leaf: Quota, shape: Shape, terms: Terms) -> Iterator[Allowance]:
    return allowances(leaf, shape.requests, terms, preemptible=shape.preemptible)


def _within_share(quota: Quota, requests: Amounts, terms: Terms) -> Iterator[Allowance]:
    for resource, request in requests.items():
        if resource in quota.runtime:
            used = quota.staying(resource) if terms.without_leaving else quota.used[resource]
            used += quota.sums["nominated"][resource]
            if resource in terms.up_to_max:
                yield Allowance(quota, resource, "max", quota.spec.max[resource], used, request)
            else:
                yield Allowance(quota, resource, "runtime", quota.runtime[resource], used, request)


def is_within_runtime(leaf: Quota, shape: Shape) -> bool:
    """The first test alone, quickly."""
    runtime, used, nominated = leaf.runtime, leaf.used, leaf.sums["nominated"]
    for resource, request in shape.requests.items():
        if resource in runtime and used[resource] + nominated[resource] + request > runtime[resource]:
            return False
    return True


def refusal(leaf: Quota, shape: Shape, terms: Terms) -> Refusal | None:
    short = [test for test in allowances_of(leaf, shape, terms) if test.is_short]
    if not short:
        return None
    too_large = [test for test in short if test.quota is leaf and test.request > _most_ever(test)]
    first = (too_large or short)[0]
    failed = [test for test in short if test.quota is first.quota and test.pinned == first.pinned]
    details = "; ".join(_describe(test) for test in sorted(failed, key=lambda test: test.resource))
    heading = "Insufficient non-preemptible quotas" if first.pinned else "Insufficient quotas"
    return quota_refusal(
        f"{heading} in {first.quota.name}: {details}",
        resolvable=not too_large,
        soft=not too_large and not leaf.built_in,
    )


def refusal_of_devices(short: Sequence[Allowance]) -> Refusal:
    """It is unresolvable, since nobody is evicted for a device."""
    details = "; ".join(_describe(test) for test in short if test.quota is short[0].quota)
    return quota_refusal(f"Insufficient quotas in {short[0].quota.name}: {details}")


def refusal_beside_debts(leaf: Quota, amounts: Amounts, debts: Sequence[Amounts]) -> Refusal | None:
    for resource, amount in sorted(amounts.items()):
        owed, most, used = (
            sum(debt.get(resource, 0) for debt in debts),
            leaf.spec.max.get(resource),
            leaf.used[resource],
        )
        if owed and most is not None and used + owed + amount > most:
            shown = (with_unit(resource, each) for each in (most, used, owed, amount))
            details = "has max {}, used {}, owed to started gangs {}, minResources {}".format(*shown)
            return quota_refusal(f"Insufficient quotas in {leaf.name}: {resource} {details}", resolvable=True)
    return None


def quota_refusal(message: str, *, resolvable: bool = False, soft: bool = False) -> Refusal:
    return Refusal(NAME, message, resolvable, "WaitingForQuota", soft)


def _most_ever(test: Allowance) -> int:
    return test.limit if test.pinned else test.quota.spec.max[test.resource]


def _describe(test: Allowance) -> str:
    limit, used, request = (with_unit(test.resource, amount) for amount in (test.limit, test.used, test.request))
    return f"{test.resource} has {test.bound_by} {limit}, used {used}, request {request}"
