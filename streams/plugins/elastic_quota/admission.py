"""The tests that a pod must pass in its quota before any node is examined."""

from collections.abc import Iterator
from typing import NamedTuple

from streams.engine.placement.checks import Refusal
from streams.model.base.quantity import format_amount
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota.quota import Quota

NAME = "ElasticQuota"


class Allowance(NamedTuple):
    """One test, for one resource."""

    quota: Quota
    resource: str
    limit: int
    used: int  # Preempting pods included
    request: int
    pinned: bool = False  # the test of pods that are not preemptible

    @property
    def copies(self) -> int:
        return max(0, self.limit - self.used) // self.request

    @property
    def is_short(self) -> bool:
        return self.used + self.request > self.limit


def allowances(leaf: Quota, shape: Shape, *, check_parents: bool, without_leaving: bool = False) -> Iterator[Allowance]:
    """In the order in which they are tested."""
    yield from _within_runtime(leaf, shape, without_leaving)
    if not shape.preemptible:
        for resource, request in shape.requests.items():
            if resource in leaf.spec.min:
                used = leaf.sums["pinned_used"][resource] + leaf.sums["pinned_nominated"][resource]
                yield Allowance(leaf, resource, leaf.spec.min[resource], used, request, pinned=True)
    if check_parents:
        for ancestor in leaf.lineage():
            if ancestor is not leaf:
                yield from _within_runtime(ancestor, shape, without_leaving)


def _within_runtime(quota: Quota, shape: Shape, without_leaving: bool) -> Iterator[Allowance]:
    for resource, request in shape.requests.items():
        if resource in quota.runtime:
            used = (quota.staying(resource) if without_leaving else quota.used[resource]) + quota.sums["nominated"][
                resource
            ]
            yield Allowance(quota, resource, quota.runtime[resource], used, request)


def is_within_runtime(leaf: Quota, shape: Shape) -> bool:
    """The first test alone, quickly."""
    runtime, used, nominated = leaf.runtime, leaf.used, leaf.sums["nominated"]
    for resource, request in shape.requests.items():
        if resource in runtime and used[resource] + nominated[resource] + request > runtime[resource]:
            return False
    return True


def refusal(leaf: Quota, shape: Shape, *, check_parents: bool) -> Refusal | None:
    short = [test for test in allowances(leaf, shape, check_parents=check_parents) if test.is_short]
    if not short:
        return None
    too_large = [test for test in short if test.quota is leaf and test.request > _most_ever(test)]
    first = (too_large or short)[0]
    failed = [test for test in short if test.quota is first.quota and test.pinned == first.pinned]
    details = "; ".join(_describe(test) for test in sorted(failed, key=lambda test: test.resource))
    heading = "Insufficient non-preemptible quotas" if first.pinned else "Insufficient quotas"
    return quota_refusal(f"{heading} in {first.quota.name}: {details}", resolvable=not too_large)


def quota_refusal(message: str, *, resolvable: bool = False) -> Refusal:
    return Refusal(NAME, message, resolvable, "WaitingForQuota")


def _most_ever(test: Allowance) -> int:
    return test.limit if test.pinned else test.quota.spec.max[test.resource]


def _describe(test: Allowance) -> str:
    limit, used, request = (format_amount(test.resource, amount) for amount in (test.limit, test.used, test.request))
    return f"{test.resource} has {'min' if test.pinned else 'runtime'} {limit}, used {used}, request {request}"
