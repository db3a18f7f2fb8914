"""The pending pods: those due for a turn, and those parked until something could help them.

Parked pods with one shape and one last Decision form a cohort, so that a change is tested once for all of them.
Within a cohort, pods that agree in every label that a filter reads form a line. A woken line sends one pod at a time,
and goes back to sleep when that pod fails as before, since the rest would too.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from streams.engine.cluster.queue_sort import Ranking
from streams.engine.state.entities import LastDecision, PodState, QueueOrder

TurnOrder = tuple[int | str, ...]


def turn_order(pod: PodState, ranking: Ranking | None) -> TurnOrder:
    order = pod.order
    return (order[0], ranking(pod), *order[1:]) if ranking else order


class Needs(NamedTuple):
    requests: dict[str, int]  # what one pod must find on a node
    copies: int  # how many such pods must, if their group failed as a whole; else 0


class Line:
    __slots__ = ("awake", "cohort", "entries", "key")

    def __init__(self, cohort: Cohort, key: Hashable) -> None:
        self.cohort = cohort
        self.key = key
        self.entries: list[tuple[QueueOrder, PodState]] = []
        self.awake = False

    @property
    def head(self) -> PodState:
        return self.entries[0][1]


class Cohort:
    __slots__ = ("key", "last_decision", "lines", "needs", "sample", "size")

    def __init__(self, decision: LastDecision, key: Hashable, pod: PodState) -> None:
        self.last_decision = decision
        self.key = key
        self.lines: dict[Hashable, Line] = {}
        self.size = 0
        self.sample = pod  # any one of its pods: what is asked of it must be true of them all
        self.needs: Needs | None = None  # the waker's note

    @property
    def first(self) -> PodState:
        """In queue order."""
        return min([line.entries[0] for line in self.lines.values()])[1]


class _Answers(NamedTuple):
    """To one question, from the cohorts of one last Decision."""

    unasked: set[Cohort]
    true: set[Cohort]


class Queue:
    def __init__(self) -> None:
        self.cohorts: dict[LastDecision, dict[Hashable, Cohort]] = {}
        self.cohort_count = 0
        self.altered: set[LastDecision] = set()  # whose cohorts changed; for the waker to take
        self._answers: dict[LastDecision, dict[str, _Answers]] = {}
        self.due: dict[PodState, TurnOrder] = {}
        self.parked: dict[PodState, Line] = {}
        self._heap: list[tuple[TurnOrder, int, PodState]] = []
        self._ranking: Ranking | None = None
        self._newly_due: list[PodState] = []
        self._pushes = 0  # keeps two entries of one pod from being compared
        self._label_keys: frozenset[str] = frozenset()

    def likeness(self, pod: PodState) -> Hashable:
        """If one pod finds no node, neither does another for which this is equal."""
        if pod.progress and pod.is_like_no_other:
            return pod
        return pod.object.shape, pod.priority, self._labels_read(pod)

    def _labels_read(self, pod: PodState) -> Hashable:
        labels = pod.object.identity.labels
        return frozenset([label for label in labels.items() if label[0] in self._label_keys])

    def tell_apart_by(self, label_keys: frozenset[str]) -> None:
        """Between cycles, when no line is awake."""
        if changed := label_keys ^ self._label_keys:
            self._label_keys = label_keys
            for pod, line in list(self.parked.items()):
                if not changed.isdisjoint(pod.object.identity.labels):
                    self._leave_line(pod, line)
                    self._join_line(pod, line.cohort.last_decision, line.cohort.key)

    @property
    def all_are_due(self) -> bool:
        return self.parked.keys() <= self.due.keys()

    def due_but_not_parked(self) -> list[PodState]:
        return [pod for pod in self.due if pod not in self.parked]

    def all_cohorts(self) -> Iterator[Cohort]:
        for cohorts in self.cohorts.values():
            yield from cohorts.values()

    def has_any(
        self, question: str, is_true_of: Callable[[PodState], bool], decision: LastDecision | None = None
    ) -> bool:
        """Whether something is true of a parked pod's shape. Each cohort's answer is kept, under `question`."""
        for each in self.cohorts if decision is None else (decision,):
            by_question = self._answers.setdefault(each, {})
            if question not in by_question:
                by_question[question] = _Answers(set(self.cohorts[each].values()), set())
            unasked, true = by_question[question]
            true.update([cohort for cohort in unasked if is_true_of(cohort.sample)])
            unasked.clear()
            if true:
                return True
        return False

    def forget_notes(self) -> None:
        """For new plugins, which may see the same pods differently."""
        self._answers.clear()
        for cohort in self.all_cohorts():
            cohort.needs = None

    def sort_by(self, ranking: Ranking | None) -> None:
        if ranking or self._ranking:
            self._ranking = ranking
            self.due.update((pod, turn_order(pod, ranking)) for pod in list(self.due))
            self._heap = [(order, -number, pod) for number, (pod, order) in enumerate(self.due.items())]
            heapq.heapify(self._heap)

    def order_of(self, pod: PodState) -> TurnOrder:
        return turn_order(pod, self._ranking)

    def activate(self, pod: PodState) -> None:
        if pod not in self.due:
            order = self.due[pod] = turn_order(pod, self._ranking) if self._ranking else pod.order
            self._pushes += 1
            self._newly_due.append(pod)
            heapq.heappush(self._heap, (order, self._pushes, pod))

    def take_newly_due(self) -> list[PodState]:
        """The pods that became due since this was last called, and still are."""
        pods, self._newly_due = self._newly_due, []
        return [pod for pod in pods if pod in self.due]

    def wake(self, cohort: Cohort) -> None:
        for line in cohort.lines.values():
            line.awake = True
            self.activate(line.head)

    def next_order(self) -> TurnOrder | None:
        """Of the pod that `pop` would give."""
        while self._heap:
            order, _, pod = self._heap[0]
            if self.due.get(pod) is order:
                return order
            heapq.heappop(self._heap)
        return None

    def pop(self) -> PodState | None:
        while self._heap:
            order, _, pod = heapq.heappop(self._heap)
            if self.due.get(pod) is order:
                del self.due[pod]
                return pod
        return None

    def park(self, pod: PodState, decision: LastDecision, stage: int) -> None:
        """After a turn that did not place the pod. `stage` tells apart waits that some rule treats differently."""
        self.due.pop(pod, None)
        membership = pod.object.membership
        apart = pod.key if pod.is_like_no_other else None
        key = (pod.object.shape, pod.priority, membership and membership.gang, apart, stage)
        line = self.parked.get(pod)
        if line and line.cohort.last_decision == decision and line.cohort.key == key:
            line.awake = False
        else:
            self.remove(pod)
            line = self._join_line(pod, decision, key)
        if membership:  # what its group needs may have changed
            line.cohort.needs = None
            self.altered.add(decision)

    def _join_line(self, pod: PodState, decision: LastDecision, key: Hashable) -> Line:
        cohorts = self.cohorts.setdefault(decision, {})
        if key not in cohorts:
            cohorts[key] = Cohort(decision, key, pod)
            self.cohort_count += 1
            self.altered.add(decision)
            for answers in self._answers.get(decision, {}).values():
                answers.unasked.add(cohorts[key])
        cohort, labels = cohorts[key], self._labels_read(pod)
        if labels not in cohort.lines:
            cohort.lines[labels] = Line(cohort, labels)
        line = self.parked[pod] = cohort.lines[labels]
        insort(line.entries, (pod.order, pod))
        cohort.size += 1
        return line

    def remove(self, pod: PodState) -> None:
        """Call it before the pod's place in the order changes."""
        if self.due.pop(pod, None) and len(self._heap) > 2 * len(self.due) + 64:  # pods come and go during a pause
            self._heap = [entry for entry in self._heap if self.due.get(entry[2]) is entry[0]]
            heapq.heapify(self._heap)
        if line := self.parked.pop(pod, None):
            self._leave_line(pod, line)

    def _leave_line(self, pod: PodState, line: Line) -> None:
        cohort = line.cohort
        del line.entries[bisect_left(line.entries, (pod.order,))]
        cohort.size -= 1
        if not line.entries:
            del cohort.lines[line.key]
        elif line.awake:
            self.activate(line.head)
        if not cohort.size:
            self._drop(cohort)
        elif cohort.sample is pod:
            cohort.sample = next(reversed(cohort.lines.values())).entries[-1][1]

    def _drop(self, cohort: Cohort) -> None:
        decision = cohort.last_decision
        self.cohort_count -= 1
        self.altered.add(decision)
        for answers in self._answers.get(decision, {}).values():
            answers.unasked.discard(cohort)
            answers.true.discard(cohort)
        del self.cohorts[decision][cohort.key]
        if not self.cohorts[decision]:
            del self.cohorts[decision]
            self._answers.pop(decision, None)
