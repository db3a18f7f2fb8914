"""A cluster's one earmark: the nodes that are left to drain, and for whom."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.groups.protocols import Group
from streams.engine.placement.checks import Filter, TemporaryFilter
from streams.engine.placement.placer import Placer
from streams.engine.retry.hints import WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.policy import Profile
from streams.model.base.times import SECOND_US, format_time
from streams.plugins.coscheduling.earmarks.drain_plan import DrainPlan
from streams.plugins.coscheduling.earmarks.expected_start import ExpectedStart
from streams.plugins.coscheduling.gang import NAME

_NOTE = "earmark"


def earmark_period_us(profile: Profile) -> int:
    """How long a wait earns an earmark, and how long one stands with no pod leaving. 0 is off."""
    return int(profile.args[NAME].hold_room_after_seconds) * SECOND_US


class Earmark:
    """Its note names a `gang`, or has an empty one and names a `pod`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._filter: tuple[int, Filter] | None = None  # with the version of the nodes that it was made for
        self._is_lifted = False
        self._has_ended = False  # since the last news
        self._starts_later = False  # likewise
        self._reviewed: Changes | None = None  # those that the expected start has taken in
        self.ended_in_step = False  # for the caller to take
        if cluster.is_shadow:
            cluster.store.put_note(_NOTE, None)

    @property
    def current(self) -> dict[str, Any] | None:
        note: dict[str, Any] | None = self._cluster.store.note(_NOTE)
        return note

    @property
    def expected_start_us(self) -> int | None:
        return self.current.get("expectedStartUs") if self.current else None

    def filters_for(self, pod: PodState) -> Sequence[Filter]:
        earmark = self.current
        if earmark is None or self._is_lifted or list(pod.order) <= earmark["order"] or self._ends_in_time(pod):
            return ()
        if (group := group_of(self._cluster, pod)) and group.name == earmark["gang"]:
            return ()
        nodes = self._cluster.nodes
        if self._filter is None or self._filter[0] != nodes.version:
            mask = np.zeros(nodes.capacity, np.bool_)
            mask[[node.slot for node in map(nodes.known, earmark["nodes"]) if node]] = True
            owner = f"gang {earmark['gang']}" if earmark["gang"] else f"pod {earmark['pod']}"
            self._filter = nodes.version, TemporaryFilter(NAME, f"node(s) were earmarked for {owner}", mask)
        return (self._filter[1],)

    def _ends_in_time(self, pod: PodState) -> bool:
        deadline_us, start_us = pod.object.shape.active_deadline_us, self.expected_start_us
        return deadline_us is not None and start_us is not None and self._cluster.now_us + deadline_us <= start_us

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """While a gang that may take it over is planned for."""
        self._is_lifted = True
        try:
            yield
        finally:
            self._is_lifted = False

    def give(self, owner: dict[str, str], first: PodState, nodes: Iterable[NodeState]) -> None:
        names = sorted(node.name for node in nodes)
        self._set(
            owner | {"order": list(first.order), "nodes": names} | self._renewal(earmark_period_us(first.own_profile))
        )

    def review(self, first: PodState, plan: DrainPlan, *, has_changed: bool) -> bool:
        """For an owner that still waits. Ends the earmark if it is of no more use, and returns whether it lapsed."""
        earmark, cluster = self.current, self._cluster
        assert earmark is not None
        if cluster.now_us >= earmark["endsUs"]:
            self.end()
            return True
        period_us = earmark_period_us(first.own_profile)
        ends_us = min(earmark["endsUs"], cluster.now_us + period_us)  # the period may be shorter now, or the clock back
        self._set(earmark | {"order": list(first.order), "outranked": False, "periodUs": period_us, "endsUs": ends_us})
        in_doubt = has_changed or cluster.changes.everything or cluster.changes.nodes or earmark.get("outranked")
        if not plan.is_admitted() or (in_doubt and plan.nodes() is None):
            self.end()
        return False

    def review_start(self, placer: Placer, first: PodState, group: Group | None, *, has_changed: bool) -> None:
        """At the start of a cycle, once it is settled who has the earmark."""
        earmark, old_us = self.current, self.expected_start_us
        assert earmark is not None
        self._reviewed = self._cluster.changes
        if has_changed or self._reviewed.everything or self._reviewed.nodes or not earmark.get("startIsCurrent"):
            with self.lifted():
                start_us = ExpectedStart(placer, earmark["nodes"], first, group).find_us()
            self._starts_later |= start_us is not None and (old_us is None or start_us > old_us)
            self._set(earmark | {"expectedStartUs": start_us, "startIsCurrent": True})

    def note_moves(self, changes: Changes) -> None:
        """A pod that leaves an earmarked node renews the earmark. One that comes and outranks its owner casts doubt."""
        earmark = self.current
        if earmark is None or not (changes.freed or changes.arrived or changes.crowded or changes.updated):
            return
        names, priority = set(earmark["nodes"]), -earmark["order"][0]
        if "periodUs" in earmark and any(node.name in names for node in changes.vacated):  # format 1 has no period
            earmark = earmark | self._renewal(earmark["periodUs"])
        touched = chain(changes.freed, changes.crowded, changes.updated)
        if changes is not self._reviewed and any(node.name in names for node in touched):
            earmark = earmark | {"startIsCurrent": False}
        pods = (self._cluster.pods.get(pod.key) for pod in changes.arrived)
        if any(pod and pod.node and pod.priority > priority and pod.node.name in names for pod in pods):
            earmark = earmark | {"outranked": True}
        self._set(earmark)

    def end_for(self, gang: str) -> None:
        if self.current and self.current["gang"] == gang:
            self.end()

    def end(self) -> None:
        self._set(None)

    def take_news(self) -> WakeTest | None:
        has_ended, starts_later = self._has_ended, self._starts_later
        self._has_ended = self._starts_later = False
        if has_ended:
            return lambda _: True
        return self._ends_in_time if starts_later else None

    def facts(self) -> dict[str, Any]:
        """For `why`, of its owner."""
        facts: dict[str, Any] = {"earmarkedNodes": len(self.current["nodes"])} if self.current else {}
        start_us = self.expected_start_us
        return facts if start_us is None else facts | {"expectedStart": format_time(start_us)}

    def facts_of_backfill(self, pod: PodState) -> dict[str, Any]:
        """For `why`, of a pod that it keeps off its nodes."""
        if not (pod.pending and self.filters_for(pod)):
            return {}
        start_us = self.expected_start_us
        most_seconds = None if start_us is None else max(0, start_us - self._cluster.now_us) // SECOND_US
        return {"backfill": {"mostSeconds": most_seconds}}

    def wake_us(self) -> int | None:
        return self.current["endsUs"] if self.current else None

    def _renewal(self, period_us: int) -> dict[str, int]:
        return {"periodUs": period_us, "endsUs": self._cluster.now_us + period_us}

    def _set(self, new: dict[str, Any] | None) -> None:
        old = self.current
        self._cluster.store.put_note(_NOTE, new)
        if not (old and new) or any(old[field] != new[field] for field in ("gang", "order", "nodes")):
            self._filter = None
            self._has_ended |= old is not None
            self.ended_in_step |= old is not None
