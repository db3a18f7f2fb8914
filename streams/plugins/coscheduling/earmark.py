"""Keeps a stream of small pods from starving a gang: after a long wait, some nodes are left to drain for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.groups.protocols import Group
from streams.engine.placement.checks import Filter, TemporaryFilter
from streams.engine.placement.placer import Placer
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.model.base.times import SECOND_US
from streams.model.kinds.node.objects import Report
from streams.plugins.coscheduling.drain_plan import DrainPlan
from streams.plugins.coscheduling.gang import NAME

_BELOW_EVERY_PRIORITY = -(2**62)
_WAIT_NOTES = "gang-wait/"
_EARMARK_NOTE = "earmark"

# A unit that is complete and whose need is not met, with the member at whose place it stands in the queue.
Waiting = tuple[Group, PodState]


def _period_us(first: PodState) -> int:
    return int(first.own_profile.args[NAME].hold_room_after_seconds) * SECOND_US


class Earmarks:
    def __init__(self, cluster: Cluster, waiting: Callable[[str], Waiting | None]) -> None:
        self._cluster = cluster
        self._store = cluster.store
        self._waiting = waiting
        self._timers = Timers()
        self._overdue: set[str] = set()
        self._unfit: set[str] = set()  # overdue, but found not to fit even on vacated nodes
        self._filter: tuple[int, Filter] | None = None  # with the version of the nodes that it was made for
        if cluster.is_shadow:
            self._store.put_note(_EARMARK_NOTE, None)
        for name, note in self._store.notes_under(_WAIT_NOTES).items():
            self._track(name, note)

    @property
    def current(self) -> dict[str, Any] | None:
        note: dict[str, Any] | None = self._store.note(_EARMARK_NOTE)
        return note

    def filters_for(self, pod: PodState) -> Sequence[Filter]:
        earmark = self.current
        if earmark is None or list(pod.order) <= earmark["order"]:
            return ()
        if (group := group_of(self._cluster, pod)) and group.name == earmark["gang"]:
            return ()
        nodes = self._cluster.nodes
        if self._filter is None or self._filter[0] != nodes.version:
            mask = np.zeros(nodes.capacity, np.bool_)
            mask[[node.slot for node in map(nodes.known, earmark["nodes"]) if node]] = True
            message = f"node(s) were earmarked for gang {earmark['gang']}"
            self._filter = nodes.version, TemporaryFilter(NAME, message, mask)
        return (self._filter[1],)

    def note_change(self, name: str) -> None:
        """After a cycle in which the gang, or its unit, changed."""
        waiting, old = self._waiting(name), self._store.note(_WAIT_NOTES + name)
        if waiting is None or not _period_us(waiting[1]):
            self._set_wait(name, None)
            return
        since_us = old["sinceUs"] if old else self._cluster.now_us
        self._start_wait(name, waiting[1], since_us)

    def end_for(self, name: str) -> None:
        if self.current and self.current["gang"] == name:
            self._set_earmark(None)

    def review(self, placer: Placer, changed_gangs: set[str]) -> None:
        """At the start of a cycle."""
        self._overdue.update(self._timers.take_due(self._cluster.now_us))
        if self._unfit and self._might_fit_anew():
            for name in sorted(self._unfit):
                self._set_unfit(name, False)
        self.note_moves(self._cluster.changes)
        if self.current:
            self._review_current(self.current, placer, changed_gangs)
        for group, first in self._overdue_ahead():
            plan = DrainPlan(placer, group, first)
            if not plan.is_admitted():
                continue
            if nodes := plan.nodes():
                names = sorted(node.name for node in nodes)
                self._set_earmark(
                    {"gang": group.name, "order": list(first.order), "nodes": names} | self._renewal(first)
                )
                return
            # Any pod's going may lift a refusal; to make room, only that of one that outranks the gang can help.
            self._set_unfit(group.name, True, _BELOW_EVERY_PRIORITY if plan.was_refused else first.priority)

    def wake_us(self) -> int | None:
        times = [self._timers.next_us(), self.current["endsUs"] if self.current else None]
        return min((time_us for time_us in times if time_us and time_us > self._cluster.now_us), default=None)

    def _renewal(self, first: PodState) -> dict[str, int]:
        return {"endsUs": self._cluster.now_us + _period_us(first)}

    def _overdue_ahead(self) -> Iterator[Waiting]:
        """In queue order, up to the gang that has the earmark."""
        candidates = filter(None, map(self._waiting, self._overdue - self._unfit))
        for group, first in sorted(candidates, key=lambda waiting: waiting[1].order):
            if self.current and list(first.order) >= self.current["order"]:
                return
            if _period_us(first):
                yield group, first

    def _review_current(self, earmark: dict[str, Any], placer: Placer, changed_gangs: set[str]) -> None:
        cluster, name = self._cluster, earmark["gang"]
        waiting = self._waiting(name)
        if waiting is None or not _period_us(waiting[1]):
            self._set_earmark(None)
            return
        group, first = waiting
        if cluster.now_us >= earmark["endsUs"]:
            self._set_earmark(None)
            self._start_wait(name, first, cluster.now_us)
            return
        self._set_earmark(earmark | {"order": list(first.order), "outranked": False})
        plan = DrainPlan(placer, group, first)
        in_doubt = name in changed_gangs or cluster.changes.everything or earmark.get("outranked")
        if not plan.is_admitted() or (in_doubt and plan.nodes() is None):
            self._set_earmark(None)

    def note_moves(self, changes: Changes) -> None:
        """A pod that leaves an earmarked node renews the earmark. One that comes and outranks the gang casts doubt."""
        earmark = self.current
        if earmark is None or not (changes.freed or changes.arrived):
            return
        names, priority = set(earmark["nodes"]), -earmark["order"][0]
        if any(node.name in names for node in changes.freed) and (waiting := self._waiting(earmark["gang"])):
            earmark = earmark | self._renewal(waiting[1])
        pods = (self._cluster.pods.get(pod.key) for pod in changes.arrived)
        if any(pod and pod.node and pod.priority > priority and pod.node.name in names for pod in pods):
            earmark = earmark | {"outranked": True}
        self._set_earmark(earmark)

    def _might_fit_anew(self) -> bool:
        changes = self._cluster.changes
        if changes.everything or changes.kinds - {Report.kind}:
            return True
        top = changes.top_priority_left
        return top is not None and any(top > self._store.note(_WAIT_NOTES + name)["priority"] for name in self._unfit)

    def _start_wait(self, name: str, first: PodState, since_us: int) -> None:
        self._set_wait(name, {"sinceUs": since_us, "dueUs": since_us + _period_us(first)})

    def _set_unfit(self, name: str, unfit: bool, helped_above_priority: int = 0) -> None:
        note = self._store.note(_WAIT_NOTES + name)
        self._set_wait(name, note | {"unfit": unfit, "priority": helped_above_priority})

    def _set_wait(self, name: str, note: dict[str, Any] | None) -> None:
        self._store.put_note(_WAIT_NOTES + name, note)
        self._track(name, note)

    def _track(self, name: str, note: dict[str, Any] | None) -> None:
        is_due = note is not None and note["dueUs"] <= self._cluster.now_us
        self._timers.set(name, note["dueUs"] if note and not is_due else None)
        (self._overdue.add if is_due else self._overdue.discard)(name)
        (self._unfit.add if note and note.get("unfit") else self._unfit.discard)(name)

    def _set_earmark(self, new: dict[str, Any] | None) -> None:
        old = self.current
        self._store.put_note(_EARMARK_NOTE, new)
        if not (old and new) or any(old[field] != new[field] for field in ("gang", "order", "nodes")):
            self._filter = None
            self._cluster.changes.everything |= old is not None
