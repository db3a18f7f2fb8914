"""The half of the plugin that admits pods: within runtime in a turn, and within `max` in a spare one."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Refusal
from streams.engine.placement.lender import Lender, SpareFilters
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota import admission
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.lending import Loan, Rivals, admits_together
from streams.plugins.elastic_quota.reclaim.rounds import is_excused


class QuotaLimits(Plugin, Rule, Lender):
    name = admission.NAME

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        profiles = cluster.policy.profiles
        first = next((profile for profile in profiles if self.name in profile.pre_filters), profiles[0])
        self._args: Args = first.args[self.name]
        self._is_on = self.name in first.pre_filters
        self._books = Books(cluster, self._args)
        self._terms = admission.Terms(self._args.enable_check_parent_quota)
        self._is_lifted = False  # whether `max` stands in for runtime
        self._loan: Loan | None = None  # during a spare turn
        self._rivals: Rivals | None = None  # until the next news

    def admit(self, pod: PodState) -> Refusal | None:
        if self.name not in pod.own_profile.pre_filters:
            return None
        shape = pod.object.shape
        if self._books.tree_is_stale:
            self._books.refresh()
        account = self._books.account(shape)
        if account.fault:
            return admission.quota_refusal(account.fault)
        quota = account.quota
        if not quota.built_in:
            self._books.runtimes.refresh()
        elif self.cluster.unreadable_quotas and (unreadable := self._unreadable_quota(shape)):
            return admission.quota_refusal(f"ElasticQuota {unreadable} could not be read, so its limits are unknown")
        if shape.resource_claims and (short := self._books.devices.shortfalls(quota, shape)):
            return admission.refusal_of_devices(short)
        is_plain = shape.preemptible and not (self._terms.check_parents or quota.checks_parents or self._is_lifted)
        if is_plain and admission.is_within_runtime(quota, shape):
            return None
        if self._loan and admission.refusal(quota, shape, self._terms) is None:
            return None
        refusal = admission.refusal(quota, shape, self._terms_for(pod))
        return refusal or (self._loan.refusal(quota, shape) if self._loan else None)

    def admit_pod_group(self, group: PodGroup) -> Refusal | None:
        self._books.refresh()
        if not (self._is_on and group.queue and self._books.tree.has_queues):
            return None
        found = self._books.tree.quota_for(group.namespace, "", group.queue)
        fault = found if isinstance(found, str) else found.closure
        return admission.quota_refusal(fault) if fault else None

    def _unreadable_quota(self, shape: Shape) -> str | None:
        """The one that may have governed a pod that now falls to the default quota."""
        return None if shape.quota_name else min(self.cluster.unreadable_quotas.get(shape.namespace, ()), default=None)

    def _terms_for(self, pod: PodState) -> admission.Terms:
        shape = pod.object.shape
        if self._is_lifted:
            return admission.up_to_max(shape.requests)
        if is_excused(self.cluster, pod):
            return self._terms._replace(up_to_max=admission.excused(self._books.account(shape).quota, shape))
        return self._terms

    def admits_copies(self, pod: PodState) -> int | None:
        if self.name not in pod.own_profile.pre_filters:
            return None
        account = self._books.account(pod.object.shape)
        if account.fault:
            return 0
        terms = self._terms_for(pod)
        if self._loan:  # a member within its runtime passes as in any turn
            terms = terms._replace(check_parents=self._terms.check_parents)
        return min(
            (test.copies for test in admission.allowances_of(account.quota, pod.object.shape, terms)), default=None
        )

    def admit_amounts(
        self, pod: PodState, amounts: Amounts, owed: Sequence[tuple[Sequence[PodState], Amounts]]
    ) -> Refusal | None:
        account = self._books.account(pod.object.shape)
        if account.fault or self.name not in pod.own_profile.pre_filters:
            return None
        own = [
            debt
            for members, debt in owed
            if any(self._books.quota_of(member.object.shape) is account.quota for member in members)
        ]
        return admission.refusal_beside_debts(account.quota, amounts, own)

    def within_hard_limits(self, pods: Collection[PodState]) -> bool:
        heeding = [pod for pod in pods if self.name in pod.own_profile.pre_filters]
        return admits_together(self._books, heeding, admission.up_to_max)

    @contextmanager
    def soft_limits_lifted(self) -> Iterator[None]:
        was_lifted, self._is_lifted = self._is_lifted, True
        try:
            yield
        finally:
            self._is_lifted = was_lifted

    def lends_after_us(self, pod: PodState) -> int | None:
        at_once = self._args.fair_share or self._books.account(pod.object.shape).quota.queue
        return 0 if at_once else self._args.lend_idle_after_us

    @contextmanager
    def lending(self, placer: Placer) -> Iterator[SpareFilters]:
        self._books.refresh()
        self._rivals = self._rivals or Rivals(placer, self._books, self._terms)
        self._loan = loan = Loan(self._books, self._terms, self._rivals)
        try:
            with self.soft_limits_lifted():
                yield loan.filters
        finally:
            self._loan = None
