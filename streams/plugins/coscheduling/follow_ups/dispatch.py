"""Tells each follow-up which gangs to look at."""

from collections.abc import Iterator

from streams.engine.cluster.cluster import Cluster
from streams.model.base.times import format_time
from streams.model.records import Decision
from streams.plugins.coscheduling.earmarks.earmark import Earmark
from streams.plugins.coscheduling.follow_ups.short_gangs import ShortGangs
from streams.plugins.coscheduling.follow_ups.statuses import Statuses
from streams.plugins.coscheduling.roster import Roster


class FollowUps:
    def __init__(self, cluster: Cluster, roster: Roster, earmark: Earmark) -> None:
        self._cluster = cluster
        self._roster = roster
        self._earmark = earmark
        self._expected_start_us: int | None = None
        self._expected: set[str] = set()  # the gangs that have that start
        self.statuses = Statuses(cluster, roster, self._expected_start_of)
        self.short_gangs = ShortGangs(cluster, roster)
        self._all = (self.short_gangs, self.statuses)

    def note_changes(self, names: set[str]) -> None:
        for follow_up in self._all:
            follow_up.note_changes(names)

    def on_time(self) -> None:
        for follow_up in self._all:
            follow_up.on_time()

    def wake_times_us(self) -> list[int | None]:
        return [follow_up.timers.next_us() for follow_up in self._all]

    def review(self) -> None:
        """After a cycle."""
        if self._roster.gangs:
            self.note_changes(set(self._just_told()))
        self._follow_expected_start()
        for follow_up in self._all:
            follow_up.review()

    def _just_told(self) -> Iterator[str]:
        for record in self._cluster.records:
            if isinstance(record, Decision) and record.status != "Scheduled":
                pod = self._cluster.pods[f"{record.pod.namespace}/{record.pod.name}"]
                if pod.object.membership:
                    yield pod.object.membership.gang

    def _follow_expected_start(self) -> None:
        earmark, start_us = self._earmark.current, self._earmark.expected_start_us
        unit = self._roster.unit_of(earmark["gang"]) if earmark and earmark["gang"] and start_us is not None else ()
        names = {gang.name for gang in unit}
        if (names, start_us) != (self._expected, self._expected_start_us):
            self.statuses.note_changes(names | self._expected)
            self._expected, self._expected_start_us = names, start_us

    def _expected_start_of(self, name: str) -> str | None:
        start_us = self._expected_start_us
        return format_time(start_us) if start_us is not None and name in self._expected else None
