"""The turn of a group of pods: enough of them are placed, or none is."""

from collections.abc import Hashable

from streams.engine.announcer import announce_failure, announce_placement
from streams.engine.attempt import Attempt, Result
from streams.engine.groups import Group
from streams.engine.outcomes import Failure, group_failure
from streams.engine.placer import Placer
from streams.engine.pods import PodState
from streams.engine.trial import Trial


class GroupTurn:
    def __init__(self, placer: Placer, group: Group, first: PodState) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._group = group
        self._priority = first.priority

    def run(self) -> None:
        group = self._group
        if refusal := group.incomplete or group.lacking_resources():
            self._fail(group_failure(refusal))
            return
        with Trial(self._cluster) as trial:
            first = result = Attempt(self._placer, trial, group).run(group.members, self._priority)
            if not result.is_enough and (members := group.second_order()):
                trial.undo_to(0)
                result = Attempt(self._placer, trial, group).run(members, self._priority)
            if result.is_enough:
                trial.keep()
        if result.is_enough:
            self._announce(result)
        else:
            self._fail(self._explain(first))

    def _explain(self, first: Result) -> Failure:
        resolvable = self._group.is_complete_without(self._hopeless())
        refusal = self._group.no_room(list(first.placed))._replace(resolvable=resolvable)
        return group_failure(refusal, next(iter(first.missed.values()), None))

    def _hopeless(self) -> set[PodState]:
        """The members that no removal of other pods could help."""
        verdicts: dict[Hashable, bool] = {}
        for pod in self._group.members:
            if pod.likeness not in verdicts:
                outcome = self._placer.find(pod)
                verdicts[pod.likeness] = isinstance(outcome, Failure) and not outcome.is_resolvable
        return {pod for pod in self._group.members if verdicts[pod.likeness]}

    def _fail(self, failure: Failure) -> None:
        self._announce(Result(missed=dict.fromkeys(self._group.members, failure)))

    def _announce(self, result: Result) -> None:
        status_of = self._group.finish_turn(list(result.placed), None)
        for pod, placement in result.placed.items():
            announce_placement(self._cluster, pod, placement, status_of(pod))
        for pod in self._group.members:
            if pod in result.missed:
                announce_failure(self._cluster, pod, result.missed[pod], status_of(pod))
