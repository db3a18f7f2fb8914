"""Wakes the cohorts that pass a test, at once or when their turn would come."""

import heapq
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.queue import Cohort, TurnOrder
from streams.engine.groups.lookup import group_of, once_for_each_group
from streams.engine.state.entities import PodState

CohortTest = Callable[[Cohort], bool]


class Shortlist:
    """Thousands of cohorts may fit into the room that one pod has left. Once the first has it, the others sleep on."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._queue = cluster.queue
        self._heap: list[tuple[TurnOrder, int, Cohort, CohortTest]] = []
        self._numbers = count()  # keeps two entries of one cohort from being compared

    def add(self, test: CohortTest, cohorts: Iterable[Cohort]) -> None:
        group_turn_of = once_for_each_group(self._cluster, self._group_turn_of)
        for cohort in cohorts:
            heapq.heappush(self._heap, (self._turn_of(cohort.first, group_turn_of), next(self._numbers), cohort, test))

    def wake_next(self) -> bool:
        """Tests the cohorts that stand before every due pod. Returns whether any pod is due."""
        while self._heap and ((order := self._queue.next_order()) is None or self._heap[0][0] <= order):
            *_, cohort, test = heapq.heappop(self._heap)
            if cohort.size:
                self.wake_if(test, cohort)
        return bool(self._queue.due)

    def pop(self) -> PodState | None:
        """The pod whose turn is next."""
        if self._heap:
            self.wake_next()
        return self._queue.pop()

    def wake_if(self, test: CohortTest, cohort: Cohort) -> None:
        try:
            if not test(cohort):
                return
            if group_of(self._cluster, cohort.sample):
                self.activate_with_group(cohort.sample)
                return
        except Exception:
            pass  # its turn meets the same fault, and reports it
        self._queue.wake(cohort)

    def activate_with_group(self, pod: PodState) -> None:
        members = [pod]
        if pod.object.membership:
            with suppress(Exception):  # its turn meets the same fault, and reports it
                members = self._with_group(pod)
        for member in members:
            self._queue.activate(member)

    def _turn_of(self, pod: PodState, group_turn_of: Callable[[PodState], TurnOrder]) -> TurnOrder:
        if pod.object.membership:
            with suppress(Exception):  # its test meets the same fault
                return group_turn_of(pod)
        return self._queue.order_of(pod)

    def _group_turn_of(self, pod: PodState) -> TurnOrder:
        """A group stands in the queue where its first member does."""
        return min(map(self._queue.order_of, self._with_group(pod)))

    def _with_group(self, pod: PodState) -> list[PodState]:
        group = group_of(self._cluster, pod)
        return group.pending if group else [pod]
