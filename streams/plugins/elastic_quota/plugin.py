"""ElasticQuota: teams share the cluster through a tree of quotas, and borrow what the others leave idle."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from typing import Any, Self

from streams.engine.base.columns import Mask
from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.queue_sort import QueueSort, Ranking
from streams.engine.explain.summary import Summarizer, Summary
from streams.engine.groups.lookup import group_of, waited_us
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.placement.outcomes import Plan
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemptor import Excess, Obstacle, Preemptor
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.retry.hints import RetryHints, WaitRule, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import CRITICAL_PRIORITY, NodeState, PodState
from streams.engine.state.lister import Lister, QuotaItem
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Listener
from streams.model.base.objects import Object
from streams.model.kinds.admin.objects import PodDisruptionBudget
from streams.model.kinds.dra.objects import ResourceClaim
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.quota.objects import ROOT_QUOTA, ElasticQuota, Queue
from streams.plugins.elastic_quota.gauges import quota_gauges
from streams.plugins.elastic_quota.limits import QuotaLimits
from streams.plugins.elastic_quota.listing import list_quotas
from streams.plugins.elastic_quota.overdue import Overdue
from streams.plugins.elastic_quota.queues import as_quotas, queues_in_force
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.reclaim.nodes import NodeRanking
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round
from streams.plugins.elastic_quota.reclaim.search import Reclaim
from streams.plugins.elastic_quota.reclaim.words import NOT_PREEMPTIBLE, Obstacles
from streams.plugins.elastic_quota.reports import Reporter, quota_facts
from streams.plugins.elastic_quota.summary import summarize

_QUOTA_KINDS = (ElasticQuota.kind, Queue.kind)
_CHANGING_VICTIMS = frozenset({"Eviction", PodDisruptionBudget.kind, PodGroup.kind})


def _moves_devices(changes: Changes) -> bool:
    """A pod that arrives can help too: its claim then costs its other users nothing."""
    return ResourceClaim.kind in changes.kinds or any(it.shape.resource_claims for it in changes.arrived + changes.left)


class ElasticQuotas(QuotaLimits, Listener, QueueSort, Preemptor, RetryHints, Lister, Summarizer):
    watches = (*_QUOTA_KINDS, Node.kind, ResourceClaim.kind)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._reporter = Reporter(cluster)
        self._overdue = Overdue(cluster, self._args.delay_evict_time_us)
        self._eased: set[Quota] = set()  # by the latest news

    def take_over_from(self, previous: Self) -> None:
        self._reporter = previous._reporter
        self._books.fairness.drop_other_use()
        old, new = previous._args.fair_share, self._args.fair_share
        past_use = previous._books.fairness.past_use
        if past_use and old and new and old != new and old.resource == new.resource:
            past_use.bring_rows_up_to_date()
            self._books.restart_fairness()

    def after_restore(self) -> None:
        self._books.refresh()
        self._reporter.assume_reported(self._books.tree)
        self._books.runtimes.changed.clear()

    def on_object(self, old: Object | None, new: Object | None) -> None:
        books = self._books
        match old, new:
            case (Node() | None, Node() | None):
                books.on_node(old, new)
            case (ResourceClaim() as claim, _) | (_, ResourceClaim() as claim):
                books.devices.recount(claim.key)
            case (Queue() | None, Queue() | None):
                books.tree_is_stale = True
                if new and queues_in_force([new], taken_names=()):
                    self._reporter.seen.setdefault(new.name, *as_quotas([new], node_resources=(), parents=()))
                # Pods that wait for nodes must hear that their queue has closed, or an autoscaler would add some.
                self.cluster.changes.everything |= new is not None and new.state not in ("", old and old.state)
            case (ElasticQuota() | None, ElasticQuota() | None):
                for changed in (old, new):
                    if changed and changed.name != ROOT_QUOTA:
                        books.tree_is_stale = True
                        for spec in (books.tree.default.spec, books.tree.system.spec, changed):
                            self._reporter.seen[spec.name] = spec

    def on_time(self) -> None:
        if changed := self._books.fairness.advance():
            self._books.runtimes.note_standings(changed)

    def ranking(self) -> Ranking | None:
        books = self._books
        books.refresh()
        if not (self._is_on and (ranks := books.fairness.ranks())):
            return None
        return lambda pod: ranks.get(books.account(pod.object.shape).quota, ranks[books.tree.default])

    def on_add(self, pod: PodState) -> None:
        if not pod.object.finished:
            self._books.count_pod(pod.object.shape, 1)

    def on_remove(self, pod: PodState) -> None:
        if not pod.object.finished:
            self._books.count_pod(pod.object.shape, -1)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        self._books.count_placed(pod, node, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        self._books.count_placed(pod, node, -1)

    def on_nomination(self, pod: PodState, sign: int) -> None:
        shape = pod.object.shape
        self._books.add(self._books.account(shape), "nominated", shape.requests, sign)
        if shape.resource_claims:
            self._books.devices.count(shape, "nominated", sign)

    def before_cycle(self, placer: Placer) -> None:
        self._books.refresh()
        if self._overdue.check(self._books.tree.attached if self._args.monitor_all_quotas else ()):
            self.cluster.changes.everything = True

    def wait_rules(self, profile: Profile) -> Iterable[WaitRule]:
        yield WaitRule(self._args.delay_evict_time_us, self._may_take_mostly_borrowed)
        if self._args.lend_idle_after_us is not None:
            yield WaitRule(self._args.lend_idle_after_us)  # the cycle finds those with a spare turn

    def _may_take_mostly_borrowed(self, pod: PodState) -> bool:
        """The wait may be a whole group's, of which another member has the claim."""
        group = group_of(self.cluster, pod)
        pods = [member for member, _ in group.shapes] if group else [pod]
        return any(self._may_search(each) and self._claimant(each).has_a_promise for each in pods)

    def is_tenant(self, pod: PodState) -> bool:
        return self._is_on and not self._books.account(pod.object.shape).quota.built_in

    def tenant_of(self, pod: PodState) -> str:
        return f"quota {self._books.account(pod.object.shape).quota.name}" if self.is_tenant(pod) else ""

    def takes_any_priority(self, pod: PodState) -> bool:
        return self._may_reclaim(self._books.account(pod.object.shape).quota)

    def protects(self, pod: PodState) -> Callable[[Shape], bool] | None:
        """Priority alone never moves capacity between quotas."""
        if not self._is_on:
            return None
        if self._books.account(pod.object.shape).quota.built_in:
            return lambda shape: not shape.preemptible
        return lambda shape: not (shape.preemptible and self._books.quota_of(shape).built_in)

    def why_protected(self, victim: PodState) -> str:
        return "priority alone takes no pod of a quota" if victim.object.shape.preemptible else NOT_PREEMPTIBLE

    def excesses(self, pod: PodState) -> Callable[[Shape], Excess | None] | None:
        books = self._books
        if not (self._is_on and self._args.enable_runtime_quota and books.tree.attached):
            return None
        if pod.priority >= CRITICAL_PRIORITY or books.account(pod.object.shape).quota is not books.tree.default:
            return None
        books.refresh()

        @cache
        def excess_of(quota: Quota) -> Excess | None:
            amounts = {
                name: quota.staying(name) - quota.guarantee[name] for name, least in quota.spec.min.items() if least
            }
            return Excess(quota.name, amounts) if amounts else None

        return lambda shape: excess_of(books.quota_of(shape))

    def preempts_for_tenant(self, pod: PodState) -> bool:
        if not self._may_search(pod):
            return False
        quota = self._books.account(pod.object.shape).quota
        return bool(self.cluster.leaving) or self._may_reclaim(quota) or self._books.has_pod_below(quota, pod.priority)

    def preempts_for(self, pod: PodState, for_group: bool | None) -> bool:
        if not self._may_search(pod):
            return False
        return bool(self.cluster.leaving or self._rounds(self._claimant(pod), by_priority=for_group is not False))

    def _may_search(self, pod: PodState) -> bool:
        account = self._books.account(pod.object.shape)
        if account.quota is self._books.tree.default and self._args.disable_default_quota_preemption:
            return False
        return (
            not account.fault and self.name in pod.own_profile.pre_filters and self.name in pod.own_profile.post_filters
        )

    def _may_reclaim(self, quota: Quota) -> bool:
        return bool(self._overdue.names) or any(quota.staying(name) < least for name, least in quota.guarantee.items())

    def _claimant(self, pod: PodState) -> Claimant:
        self._books.refresh()
        quota = self._books.account(pod.object.shape).quota
        return Claimant(pod, quota, self._args, self._overdue.names, waited_us(self.cluster, pod))

    def _rounds(self, claimant: Claimant, *, by_priority: bool) -> list[Round]:
        within_quota = by_priority and self._books.has_pod_below(claimant.quota, claimant.pod.priority)
        return claimant.rounds_across_quotas + ([Round.OWN_QUOTA] if within_quota else [])

    def find_victims(self, search: VictimSearch) -> Plan | None:
        claimant = self._claimant(search.pod)
        return Reclaim(search, claimant, self._books, self._rounds(claimant, by_priority=search.by_priority)).run()

    def obstacles(self, search: VictimSearch, for_group: bool | None) -> Iterator[Obstacle]:
        pod = search.pod
        if not (self._books.tree.has_objects and self.name in pod.own_profile.pre_filters):
            return
        if self.name not in pod.own_profile.post_filters:
            yield Obstacle("it is disabled at postFilter")
        elif fault := self._books.account(pod.object.shape).fault:
            yield Obstacle(fault)
        elif not self._may_search(pod):
            yield Obstacle("the pod is in the default quota, and disableDefaultQuotaPreemption is set")
        else:
            obstacles = Obstacles(search, self._claimant(pod), self._books)
            yield from obstacles.across_quotas()
            yield from obstacles.in_own_quota()

    def might_take(self, search: VictimSearch, matrix: VictimMatrix) -> Mask:
        claimant = self._claimant(search.pod)
        ranking = NodeRanking(search, matrix, claimant, self._books, Counter())
        gone = matrix.leaving().copy()
        for search_round in self._rounds(claimant, by_priority=True):
            gone |= ranking.takeable(search_round)
        return gone

    def could_now_preempt(self, pod: PodState, changes: Changes) -> bool:
        quota = self._books.account(pod.object.shape).quota
        if not _CHANGING_VICTIMS.isdisjoint(changes.kinds) or not self._eased.isdisjoint(quota.lineage()):
            return True
        # A pod that comes, goes or merely asks can move a runtime, or take a quota over its guarantee.
        return bool(changes.arrived or changes.freed or changes.shares) and self._may_reclaim(quota)

    def take_news(self, changes: Changes) -> WakeTest | None:
        books = self._books
        books.refresh()
        self._rivals = None
        moved = books.runtimes.take_moves()
        if self.cluster.queue.all_are_due:
            return None
        changes.shares |= any(moved.values())
        changes.guarantees |= self._goes_beyond_promise(changes, moved)
        if shrunk := {quota for (quota, _), rise in moved.items() if rise < 0}:
            changes.woken += self._nominees_under(shrunk)
        eased = self._eased = {quota for (quota, _), rise in moved.items() if rise > 0}
        for shape in {pod.shape for pod in changes.left}:
            eased.update(quota for quota in books.quota_of(shape).lineage() if quota.runtime)
        if not changes.kinds.isdisjoint(_QUOTA_KINDS):
            return lambda _: True
        if books.devices.has_limits and _moves_devices(changes):
            return lambda pod: self._is_eased(pod, eased) or self._is_within_devices(pod)
        return (lambda pod: self._is_eased(pod, eased)) if eased else None

    def _nominees_under(self, shrunk: set[Quota]) -> list[PodState]:
        """Their victims may no longer be enough."""
        nominees = (pod for pod in self.cluster.nominees.node_of if pod.nomination and pod.nomination.exclusive)
        return [pod for pod in nominees if not shrunk.isdisjoint(self._books.quota_of(pod.object.shape).lineage())]

    def _goes_beyond_promise(self, changes: Changes, moved: Collection[tuple[Quota, str]]) -> bool:
        """Whether priority may take more of some quota than before."""
        if not changes.kinds.isdisjoint(_QUOTA_KINDS):
            return True
        if not self._books.tree.attached:
            return False
        grown = {self._books.quota_of(shape) for shape in {pod.shape for pod in changes.arrived}}
        if changes.arrived or changes.freed:
            # With promises in several resources, it also matters which of them the nodes are short of.
            grown.update(quota for quota in self._books.tree.attached if len(quota.spec.min) > 1)
        # A guarantee that is scaled down shrinks further with each member of a preempting gang's trial.
        return any(
            least and quota.staying(name) > (quota.guarantee[name] if quota.guarantee[name] == least else 0)
            for quota in grown.union(quota for quota, _ in moved)
            for name, least in quota.spec.min.items()
        )

    def _is_eased(self, pod: PodState, eased: set[Quota]) -> bool:
        if eased.isdisjoint(self._books.account(pod.object.shape).quota.lineage()):
            return False
        if pod.nomination or self.admit(pod) is None:  # outside its turn, its own nomination counts against it
            return True
        decision = pod.last_decision
        was_over_max = decision and decision.wait_reason == "WaitingForQuota" and not decision.finds_idle_room
        return bool(was_over_max or pod.object.membership) and self.within_hard_limits([pod])

    def _is_within_devices(self, pod: PodState) -> bool:
        shape = pod.object.shape
        quota = self._books.account(shape).quota
        was_refused = pod.last_decision is not None and pod.last_decision.wait_reason == "WaitingForQuota"
        return was_refused and bool(shape.resource_claims) and not self._books.devices.shortfalls(quota, shape)

    def after_cycle(self) -> None:
        books = self._books
        books.refresh()
        books.fairness.meter(books.runtimes.changed)
        self._reporter.report(books.tree, books.runtimes.changed)
        books.runtimes.changed.clear()

    def list_quotas(self) -> Iterator[QuotaItem]:
        return list_quotas(self._books.tree)

    def wake_us(self) -> int | None:
        past_use = self._books.fairness.past_use
        return min(filter(None, (self._overdue.wake_us(), past_use.wake_us() if past_use else None)), default=None)

    def facts(self, pod: PodState) -> dict[str, Any]:
        shape = pod.object.shape
        found = self._books.tree.quota_for(shape.namespace, shape.quota_name, shape.queue)
        if isinstance(found, str):
            return {"quota": {"name": shape.quota_name or shape.queue or None, "problem": found}}
        return {"quota": quota_facts(found)} if self._books.tree.has_objects or found.runtime else {}

    def names_of(self, kind: str) -> Collection[str]:
        return self._books.tree.quotas if kind == "quota" else ()

    def summarize(self, name: str) -> Summary:
        return summarize(self.cluster, self._books, self._books.tree.quotas[name])

    def gauges(self) -> Iterable[Gauge]:
        return quota_gauges(self.cluster, self._books.tree)
