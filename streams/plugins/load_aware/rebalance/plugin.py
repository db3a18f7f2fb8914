"""LowNodeLoad as the engine sees it. Unless a profile names it, it is dormant and costs nothing."""

from collections.abc import Iterable
from typing import Any, Self

from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.placer import Placer
from streams.engine.plugin import Plugin
from streams.engine.preemption.evictor import Evictor
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Listener
from streams.model.kinds.node.objects import Node, Report
from streams.plugins.load_aware.plugin import LoadAwareScheduling
from streams.plugins.load_aware.rebalance import copies
from streams.plugins.load_aware.rebalance.args import NAME
from streams.plugins.load_aware.rebalance.facts import facts_of
from streams.plugins.load_aware.rebalance.gauges import gauges_of
from streams.plugins.load_aware.rebalance.rebalancer import Rebalancer

_NOTES = "rebalance/"


class LowNodeLoad(Plugin, Listener, Evictor):
    name = NAME
    watches = (Node.kind, Report.kind)

    _rebalancer: Rebalancer  # unless it is dormant

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._profile = next((each for each in cluster.policy.profiles if NAME in each.opted_in), None)
        self.is_dormant = self._profile is None or cluster.is_shadow
        copies.release_all(cluster)  # those of an earlier instance
        if self.is_dormant:
            self._forget_everything()

    def _forget_everything(self) -> None:
        store = self.cluster.store
        for key, note in store.notes_under(_NOTES).items():
            store.put_note(_NOTES + key, None)
            if replacement := self.cluster.pods.get(note.get("replacement", "")):
                self.cluster.edit_progress(replacement).moved_from = ""

    def meet(self, others: Iterable[Plugin]) -> None:
        if self._profile and not self.is_dormant:
            ledgers = next(each for each in others if isinstance(each, LoadAwareScheduling)).ledger_of
            args = self._profile.args[NAME]
            self._rebalancer = Rebalancer(self.cluster, args, ledgers[self._profile], set(ledgers.values()))

    def take_over_from(self, previous: Self) -> None:
        if not (self.is_dormant or previous.is_dormant):
            self._rebalancer.reported = previous._rebalancer.reported

    def on_object(self, old: Node | Report | None, new: Node | Report | None) -> None:
        if isinstance(report := new or old, Report):
            self._rebalancer.reported.setdefault(report.name, old.updated_us if isinstance(old, Report) else None)
        elif old and new is None:
            self._rebalancer.streaks.forget(old.name)

    def on_add(self, pod: PodState) -> None:
        self._rebalancer.workloads.add(pod)

    def on_remove(self, pod: PodState) -> None:
        self._rebalancer.workloads.remove(pod)

    def on_time(self) -> None:
        self._rebalancer.streaks.end_cooldowns()
        self._rebalancer.moves.forget_old()

    def before_cycle(self, placer: Placer) -> None:
        if self._rebalancer.moves.open:
            self._rebalancer.moves.review()
            self._rebalancer.moves.hand_over()

    def evict(self, placer: Placer) -> None:
        self._rebalancer.catch_up()
        if not self.cluster.is_behind:  # the sources then keep for a later cycle
            self._rebalancer.begin_moves(placer)

    def after_cycle(self) -> None:
        if not self.is_dormant:
            self._rebalancer.catch_up()

    def wake_us(self) -> int | None:
        if self.is_dormant:
            return None
        times_us = (*self._rebalancer.moves.wake_times_us(), self._rebalancer.streaks.cooldowns.next_us())
        return min((time_us for time_us in times_us if time_us is not None), default=None)

    def facts(self, pod: PodState) -> dict[str, Any]:
        return {"rebalance": found} if (found := facts_of(self._rebalancer, pod)) else {}

    def gauges(self) -> Iterable[Gauge]:
        return () if self.is_dormant else gauges_of(self._rebalancer)
