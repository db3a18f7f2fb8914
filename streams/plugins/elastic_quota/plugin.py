"""ElasticQuota: teams share the cluster through a tree of quotas, and borrow what the others leave idle."""

from collections.abc import Iterable
from typing import Self

from streams.engine.changes import Changes
from streams.engine.checks import Refusal
from streams.engine.cluster import Cluster
from streams.engine.nodes import NodeState
from streams.engine.plugin import Plugin, WakeTest
from streams.engine.pods import PodState
from streams.engine.step import Gauge
from streams.model.node import Node
from streams.model.quota import ROOT_QUOTA, ElasticQuota
from streams.plugins.elastic_quota import admission
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.reports import Reporter, quota_gauges


class ElasticQuotas(Plugin):
    name = admission.NAME
    watches = (ElasticQuota.kind, Node.kind)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        profiles = cluster.policy.profiles
        first = next((profile for profile in profiles if self.name in profile.pre_filters), profiles[0])
        self._args: Args = first.args[self.name]
        self._books = Books(cluster, self._args)
        self._reporter = Reporter(cluster)

    def take_over_from(self, previous: Self) -> None:
        self._reporter = previous._reporter

    def on_object(self, old: ElasticQuota | Node | None, new: ElasticQuota | Node | None) -> None:
        books = self._books
        for changed, sign in ((old, -1), (new, 1)):
            if isinstance(changed, Node):
                books.allocatable.update({resource: sign * amount for resource, amount in changed.allocatable.items()})
                books.runtimes.total_changed = True
            elif changed and changed.name != ROOT_QUOTA:
                books.tree_is_stale = True
                for spec in (books.tree.default.spec, books.tree.system.spec, changed):
                    self._reporter.seen[spec.name] = spec

    def on_add(self, pod: PodState) -> None:
        if not pod.pod.finished:
            self._books.count_pod(pod.pod.shape, 1)

    def on_remove(self, pod: PodState) -> None:
        if not pod.pod.finished:
            self._books.count_pod(pod.pod.shape, -1)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        shape = pod.pod.shape
        self._books.add(self._books.account(shape), "used", shape.requests, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        shape = pod.pod.shape
        self._books.add(self._books.account(shape), "used", shape.requests, -1)

    def admit(self, pod: PodState) -> Refusal | None:
        if self.name not in pod.rules.pre_filters:
            return None
        shape, check_parents = pod.pod.shape, self._args.enable_check_parent_quota
        account = self._books.account(shape)
        if account.fault:
            return Refusal(self.name, account.fault)
        if not account.quota.built_in:
            self._books.refresh()
        if shape.preemptible and not check_parents and admission.is_within_runtime(account.quota, shape):
            return None
        return admission.refusal(account.quota, shape, check_parents=check_parents)

    def admits_copies(self, pod: PodState) -> int | None:
        if self.name not in pod.rules.pre_filters:
            return None
        account = self._books.account(pod.pod.shape)
        if account.fault:
            return 0
        tests = admission.allowances(account.quota, pod.pod.shape, check_parents=self._args.enable_check_parent_quota)
        return min((test.copies for test in tests), default=None)

    def take_news(self, changes: Changes) -> WakeTest | None:
        books = self._books
        books.refresh()
        before, books.runtimes.runtime_before = books.runtimes.runtime_before, {}
        if ElasticQuota.kind in changes.kinds:
            return lambda _: True
        eased = {quota for (quota, resource), runtime in before.items() if quota.runtime[resource] > runtime}
        for shape in {pod.shape for pod in changes.left}:
            eased.update(quota for quota in books.quota_of(shape).lineage() if quota.runtime)
        return (lambda pod: self._is_eased(pod, eased)) if eased else None

    def _is_eased(self, pod: PodState, eased: set[Quota]) -> bool:
        return not eased.isdisjoint(self._books.account(pod.pod.shape).quota.lineage()) and self.admit(pod) is None

    def after_cycle(self) -> None:
        books = self._books
        books.refresh()
        self._reporter.report(books.tree, books.runtimes.changed)
        books.runtimes.changed.clear()

    def gauges(self) -> Iterable[Gauge]:
        return quota_gauges(self._books.tree)
