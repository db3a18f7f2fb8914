"""The engine: a function from one cluster's batches to its records and rows."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from streams.engine.apply.feed import Feed
from streams.engine.apply.objects import Objects
from streams.engine.apply.pods import Pods
from streams.engine.base.stages import Stages, run_to_end
from streams.engine.base.step import Gauge, Row, Step, Tally
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.evictions import answer_eviction
from streams.engine.cluster.nominations import give_up_nomination
from streams.engine.cluster.store import Saved, Store, read_rows
from streams.engine.cycle import Cycle
from streams.engine.explain.gauges import engine_gauges
from streams.engine.explain.shadow import judge
from streams.engine.explain.why import describe_pod
from streams.engine.placement.decisions import note_waiting
from streams.engine.plugin import Plugin
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.policy import PolicyReader
from streams.engine.state.roles import Listener, Plugins
from streams.model import events
from streams.model.events import Batch, Event, PolicyChange
from streams.model.kinds.pod.objects import Pod

_POLICY_NOTE = "policy"
_EVENTS_PER_STAGE = 8


class Engine:
    def __init__(
        self,
        cluster: str,
        plugin_types: Sequence[type[Plugin]],
        read_policy: PolicyReader,
        *,
        explain: bool | str = False,
        saved: Saved | None = None,
    ) -> None:
        """Plugins are asked in the order given.

        `explain` adds every node's scores to the Decisions of all pods, or of the one with this key.
        """
        saved = saved or Saved()
        store = Store(saved)
        self._plugin_types = plugin_types
        self._read_policy = read_policy
        self._explains: Callable[[PodState], bool] | None = (
            (lambda pod: explain in (True, pod.key)) if explain else None
        )
        self.policy_change = _stored_policy(store)
        self.cluster = Cluster(cluster, read_policy(self.policy_change.config if self.policy_change else None), store)
        self._pods = Pods(self.cluster)
        self._objects = Objects(self.cluster, self._pods)
        self._feed = Feed(self.cluster, self._objects)
        self._load(saved)

    @classmethod
    def restore(
        cls,
        cluster: str,
        plugin_types: Sequence[type[Plugin]],
        read_policy: PolicyReader,
        rows: Iterable[Row],
        *,
        explain: bool | str = False,
    ) -> Self:
        """An engine that goes on exactly as the one that wrote these rows would. They may come in any order."""
        return cls(cluster, plugin_types, read_policy, explain=explain, saved=read_rows(rows))

    @property
    def now_us(self) -> int:
        return self.cluster.now_us

    @property
    def wake_us(self) -> int | None:
        """The earliest time at which a tick could change anything."""
        cluster = self.cluster
        times = [timers.next_us() for timers in (cluster.timers, cluster.waits.timers, cluster.failed_nodes.timers)]
        times += self._feed.wake_us()
        times += [plugin.wake_us() for plugin in self._plugins]
        return min((time_us for time_us in times if time_us is not None), default=None)

    def step(self, batch: Batch) -> Step:
        """Applies the whole batch, then runs one cycle at its time."""
        return run_to_end(self.step_in_stages(batch))

    def step_in_stages(self, batch: Batch) -> Stages[Step]:
        """Stops after every few events and turns. Nothing else may use the engine until it has ended."""
        cluster = self.cluster
        # 1. Move the clock, and fire what is due.
        self._advance_to(batch.time_us)
        # 2. Apply every event.
        for count, event in enumerate(batch.events):
            if count % _EVENTS_PER_STAGE == 0:
                yield
            try:
                self._apply(event)
            except Exception as error:
                self._recover(event, error)
        # 3. Run one scheduling cycle, unless the cluster is paused.
        if cluster.is_shadow or self._feed.pause_causes():
            self._skip_cycle()
        else:
            cluster.changes.everything |= cluster.clock.missed_changes
            cluster.clock.missed_changes = False
            yield from self._cycle.run()
            cluster.records = cluster.decided.close(cluster.records)
        # 4. Let the plugins send their own records.
        for plugin in self._plugins:
            plugin.after_cycle()
        # 5. Hand back the records, and the rows that changed.
        self._feed.save_lists()
        step = Step(cluster.records, cluster.store.take_rows(cluster.pods), cluster.tally, cluster.warnings)
        cluster.records, cluster.tally, cluster.warnings = [], Tally(), []
        return step

    def gauges(self) -> list[Gauge]:
        own = engine_gauges(self.cluster, self._feed.pause_causes(), len(self._pods.gated))
        return own + [gauge for plugin in self._plugins for gauge in plugin.gauges()]

    def why(self, key: str) -> dict[str, Any] | None:
        """The pod `namespace/name` as things stand; None if it is unknown. No later step is affected."""
        pod = self.cluster.pods.get(key)
        causes = [*self._feed.pause_causes(), *(["shadow"] if self.cluster.is_shadow else [])]
        return describe_pod(self._cycle.placer, pod, causes) if pod else None

    def _judge(self, pod: PodState, node: NodeState, was_unbound: bool) -> None:
        began_us, created_us = self.cluster.store.note(_POLICY_NOTE)["shadowSinceUs"], pod.object.created_us
        is_new = was_unbound or (created_us is not None and created_us > began_us)
        if is_new and "list" not in self._feed.pause_causes():
            self.cluster.send(judge(self._cycle.placer, pod, node))

    def _load(self, saved: Saved) -> None:
        cluster = self.cluster
        for stored in saved.objects:
            if not isinstance(stored, Pod):
                self._objects.set_object(stored.kind, stored.key, stored)
        for stored in saved.objects:
            if isinstance(stored, Pod):
                self._pods.restore(stored, saved)
        self._start_plugins()
        # The engine that wrote the rows has dealt with all of this already.
        self._cycle.waker.discard_news()
        for plugin in self._plugins:
            plugin.after_restore()
        # Pods that waited under format 1 were judged by fewer rules.
        cluster.clock.missed_changes |= any(decision.wait_reason is None for decision in cluster.queue.cohorts)
        cluster.store.forget_changes()
        cluster.warnings.clear()

    def _start_plugins(self) -> None:
        cluster = self.cluster
        cluster.is_shadow = self.policy_change is not None and self.policy_change.shadow
        cluster.nodes.invalidate()
        self._plugins = [plugin_type(cluster) for plugin_type in self._plugin_types]
        cluster.plugins = Plugins(self._plugins)
        self._cycle = Cycle(cluster, self._explains)
        self._pods.on_binding = self._judge if cluster.is_shadow else None
        for pod in cluster.pods.values():
            self._pods.introduce(pod)

    def _advance_to(self, time_us: int) -> None:
        cluster = self.cluster
        before_us = cluster.now_us
        cluster.advance_to(time_us)
        cluster.failed_nodes.forget_old()
        self._feed.forget_old_deletions()
        self._pods.fire_timers()
        self._pods.advance_waits(before_us)
        for plugin in cluster.plugins.overriding(Listener.on_time):
            plugin.on_time()

    def _apply(self, event: Event) -> None:
        match event:
            case events.Upsert():
                self._feed.upsert(event)
            case events.Delete():
                self._feed.delete(event)
            case events.BindResult():
                self._pods.answer_bind(event)
            case events.EvictionResult():
                answer_eviction(self.cluster, event)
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
        cluster.plugins, self._pods.on_binding = Plugins(), None
        if isinstance(event, events.Upsert):
            self._feed.discard(event, f"Moorline could not apply this object: {type(error).__name__}: {error}")
        else:
            self._apply(event)
        self._restart_plugins()

    def _restart_plugins(self) -> None:
        previous = self._plugins
        self._start_plugins()
        for plugin, predecessor in zip(self._plugins, previous, strict=True):
            plugin.take_over_from(predecessor)
        self.cluster.changes.everything = True

    def _change_policy(self, change: PolicyChange) -> None:
        if change == self.policy_change:
            return
        cluster = self.cluster
        cluster.policy = self._read_policy(change.config)
        for nominee in list(cluster.nominees.node_of):
            if change.shadow or cluster.policy.profile_for(nominee.object.shape.scheduler_name) is None:
                give_up_nomination(cluster, nominee)
        began_us = cluster.store.note(_POLICY_NOTE)["shadowSinceUs"] if cluster.is_shadow else cluster.now_us
        self.policy_change = change
        config = None if change.config is None else change.config.decode()
        note = {"config": config, "shadow": change.shadow}
        cluster.store.put_note(_POLICY_NOTE, note | {"shadowSinceUs": began_us} if change.shadow else note)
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
