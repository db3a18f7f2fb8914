"""Whether idle room may be lent to a pod beyond its quota's runtime, and on which nodes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.groups.lookup import group_of
from streams.engine.groups.protocols import count_shapes, needed_members
from streams.engine.placement.checks import Filter, Refusal, TemporaryFilter
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota import admission
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.quota import Quota

_RIVAL_WAITS = "node(s) were awaited by a pod within another quota's runtime"


def admits_together(books: Books, pods: Collection[PodState], terms_for: Callable[[Amounts], admission.Terms]) -> bool:
    """Whether each quota, and each ancestor, admits the sum of its pods among these."""
    asked: Counter[tuple[Quota, str, bool]] = Counter()
    tests: dict[tuple[Quota, str, bool], admission.Allowance] = {}
    for pod, count in count_shapes(list(pods)):
        shape = pod.object.shape
        account = books.account(shape)
        if account.fault:
            return False
        for test in admission.allowances_of(account.quota, shape, terms_for(shape.requests)):
            key = (test.quota, test.resource, test.pinned)
            tests[key] = test
            asked[key] += count * test.request
    return all(test.used + asked[key] <= test.limit for key, test in tests.items())


class Rivals:
    """The waiting pods that their own quota admits. Room that one of them waits for is not idle."""

    def __init__(self, placer: Placer, books: Books, terms: admission.Terms) -> None:
        self._cluster = placer.cluster
        self._awaited: dict[str, dict[Quota, Mask]] = {}  # by a resource that they request, and by their quota
        self._books = books
        self._terms = terms
        self._is_group_admitted: dict[str, bool] = {}
        for pod in self._waiting():
            quota, nodes = books.account(pod.object.shape).quota, placer.attainable(pod)
            for resource in pod.object.shape.requests:
                by_quota = self._awaited.setdefault(resource, {})
                by_quota[quota] = by_quota[quota] | nodes if quota in by_quota else nodes

    def _waiting(self) -> Iterator[PodState]:
        """One pod stands for its cohort, unless its affinity lets their labels matter."""
        for decision, cohorts in self._cluster.queue.cohorts.items():
            for cohort in cohorts.values() if decision.status in ("Unschedulable", "Preempting") else ():
                if not self._is_admitted(cohort.sample):
                    continue
                if cohort.sample.object.shape.pod_affinity:
                    yield from (line.head for line in cohort.lines.values())
                else:
                    yield cohort.first

    def _is_admitted(self, pod: PodState) -> bool:
        if self._books.account(pod.object.shape).quota.built_in:
            return False
        group = group_of(self._cluster, pod)
        if group is None or not group.fewest_needed:
            return self._admits([pod], group.pending if group else [pod])
        if group.name not in self._is_group_admitted:
            self._is_group_admitted[group.name] = self._admits(needed_members(group), group.pending)
        return self._is_group_admitted[group.name]

    def _admits(self, pods: Collection[PodState], own_nominees: Sequence[PodState]) -> bool:
        with self._cluster.nominees.lifted(own_nominees):
            return admits_together(self._books, pods, lambda _: self._terms)

    def nodes_against(self, quota: Quota, resources: Collection[str]) -> list[Mask]:
        by_quota = (self._awaited.get(resource, {}) for resource in resources)
        return [nodes for each in by_quota for other, nodes in each.items() if other is not quota]


class Loan:
    """The rules of one spare turn. They concern only the resources in which a pod fails a test of runtime."""

    def __init__(self, books: Books, terms: admission.Terms, rivals: Rivals) -> None:
        self._books = books
        self._terms = terms
        self._rivals = rivals

    def refusal(self, leaf: Quota, shape: Shape) -> Refusal | None:
        for resource in self._borrowed(leaf, shape):
            if any(quota.sums["nominated"][resource] for quota in leaf.lineage()):
                # That pod would lose its admission, and take the room back.
                return admission.quota_refusal(f"a Preempting pod is about to use its {resource}", resolvable=True)
            if not self._leaves_kept_room(leaf, resource, shape.requests[resource]):
                return admission.quota_refusal(f"the idle {resource} is a min that is not lent", resolvable=True)
        return None

    def filters(self, pod: PodState) -> Sequence[Filter]:
        leaf = self._books.account(pod.object.shape).quota
        awaited = self._rivals.nodes_against(leaf, self._borrowed(leaf, pod.object.shape))
        return (TemporaryFilter(admission.NAME, _RIVAL_WAITS, np.logical_or.reduce(awaited)),) if awaited else ()

    def _borrowed(self, leaf: Quota, shape: Shape) -> list[str]:
        return sorted({test.resource for test in admission.allowances_of(leaf, shape, self._terms) if test.is_short})

    def _leaves_kept_room(self, leaf: Quota, resource: str, amount: int) -> bool:
        tree, counted_in = self._books.tree, leaf.counted_in.get(resource, ())
        if tree.all_lend:
            return True

        def used(quota: Quota) -> int:
            return quota.used[resource] + quota.sums["nominated"][resource] + amount * (quota in counted_in)

        def kept_by_children(parent: Quota) -> int:
            return sum(kept(child) for child in parent.children if resource in child.spec.max)

        def kept(quota: Quota) -> int:
            return max(quota.floor.get(resource, 0) - used(quota), kept_by_children(quota))

        if any(used(quota) + kept_by_children(quota) > quota.spec.max[resource] for quota in counted_in[1:]):
            return False
        kept_at_root, total = kept_by_children(tree.root), tree.root.runtime.get(resource, 0)
        return not kept_at_root or sum(map(used, tree.root.children)) + kept_at_root <= total
