"""Spare turns: with no other turn due, idle room is lent to pods that only a soft limit has long kept waiting."""

import heapq
from collections.abc import Iterator

from streams.engine.groups.lookup import group_of, waited_us
from streams.engine.groups.turn import GroupTurn
from streams.engine.placement.decisions import announce_placement
from streams.engine.placement.lender import lender_of
from streams.engine.placement.outcomes import Placement
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import Preemption
from streams.engine.state.entities import PodState


class SpareTurns:
    def __init__(self, placer: Placer, preemption: Preemption) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._preemption = preemption
        self._lender = lender_of(placer.cluster)

    def candidates(self) -> Iterator[PodState]:
        """In queue order. Once one has had its turn in vain, those that are like it are left out.

        They are tried in every cycle, since too much can keep room from being lent to tell when that ends.
        """
        queue, after_us = self._cluster.queue, self._lender.lends_after_us()
        if after_us is None:
            return
        heads = [
            (line.head.order, line)
            for decision, cohorts in queue.cohorts.items()
            if decision.finds_idle_room
            for cohort in cohorts.values()
            if waited_us(self._cluster, cohort.sample) >= after_us
            for line in cohort.lines.values()
        ]
        heapq.heapify(heads)
        groups_tried = set()
        while heads:
            _, line = heapq.heappop(heads)
            if not line.entries:
                continue
            pod = line.head
            if group := group_of(self._cluster, pod):
                if (group.name, pod.priority) not in groups_tried:
                    groups_tried.add((group.name, pod.priority))
                    yield pod
                continue
            yield pod
            if line.entries and line.head is not pod:
                heapq.heappush(heads, (line.head.order, line))

    def take(self, pod: PodState) -> bool:
        """Returns whether it placed anybody. It preempts nobody, and says nothing if it fails."""
        cluster, placer = self._cluster, self._placer
        group = group_of(cluster, pod)
        with self._lender.lending(placer, group.members if group else [pod]) as placer.spare_filters:
            try:
                if group:
                    return not group.incomplete and GroupTurn(placer, self._preemption, group, pod).run_spare()
                outcome = placer.find(pod)
            finally:
                placer.spare_filters = None
        if isinstance(outcome, Placement):
            cluster.place(pod, outcome.node)
            announce_placement(cluster, pod, outcome)
        return not pod.pending
