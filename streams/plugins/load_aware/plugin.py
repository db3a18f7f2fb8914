"""LoadAwareScheduling: keeps pods off nodes that are really busy, and prefers idle ones."""

from collections.abc import Collection, Iterable, Sequence

from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import waited_us
from streams.engine.placement.checks import Filter, Scorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WaitRule
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.lister import Lister, NodeLoadFacts
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Listener
from streams.model.kinds.node.objects import Node, Report
from streams.plugins.load_aware import gauges
from streams.plugins.load_aware.checks import NAME, LeastLoaded, ReportIsFresh, UnderThresholds
from streams.plugins.load_aware.ledger import Ledger

# A Decision names only the first plugin that rejects a node. Any but these may stand before this one on a busy node.
_HIDE_NO_BUSY_NODE = frozenset(
    {"NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodeResourcesFit", "ElasticQuota", "Coscheduling"}
)


class LoadAwareScheduling(Plugin, Listener, Rule, RetryHints, Lister):
    name = NAME
    reads = ("priority", "best_effort", "daemon_set", "load_hints", "spec_requests", "spec_limits")
    watches = (Node.kind, Report.kind)
    hears_suppositions = False  # a Preempting pod adds no load yet, and a victim's leaves only the filter's view

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._ledgers: list[Ledger] = []  # profiles with equal arguments share one
        self.ledger_of = {profile: self._ledger_for(profile) for profile in cluster.policy.profiles}
        self._refreshed: set[NodeState] = set()
        for ledger in self._ledgers:
            for node in self.nodes:
                ledger.refresh(node, ())  # the pods are introduced next

    def _ledger_for(self, profile: Profile) -> Ledger:
        args = profile.args[self.name]
        for ledger in self._ledgers:
            if ledger.args == args:
                return ledger
        self._ledgers.append(Ledger(self.cluster, args))
        return self._ledgers[-1]

    def _refresh(self, node: NodeState, ledgers: Iterable[Ledger]) -> None:
        self._refreshed.add(node)
        for ledger in ledgers:
            ledger.refresh(node, node.pods.values())

    def on_object(self, old: Node | Report | None, new: Node | Report | None) -> None:
        changed = new or old
        assert changed is not None
        if node := self.nodes.known(changed.name):
            self._refresh(node, self._ledgers)
        else:
            for ledger in self._ledgers:
                ledger.forget(changed.name)
        if new is None:
            series = [{"node": changed.name}]
            if isinstance(old, Report):
                series = [
                    {"__name__": name, **series[0]} for name in (gauges.USAGE, gauges.ESTIMATED_USAGE, gauges.AGE)
                ]
            self.cluster.send_cleanup(changed.kind, "", changed.name, series)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        for ledger in self._ledgers:
            ledger.count(pod, node, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        for ledger in self._ledgers:
            ledger.count(pod, node, -1)

    def on_supposed(self, pod: PodState, node: NodeState, sign: int) -> None:
        for ledger in self._ledgers:
            ledger.suppose(pod, node, sign)

    def on_time(self) -> None:
        for ledger in self._ledgers:
            for name in ledger.expiries.take_due(self.cluster.now_us):
                self._refresh(self.nodes.by_name[name], [ledger])

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        if pod.object.shape.daemon_set:
            return ()
        ledger = self.ledger_of[pod.own_profile]
        estimate = ledger.estimate(pod)
        under_thresholds = UnderThresholds(ledger, estimate)
        if ledger.args.filter_expired_node_metrics and not ledger.args.enable_schedule_when_node_metrics_expired:
            return (ReportIsFresh(ledger, estimate), under_thresholds)
        return (under_thresholds,)

    def scorer(self, pod: PodState) -> Scorer:
        ledger = self.ledger_of[pod.own_profile]
        return LeastLoaded(ledger, ledger.estimate(pod))

    def last_resort(self, pod: PodState) -> Scorer | None:
        after_us = self.ledger_of[pod.own_profile].args.ignore_thresholds_after_us
        return None if after_us is None or waited_us(self.cluster, pod) < after_us else self.scorer(pod)

    def wait_rules(self, profile: Profile) -> Iterable[WaitRule]:
        after_us = self.ledger_of[profile].args.ignore_thresholds_after_us
        return () if after_us is None else (WaitRule(after_us, lambda _: True),)

    def take_news(self, changes: Changes) -> None:
        # A busy node that had room was no place to preempt. Once it lacks room too, it is.
        if changes.crowded and not all(
            _HIDE_NO_BUSY_NODE.issuperset(each.plugins) for each in self.cluster.queue.cohorts
        ):
            changes.reranked.update(node for node in changes.crowded if node.name in self._ledgers[0].loads)

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        refreshed, self._refreshed = self._refreshed, set()
        return refreshed | changes.freed | changes.updated

    def wake_us(self) -> int | None:
        times = (ledger.expiries.next_us() for ledger in self._ledgers)
        return min((time_us for time_us in times if time_us is not None), default=None)

    def load_of(self, node: NodeState) -> NodeLoadFacts:
        ledger, amounts = self._ledgers[0], {}
        if load := ledger.loads.get(node.name):
            reported, extras, _ = load.whole
            for resource, extra in zip(ledger.resources, extras, strict=True):
                amounts[resource] = reported.get(resource, 0), reported.get(resource, 0) + extra
        return NodeLoadFacts(ledger.expired.item(node.slot), amounts)

    def gauges(self) -> Iterable[Gauge]:
        return gauges.load_gauges(self.cluster, self._ledgers[0])
