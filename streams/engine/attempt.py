"""One try at placing a group's members, within a trial."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from streams.engine.groups import UNBOUNDED, Group
from streams.engine.outcomes import Failure, Placement
from streams.engine.placer import Placer
from streams.engine.pods import PodState
from streams.engine.trial import Trial


@dataclass(slots=True)
class Result:
    placed: dict[PodState, Placement] = field(default_factory=dict)  # in the order made
    missed: dict[PodState, Failure] = field(default_factory=dict)  # likewise
    is_enough: bool = False


class Attempt:
    def __init__(self, placer: Placer, trial: Trial, group: Group) -> None:
        self._placer = placer
        self._trial = trial
        self._need = group.need()
        self._result = Result()
        self._failures: dict[Hashable, Failure] = {}  # since the last placement

    def run(self, members: Sequence[PodState], turn_priority: int) -> Result:
        """First the members that the need calls for; then, if it is met, the others that do not rank below the turn."""
        for is_needed in self._need.walks():
            self._walk(members, is_needed)
        self._result.is_enough = self._need.is_met()
        if self._result.is_enough:
            self._walk(members, lambda pod: pod.priority >= turn_priority)
        return self._result

    def _walk(self, members: Sequence[PodState], is_wanted: Callable[[PodState], bool]) -> None:
        placed, missed = self._result.placed, self._result.missed
        for pod in members:
            if pod not in placed and pod not in missed and is_wanted(pod):
                self._try(pod)

    def _try(self, pod: PodState) -> None:
        outcome = self._failures.get(pod.likeness) or self._placer.find(pod, UNBOUNDED)
        if isinstance(outcome, Failure):
            self._result.missed[pod] = self._failures[pod.likeness] = outcome
            return
        self._trial.place(pod, outcome.node)
        self._need.count(pod, 1)
        self._result.placed[pod] = outcome
        self._failures.clear()
