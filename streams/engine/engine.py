"""The engine: a function from one cluster's batches to its records and rows."""

import traceback
from collections.abc import Callable, Iterable
from typing import Self

from streams.engine.announcer import note_waiting
from streams.engine.cluster import Cluster
from streams.engine.cycle import Cycle
from streams.engine.feed import Feed
from streams.engine.gauges import engine_gauges
from streams.engine.inventory import Inventory
from streams.engine.lifecycle import Lifecycle
from streams.engine.plugin import Hooks
from streams.engine.pods import PodState
from streams.engine.policy import PolicyReader
from streams.engine.step import Gauge, Row, Step, Tally
from streams.engine.store import Saved, Store, read_rows
from streams.model import events
from streams.model.events import Batch, Event, PolicyChange
from streams.model.pod import Pod

_POLICY_NOTE = "policy"


class Engine:
    def __init__(
        self, cluster: str, read_policy: PolicyReader, *, explain: bool = False, saved: Saved | None = None
    ) -> None:
        saved = saved or Saved()
        store = Store(saved)
        self._read_policy = read_policy
        self._explains: Callable[[PodState], bool] | None = (lambda _: True) if explain else None
        self.policy_change = _stored_policy(store)
        self.cluster = Cluster(cluster, read_policy(self.policy_change.config if self.policy_change else None), store)
        self._lifecycle = Lifecycle(self.cluster)
        self._inventory = Inventory(self.cluster, self._lifecycle)
        self._feed = Feed(self.cluster, self._inventory)
        self._load(saved)

    @classmethod
    def restore(cls, cluster: str, read_policy: PolicyReader, rows: Iterable[Row], *, explain: bool = False) -> Self:
        """An engine that goes on exactly as the one that wrote these rows would. They may come in any order."""
        return cls(cluster, read_policy, explain=explain, saved=read_rows(rows))

    @property
    def now_us(self) -> int:
        return self.cluster.now_us

    @property
    def wake_us(self) -> int | None:
        """The earliest time at which a tick could change anything."""
        times = [self.cluster.timers.next_us(), *self._feed.wake_us()]
        times += [plugin.wake_us() for plugin in self.cluster.plugins]
        return min((time_us for time_us in times if time_us is not None), default=None)

    def step(self, batch: Batch) -> Step:
        """Applies the whole batch, then runs one cycle at its time."""
        cluster = self.cluster
        self._advance_to(batch.time_us)
        for event in batch.events:
            try:
                self._apply(event)
            except Exception as error:
                self._recover(event, error)
        if self._feed.pause_causes():
            self._skip_cycle()
        else:
            cluster.changes.everything |= cluster.clock.missed_changes
            cluster.clock.missed_changes = False
            self._cycle.run()
        for plugin in cluster.plugins:
            plugin.after_cycle()
        self._feed.save_lists()
        step = Step(cluster.records, cluster.store.take_rows(cluster.pods), cluster.tally, cluster.warnings)
        cluster.records, cluster.tally, cluster.warnings = [], Tally(), []
        return step

    def gauges(self) -> list[Gauge]:
        own = engine_gauges(self.cluster, self._feed.pause_causes(), len(self._lifecycle.gated))
        return own + [gauge for plugin in self.cluster.plugins for gauge in plugin.gauges()]

    def _load(self, saved: Saved) -> None:
        cluster = self.cluster
        for stored in saved.objects:
            if not isinstance(stored, Pod):
                self._inventory.set_object(stored.kind, stored.key, stored)
        for stored in saved.objects:
            if isinstance(stored, Pod):
                self._lifecycle.restore(stored, saved)
        self._start_plugins()
        # The engine that wrote the rows has dealt with all of this already.
        self._cycle.waker.discard_news()
        for plugin in cluster.plugins:
            plugin.after_restore()
        cluster.store.forget_changes()
        cluster.warnings.clear()

    def _start_plugins(self) -> None:
        cluster = self.cluster
        cluster.nodes.invalidate()
        cluster.plugins = [plugin(cluster) for plugin in cluster.policy.plugins]
        cluster.hooks = Hooks(cluster.plugins)
        self._cycle = Cycle(cluster, self._explains)
        for pod in cluster.pods.values():
            self._lifecycle.introduce(pod)

    def _advance_to(self, time_us: int) -> None:
        cluster, before_us = self.cluster, self.cluster.now_us
        cluster.advance_to(time_us)
        self._feed.forget_old_deletions()
        self._lifecycle.fire_timers()
        for plugin in cluster.plugins:
            plugin.on_time(before_us)

    def _apply(self, event: Event) -> None:
        match event:
            case events.Upsert():
                self._feed.upsert(event)
            case events.Delete():
                self._feed.delete(event)
            case events.BindResult():
                self._lifecycle.answer_bind(event)
            case events.EvictionResult():
                self.cluster.holds.answer(event)
            case events.Rejected():
                self._feed.reject(event)
            case events.Sync():
                self._feed.sync(event)
            case events.Heartbeat():
                self._feed.heartbeat(event)
            case events.Switch():
                self._feed.switch(event.paused)
            case events.AwaitPolicy():
                self._feed.set_awaits_policy(self.policy_change is None)
            case events.PolicyChange():
                self._change_policy(event)

    def _recover(self, event: Event, error: Exception) -> None:
        """A plugin failed on an event. So that it cannot do so on every restart, the object is not kept."""
        if isinstance(event, PolicyChange):
            raise error
        cluster = self.cluster
        cluster.warnings.append(f"an event could not be applied:\n{traceback.format_exc()}")
        cluster.hooks = Hooks(())
        if isinstance(event, events.Upsert):
            self._feed.discard(event, f"Moorline could not apply this object: {type(error).__name__}: {error}")
        else:
            self._apply(event)
        self._restart_plugins()

    def _restart_plugins(self) -> None:
        previous = self.cluster.plugins
        self._start_plugins()
        for plugin, predecessor in zip(self.cluster.plugins, previous, strict=True):
            plugin.take_over_from(predecessor)
        self.cluster.changes.everything = True

    def _change_policy(self, change: PolicyChange) -> None:
        if change == self.policy_change:
            return
        cluster = self.cluster
        cluster.policy = self._read_policy(change.config)
        for holder in list(cluster.holds.holders):
            if cluster.policy.profile_for(holder.pod.shape.scheduler_name) is None:
                cluster.holds.give_up(holder)
        self.policy_change = change
        config = None if change.config is None else change.config.decode()
        cluster.store.put_note(_POLICY_NOTE, {"config": config, "shadow": change.shadow})
        self._feed.set_awaits_policy(False)
        self._restart_plugins()

    def _skip_cycle(self) -> None:
        cluster = self.cluster
        cluster.clock.missed_changes = True
        self._cycle.waker.discard_news()
        for pod in cluster.queue.take_newly_due():
            note_waiting(cluster, pod)


def _stored_policy(store: Store) -> PolicyChange | None:
    note = store.note(_POLICY_NOTE)
    if note is None:
        return None
    return PolicyChange(None if note["config"] is None else note["config"].encode(), note["shadow"])
