"""Which lone pod gets the earmark, while no gang has it.

Thousands may have waited long enough. So they are read off the queue's cohorts, only when something has happened that
could let one qualify, and only a pod whose earmark has lapsed has a note of its own.
"""

import heapq
from collections.abc import Iterator
from typing import Any

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import LastDecision, PodState
from streams.model.kinds.node.objects import Report
from streams.model.records import Decision
from streams.plugins.coscheduling.earmarks.drain_plan import DrainPlan
from streams.plugins.coscheduling.earmarks.earmark import Earmark, earmark_period_us
from streams.plugins.coscheduling.gang import NAME

_LAPSED_NOTES = "pod-wait/"
_REVIEW_NOTE = "earmark-review"
_MOST_PODS_TRIED = 32  # in one review, each of another shape
_LACKS_ROOM = "NodeResourcesFit"


def _lacks_room(decision: LastDecision | None) -> bool:
    return decision is not None and decision.status == "Unschedulable" and _LACKS_ROOM in decision.plugins


class LoneEarmarks:
    def __init__(self, cluster: Cluster, earmark: Earmark) -> None:
        self._cluster = cluster
        self._earmark = earmark
        self._lapsed: dict[str, Any] = cluster.store.notes_under(_LAPSED_NOTES)  # by pod key

    def review(self, placer: Placer) -> None:
        """At the start of a cycle, after the gangs'."""
        cluster = self._cluster
        if owner := self._owner():
            self._review_current(owner, placer)
        elif (earmark := self._earmark.current) and not earmark["gang"]:
            self._earmark.end()
        earmark, is_due = self._earmark.current, self._take_due()
        if earmark and earmark["gang"]:
            return
        below_priority = float("inf") if is_due else cluster.changes.top_priority_left
        if below_priority is None or (earmark and not is_due) or not any(map(_lacks_room, cluster.queue.cohorts)):
            return
        admitted = (pod for pod in self._candidates(below_priority) if placer.admit(pod) is None)
        for pod in heapq.nsmallest(_MOST_PODS_TRIED, admitted, key=lambda pod: pod.order):
            if earmark and list(pod.order) >= earmark["order"]:
                return
            if nodes := DrainPlan(placer, pod).nodes():
                self._earmark.give({"gang": "", "pod": pod.key}, pod, nodes)
                return

    def end_if_needless(self) -> None:
        """Its pod's turn may have placed it, or found that it no longer lacks room."""
        if (owner := self._owner()) and not self._qualifies(owner):
            self._earmark.end()

    def after_cycle(self) -> None:
        """Notes what the next review must look into."""
        cluster = self._cluster
        for key, note in list(self._lapsed.items()):
            pod = cluster.pods.get(key)
            if pod is None or pod.waiting_since_us != note["sinceUs"]:
                self._set_lapsed(key, None)
        has_ended, self._earmark.ended_in_step = self._earmark.ended_in_step, False
        if any(map(_lacks_room, cluster.queue.cohorts)) and (has_ended or any(map(self._qualifies, self._just_told()))):
            cluster.store.put_note(_REVIEW_NOTE, {})

    def wake_us(self) -> int | None:
        times = (note["dueUs"] for note in self._lapsed.values())
        return min((time_us for time_us in times if time_us > self._cluster.now_us), default=None)

    def facts(self, pod: PodState) -> dict[str, Any]:
        return self._earmark.facts() if pod is self._owner() else {}

    def _owner(self) -> PodState | None:
        earmark = self._earmark.current
        return self._cluster.pods.get(earmark["pod"]) if earmark and not earmark["gang"] else None

    def _review_current(self, pod: PodState, placer: Placer) -> None:
        if not self._qualifies(pod):
            self._earmark.end()
        elif self._earmark.review(pod, DrainPlan(placer, pod), has_changed=pod in self._cluster.queue.due):
            due_us = self._cluster.now_us + earmark_period_us(pod.own_profile)
            self._set_lapsed(pod.key, {"sinceUs": pod.waiting_since_us, "dueUs": due_us})

    def _take_due(self) -> bool:
        """Whether a pod may qualify that did not at the last review."""
        cluster, changes = self._cluster, self._cluster.changes
        is_due = cluster.store.note(_REVIEW_NOTE) is not None or self._earmark.ended_in_step
        cluster.store.put_note(_REVIEW_NOTE, None)
        for key in [key for key, note in self._lapsed.items() if note["dueUs"] <= cluster.now_us]:
            self._set_lapsed(key, None)
            is_due = True
        is_due = is_due or changes.everything or bool(changes.kinds - {Report.kind})
        return is_due or any(self._qualifies(pod) for pod, _ in changes.waited)

    def _candidates(self, below_priority: float) -> Iterator[PodState]:
        """The first of each cohort. All its pods have waited long enough, or none has."""
        for decision, cohorts in self._cluster.queue.cohorts.items():
            for cohort in cohorts.values() if _lacks_room(decision) else ():
                if cohort.sample.priority < below_priority and self._has_waited(cohort.sample):
                    firsts = (
                        next((pod for _, pod in line.entries if self._qualifies(pod)), None)
                        for line in cohort.lines.values()
                    )
                    if first := min(filter(None, firsts), key=lambda pod: pod.order, default=None):
                        yield first

    def _just_told(self) -> Iterator[PodState]:
        for record in self._cluster.records:
            if isinstance(record, Decision) and record.status == "Unschedulable":
                yield self._cluster.pods[f"{record.pod.namespace}/{record.pod.name}"]

    def _qualifies(self, pod: PodState) -> bool:
        return pod.pending and _lacks_room(pod.last_decision) and pod.key not in self._lapsed and self._has_waited(pod)

    def _has_waited(self, pod: PodState) -> bool:
        period_us, is_on = earmark_period_us(pod.own_profile), NAME in pod.own_profile.filters
        return is_on and 0 < period_us <= self._cluster.waits.waited_us(pod) and group_of(self._cluster, pod) is None

    def _set_lapsed(self, key: str, note: dict[str, Any] | None) -> None:
        self._cluster.store.put_note(_LAPSED_NOTES + key, note)
        if note is None:
            del self._lapsed[key]
        else:
            self._lapsed[key] = note
