"""The engine: a function from one cluster's batches to its records and rows. It never raises for what is in them."""

import traceback
from collections.abc import Iterable, Sequence
from typing import Any, Self

from streams.engine.assembly import Assembly, describe
from streams.engine.base.stages import Stages, run_to_end
from streams.engine.base.step import Gauge, Row, Step, Tally
from streams.engine.cluster.binders import note_binder_status
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.evictions import answer_eviction
from streams.engine.cluster.rechecks import RECHECKS_NOTE
from streams.engine.cluster.saved import Clock, Saved, read_rows
from streams.engine.explain.gauges import engine_gauges
from streams.engine.explain.summary import describe_subject
from streams.engine.explain.why import describe_pod
from streams.engine.placement.decisions import note_waiting
from streams.engine.placement.explaining import Explaining
from streams.engine.plugin import Plugin
from streams.engine.state.policy import PolicyReader
from streams.engine.state.roles import Listener
from streams.model import events
from streams.model.base.times import SECOND_US
from streams.model.events import Batch, Event, PolicyChange

_EVENTS_PER_STAGE = 8


class Engine:
    """A fault that is not one pod's or one object's sets the cluster aside: it has no plugins, and places nothing."""

    def __init__(
        self,
        cluster: str,
        plugin_types: Sequence[type[Plugin]],
        read_policy: PolicyReader,
        *,
        explain: bool | str = False,
        keeps_choices: bool = False,
        saved: Saved | None = None,
    ) -> None:
        """Plugins are asked in the order given.

        `explain` adds every node's scores to the Decisions of all pods, or of the one with this key. `keeps_choices`
        leaves the best nodes' scores with each placed pod.
        """
        saved = saved or Saved(Clock(is_from_files=True))
        self._parts = Assembly(cluster, plugin_types, read_policy, Explaining(explain, keeps_choices), saved)
        self.unreported_fault = ""  # one that was met outside a step, until a SetAside brings it into one
        self._may_be_mended = False  # it was set aside by an earlier engine, which may have been of another release
        self._resume(saved)

    @classmethod
    def restore(
        cls,
        cluster: str,
        plugin_types: Sequence[type[Plugin]],
        read_policy: PolicyReader,
        rows: Iterable[Row],
        *,
        explain: bool | str = False,
        keeps_choices: bool = False,
    ) -> Self:
        """An engine that goes on exactly as the one that wrote these rows would. They may come in any order."""
        return cls(
            cluster, plugin_types, read_policy, explain=explain, keeps_choices=keeps_choices, saved=read_rows(rows)
        )

    @property
    def cluster(self) -> Cluster:
        return self._parts.cluster

    @property
    def policy_change(self) -> PolicyChange | None:
        return self._parts.policy_change

    @property
    def now_us(self) -> int:
        return self.cluster.now_us

    @property
    def wake_us(self) -> int | None:
        """The earliest time at which a tick could change anything. Rechecks begin with whichever cycle comes next."""
        cluster = self.cluster
        decides = not (cluster.is_shadow or self._pause_causes())
        if decides and (cluster.clock.evictions_put_off or cluster.clock.missed_changes):
            return cluster.now_us + 1
        times = [timers.next_us() for timers in (cluster.timers, cluster.waits.timers, cluster.failed_nodes.timers)]
        times += [*self._parts.feed.wake_us(), cluster.rechecks.next_slice_us if decides else None]
        try:
            times += [plugin.wake_us() for plugin in self._parts.plugins]
        except Exception as error:
            self.unreported_fault = describe(error)
        return min((time_us for time_us in times if time_us is not None), default=None)

    def events_to_journal(self) -> list[Event]:
        """What a worker must append for this engine, since a replay of the inputs alone would not know it."""
        if self.unreported_fault:
            return [events.SetAside(self.unreported_fault)]
        return [events.BringBack()] if self._may_be_mended else []

    def step(self, batch: Batch) -> Step:
        """Applies the whole batch, then runs one cycle at its time."""
        return run_to_end(self.step_in_stages(batch))

    def step_in_stages(self, batch: Batch) -> Stages[Step]:
        """Stops after every few events and turns. Nothing else may use the engine until it has ended."""
        parts = self._parts
        # 1. Move the clock, and fire what is due.
        try:
            self._advance_to(batch)
        except Exception as error:
            self._set_aside_for(error)
        # 2. Apply every event.
        for count, event in enumerate(batch.events):
            if count % _EVENTS_PER_STAGE == 0:
                yield
            try:
                self._apply(event)
            except Exception as error:
                self._recover(event, error)
        try:
            # 3. Run one scheduling cycle, unless the cluster is paused.
            yield from self._run_cycle()
            # 4. Let the plugins send their own records.
            for plugin in parts.plugins:
                plugin.after_cycle()
        except Exception as error:
            self._set_aside_for(error)
            self._skip_cycle()
        # 5. Hand back the records, and the rows that changed.
        cluster = parts.cluster
        parts.feed.save_lists()
        step = Step(cluster.records, cluster.store.take_rows(cluster.pods), cluster.tally, cluster.warnings)
        cluster.records, cluster.tally, cluster.warnings = [], Tally(), []
        return step

    def keep_up(self) -> bool:
        """Between steps: a few milliseconds of work that would stall a later one. Returns whether there was any."""
        return self._parts.has_plugins and self.cluster.victim_table.keep_up()

    def gauges(self) -> list[Gauge]:
        """A plugin that fails here loses only its own gauges. The next step logs that."""
        gauges = engine_gauges(self.cluster, self._pause_causes(), len(self._parts.pods.gated))
        for plugin in self._parts.plugins:
            try:
                gauges += plugin.gauges()
            except Exception:
                self.cluster.warnings = [f"the gauges of {plugin.name} could not be read:\n{traceback.format_exc()}"]
        return gauges

    def why(self, key: str) -> dict[str, Any] | None:
        """The pod `namespace/name` as things stand; None if it is unknown. No later step is affected."""
        pod = self.cluster.pods.get(key)
        return describe_pod(self._parts.cycle.placer, pod) | self.troubles() if pod else None

    def why_subject(self, kind: str, name: str) -> dict[str, Any] | None:
        """Likewise, for a kind that a `Summarizer` knows."""
        answer = describe_subject(self._parts.cycle.placer, kind, name)
        return answer and answer | self.troubles()

    def troubles(self) -> dict[str, Any]:
        """For `why`, whatever is asked: the causes of a pause, and a message for each that needs attention."""
        feed = self._parts.feed
        causes = [*self._pause_causes(), *(["shadow"] if self.cluster.is_shadow else [])]
        found = {cause: note["message"] for cause, note in feed.awaited.by_cause.items()}
        found |= {"fault": self.unreported_fault} if self.unreported_fault else {}
        found |= {"stale": feed.describe_staleness()} if "stale" in causes else {}
        return {"paused": causes} | ({"troubles": found} if found else {})

    def _pause_causes(self) -> list[str]:
        causes = self._parts.feed.pause_causes()
        return causes if self._parts.has_plugins or "fault" in causes else [*causes, "fault"]

    def _resume(self, saved: Saved) -> None:
        parts = self._parts
        if "fault" in parts.feed.awaited.by_cause:
            self._may_be_mended = not saved.unreadable
        elif saved.unreadable:
            (table, key), cause = min(saved.unreadable.items())
            self.unreported_fault = f"of its rows, {len(saved.unreadable):,} cannot be read: {table} {key}: {cause}"
        else:
            try:
                parts.resume_plugins()
            except Exception as error:
                parts.has_plugins, self.unreported_fault = False, describe(error)
        parts.store.forget_changes()
        parts.store.rewrite(saved.mended)
        if not parts.has_plugins:
            parts.reload()
        cluster = parts.cluster
        # Pods that waited under format 1 were judged by fewer rules.
        is_of_format_1 = any(decision.wait_reason is None for decision in cluster.queue.cohorts)
        cluster.clock.missed_changes |= is_of_format_1 or bool(saved.mended)
        cluster.warnings.clear()

    def _advance_to(self, batch: Batch) -> None:
        parts = self._parts
        true_clock = batch.events[0] if batch.events and isinstance(batch.events[0], events.Clock) else None
        now_us, before_us = true_clock.now_us if true_clock else batch.time_us, parts.cluster.now_us
        parts.cluster.is_behind = False
        parts.cluster.advance_to(now_us, batch.time_us)
        if true_clock and now_us < before_us - events.CLOCK_TOLERANCE_US:
            self._set_clock_back(now_us)
        parts.cluster.failed_nodes.forget_old()
        parts.feed.forget_old_deletions()
        parts.pods.fire_timers()
        parts.pods.advance_waits(before_us)
        for plugin in parts.cluster.plugins.overriding(Listener.on_time):
            plugin.on_time()

    def _set_clock_back(self, now_us: int) -> None:
        parts, cluster, had_plugins = self._parts, self.cluster, self._parts.has_plugins
        ahead_seconds = (cluster.now_us - now_us) // SECOND_US
        cluster.warnings.append(f"a broker's clock was {ahead_seconds:,} s ahead; the rules go by the true time again")
        cluster.clock.now_us, cluster.clock.missed_changes = now_us, True
        parts.feed.set_clock_back()
        cluster.store.put_note(RECHECKS_NOTE, None)
        for pod in cluster.pods.values():
            if pod.progress:
                cluster.edit_progress(pod).set_clock_back(now_us)
        parts.reload()  # every timer is worked out anew
        if had_plugins:
            parts.start_plugins()

    def _apply(self, event: Event) -> None:
        parts, feed = self._parts, self._parts.feed
        match event:
            case events.Upsert():
                feed.upsert(event)
            case events.Delete():
                feed.delete(event)
            case events.BindResult():
                parts.pods.answer_bind(event)
            case events.EvictionResult():
                answer_eviction(parts.cluster, event)
            case events.BinderStatus():
                note_binder_status(parts.cluster, event)
            case events.Rejected():
                feed.reject(event)
            case events.Sync():
                feed.sync(event)
            case events.Heartbeat():
                feed.heartbeat(event)
            case events.Switch():
                feed.switch(event.paused)
            case events.AwaitPolicy():
                parts.cluster.clock.is_from_files = False
                feed.set_awaits_policy(parts.policy_change is None)
            case events.PolicyChange():
                parts.change_policy(event)
            case events.Loss():
                feed.note_loss(event)
            case events.Behind():
                parts.cluster.is_behind = True
            case events.SetAside():
                self._set_aside(event.message, event.message)
            case events.BringBack():
                feed.awaited.remove("fault")

    def _recover(self, event: Event, error: Exception) -> None:
        """A plugin failed on an event. So that it cannot do so on every restart, the object is not kept."""
        if isinstance(event, PolicyChange):
            self._set_aside_for(error)
            return
        self.cluster.warnings.append(f"an event could not be applied:\n{traceback.format_exc()}")
        self._parts.silence_plugins()
        try:
            if isinstance(event, events.Upsert):
                self._parts.feed.discard(event, f"Moorline could not apply this object: {describe(error)}")
            else:
                self._apply(event)
            self._parts.restart_plugins()
        except Exception as further:
            self._set_aside_for(further)

    def _run_cycle(self) -> Stages[None]:
        parts = self._parts
        if not (parts.has_plugins or self.unreported_fault or "fault" in parts.feed.awaited.by_cause):
            self._bring_back()
        cluster, clock = parts.cluster, parts.cluster.clock
        if cluster.is_shadow or self._pause_causes():
            self._skip_cycle()
            return
        cluster.changes.everything |= clock.missed_changes
        clock.missed_changes = False
        if clock.evictions_put_off and not cluster.is_behind:
            cluster.changes.everything, clock.evictions_put_off = True, False
        yield from parts.cycle.run()
        cluster.records = cluster.decided.close(cluster.records)

    def _skip_cycle(self) -> None:
        cluster = self.cluster
        cluster.clock.missed_changes = True
        self._parts.cycle.waker.discard_news()
        for pod in cluster.queue.take_newly_due():
            note_waiting(cluster, pod)
            if pod.last_decision and self._parts.has_plugins:
                cluster.park(pod)  # as a restore would, since no row says that it has changed

    def _set_aside_for(self, error: Exception) -> None:
        self._set_aside(describe(error), "".join(traceback.format_exception(error)))

    def _set_aside(self, message: str, details: str) -> None:
        """Its events are still applied, so that a mended release can go on without a list."""
        self._parts.reload()
        self._parts.feed.awaited.add("fault", message)
        self.unreported_fault, self._may_be_mended = "", False
        self.cluster.warnings.append(f"it is set aside, and places nothing, because of a fault in Moorline: {details}")

    def _bring_back(self) -> None:
        self._may_be_mended = False
        self._parts.store.drop_unreadable(self._parts.store.unreadable)
        self._parts.start_plugins()
        self.cluster.clock.missed_changes = True
        self.cluster.warnings.append("it is no longer set aside")
