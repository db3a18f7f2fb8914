"""Spare turns: with no other turn due, idle room is lent to pods that only a soft limit has long kept waiting."""

import heapq
from collections.abc import Collection, Iterator

import numpy as np

from streams.engine.base.columns import ALL
from streams.engine.cluster.queue import Cohort, Line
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
        self._pass: Iterator[PodState] = iter(())

    def due(self) -> Iterator[PodState]:
        """The rest of the pass that other turns interrupted, and then a whole one.

        Every cycle makes a pass, since too much can keep room from being lent to tell when that ends.
        """
        while pod := next(self._pass, None):
            yield pod
        if any(decision.finds_idle_room for decision in self._cluster.queue.cohorts):
            self._pass = self._candidates()
        while pod := next(self._pass, None):
            yield pod

    def _candidates(self) -> Iterator[PodState]:
        """In queue order. Once one has had its turn in vain, those that are like it are left out."""
        order_of = self._cluster.queue.order_of
        heads = [(order_of(line.head), line) for cohort in self._cohorts() for line in self._lines_to_try(cohort)]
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
                heapq.heappush(heads, (order_of(line.head), line))

    def _cohorts(self) -> list[Cohort]:
        return [
            cohort
            for decision, cohorts in self._cluster.queue.cohorts.items()
            if decision.finds_idle_room
            for cohort in cohorts.values()
            if self._has_waited(cohort.sample)
        ]

    def _has_waited(self, pod: PodState) -> bool:
        after_us = self._lender.lends_after_us(pod)
        return after_us is not None and waited_us(self._cluster, pod) >= after_us

    def _lines_to_try(self, cohort: Cohort) -> Collection[Line]:
        """The pods of an Indexed Job have a line each, so what does not depend on labels is tested once for all."""
        if group_of(self._cluster, cohort.sample):
            return [self._cluster.queue.parked[cohort.first]]
        return cohort.lines.values() if len(cohort.lines) == 1 or self._may_borrow(cohort.sample) else ()

    def _may_borrow(self, pod: PodState) -> bool:
        with self._lender.lending(self._placer) as spare_filters:
            if self._placer.admit(pod):
                return False
            nodes = self._cluster.nodes.present.copy()
            for check in (*self._placer.binding_filters(pod), *spare_filters(pod)):
                nodes &= np.logical_not(check.rejects(ALL))
        return bool(nodes.any())

    def take(self, pod: PodState) -> None:
        """It preempts nobody, and says nothing if it fails."""
        cluster, placer = self._cluster, self._placer
        with self._lender.lending(placer) as spare_filters, placer.filtering_with(spare_filters):
            if group := group_of(cluster, pod):
                if not group.incomplete:
                    GroupTurn(placer, self._preemption, group, pod).run_spare()
                return
            outcome = placer.find(pod, keeps_choice=placer.choices.has_room())
        if isinstance(outcome, Placement):
            cluster.place(pod, outcome.node)
            announce_placement(cluster, pod, outcome)
