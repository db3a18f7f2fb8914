"""Which gang gets the earmark. Any gang that qualifies comes before any lone pod."""

from collections.abc import Callable, Iterator
from typing import Any

from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.protocols import Group
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.model.kinds.node.objects import Report
from streams.plugins.coscheduling.earmarks.drain_plan import DrainPlan
from streams.plugins.coscheduling.earmarks.earmark import Earmark, earmark_period_us

_BELOW_EVERY_PRIORITY = -(2**62)
_WAIT_NOTES = "gang-wait/"

# A unit that is complete and whose need is not met, with the member at whose place it stands in the queue.
Waiting = tuple[Group, PodState]


def _period_us(first: PodState) -> int:
    return earmark_period_us(first.own_profile)


class GangEarmarks:
    def __init__(self, cluster: Cluster, earmark: Earmark, waiting: Callable[[str], Waiting | None]) -> None:
        self._cluster = cluster
        self._store = cluster.store
        self._earmark = earmark
        self._waiting = waiting
        self.timers = Timers()
        self._overdue: set[str] = set()
        self._unfit: set[str] = set()  # overdue, but found not to fit even on vacated nodes
        for name, note in self._store.notes_under(_WAIT_NOTES).items():
            self._track(name, note)

    def names(self) -> set[str]:
        """Of the gangs with a note."""
        return set(self._store.notes_under(_WAIT_NOTES))

    def needs_no_note(self, name: str) -> bool:
        waiting = self._waiting(name)
        return waiting is None or not _period_us(waiting[1])

    def on_time(self) -> None:
        self._overdue.update(self.timers.take_due(self._cluster.now_us))

    def note_change(self, name: str) -> None:
        """After a cycle in which the gang, or its unit, changed."""
        waiting, old = self._waiting(name), self._store.note(_WAIT_NOTES + name)
        if waiting is None or not _period_us(waiting[1]):
            self._set_wait(name, None)
            return
        since_us = old["sinceUs"] if old else self._cluster.now_us
        self._start_wait(name, waiting[1], since_us)

    def review(self, placer: Placer, changed_gangs: set[str]) -> None:
        """At the start of a cycle."""
        if self._unfit and self._might_fit_anew():
            for name in sorted(self._unfit):
                self._set_unfit(name, False)
        self._earmark.note_moves(self._cluster.changes)
        if (earmark := self._earmark.current) and earmark["gang"]:
            self._review_current(earmark["gang"], placer, has_changed=earmark["gang"] in changed_gangs)
        for group, first in self._overdue_ahead():
            plan = DrainPlan(placer, first, group)
            if not plan.is_admitted():
                continue
            with self._earmark.lifted():
                nodes = plan.nodes()
            if nodes:
                self._earmark.give({"gang": group.name}, first, nodes)
                return
            # Any pod's going may lift a refusal; to make room, only that of one that outranks the gang can help.
            self._set_unfit(group.name, True, _BELOW_EVERY_PRIORITY if plan.was_refused else first.priority)

    def _overdue_ahead(self) -> Iterator[Waiting]:
        """In queue order, up to the gang that has the earmark."""
        candidates, earmark = filter(None, map(self._waiting, self._overdue - self._unfit)), self._earmark.current
        for group, first in sorted(candidates, key=lambda waiting: waiting[1].order):
            if earmark and earmark["gang"] and list(first.order) >= earmark["order"]:
                return
            if _period_us(first):
                yield group, first

    def _review_current(self, name: str, placer: Placer, *, has_changed: bool) -> None:
        waiting = self._waiting(name)
        if waiting is None or not _period_us(waiting[1]):
            self._earmark.end()
            return
        group, first = waiting
        if self._earmark.review(first, DrainPlan(placer, first, group), has_changed=has_changed):
            self._start_wait(name, first, self._cluster.now_us)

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
        self.timers.set(name, note["dueUs"] if note and not is_due else None)
        (self._overdue.add if is_due else self._overdue.discard)(name)
        (self._unfit.add if note and note.get("unfit") else self._unfit.discard)(name)
