"""One try at placing a group's members in one domain, within a trial."""

from collections.abc import Callable, Hashable, Sequence

from streams.engine.cluster.trial import Trial
from streams.engine.groups.domain_search import Candidates, DomainSearch, Result
from streams.engine.groups.protocols import Group, Layout, Partition, Tactic
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.checks import Refusal
from streams.engine.placement.outcomes import Failure, Placement, Plan, group_failure
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState

# Given a member that found no node, and the group's members that are on one: the victims that would make room.
Planner = Callable[[PodState, Failure, Sequence[PodState]], Plan | None]


class Attempt:
    def __init__(
        self,
        placer: Placer,
        trial: Trial,
        group: Group,
        layout: Layout,
        domain: int,
        planner: Planner | None = None,
        *,
        keeps_choices: bool = False,
    ) -> None:
        self._placer = placer
        self._trial = trial
        self._planner = planner
        self._keeps_choices = keeps_choices
        self._group = group
        self._layout = layout
        self._domain = domain
        self._need = group.need()
        self._result = Result()
        self._added: list[PodState] = []  # those of a partition that is being tried too
        self._place_in_order: dict[PodState, int] = {}
        self._failures: dict[Hashable, Failure] = {}  # since the last move

    def run(self, tactic: Tactic, turn_priority: int) -> Result:
        """First the members that the need calls for; then, if it is met, the others that do not rank below the turn."""
        members, self._refine = tactic
        self._place_in_order = {pod: place for place, pod in enumerate(members)}
        for is_needed in self._need.walks():
            self._walk(members, is_needed)
        self._result.is_enough = self._need.is_met()
        if self._result.is_enough and self._planner is None:
            self._walk(members, lambda pod: pod.priority >= turn_priority)
        return self._result

    @property
    def _untried_count(self) -> int:
        return len(self._place_in_order) - len(self._result.placed) - len(self._result.missed)

    def _walk(self, members: Sequence[PodState], is_wanted: Callable[[PodState], bool]) -> None:
        result = self._result
        for pod in members:
            if pod in result.placed or pod in result.missed or not is_wanted(pod):
                continue
            if partition := self._group.partitions.get(pod):
                self._try_partition(partition)
            else:
                self._try(pod, self._domain, self._untried_count, result)

    def _try(self, pod: PodState, domain: int, left: int, result: Result) -> None:
        mark = self._trial.mark
        self._trial.lift_nomination(pod)
        likeness = self._placer.cluster.queue.likeness
        known = self._failures.get((likeness(pod), domain)) if self._failures else None
        outcome = known or self._find(pod, domain, left)
        if isinstance(outcome, Failure):
            self._trial.undo_to(mark)
            result.missed[pod] = self._failures[likeness(pod), domain] = outcome
            return
        for victim in outcome.plan.victims if outcome.plan else ():
            self._trial.suppose_gone(victim)
        if outcome.plan and outcome.plan.excused and pod not in self._placer.cluster.excused:
            for member in self._group.members:
                self._trial.excuse(member)
        self._trial.place(pod, outcome.node)
        self._need.count(pod, 1)
        self._added.append(pod)
        self._failures.clear()
        result.placed[pod] = outcome

    def _find(self, pod: PodState, domain: int, left: int) -> Placement | Failure:
        bounds = self._refine(pod, self._layout.bounds(pod, domain, self._added, left))
        keeps_choice = self._keeps_choices and self._placer.choices.has_room(len(self._added))
        outcome = self._placer.find(pod, bounds, keeps_choice=keeps_choice)
        if self._planner and isinstance(outcome, Failure) and (plan := self._planner(pod, outcome, self._added)):
            return Placement(plan.node, plan=plan)
        return outcome

    def _try_partition(self, partition: Partition) -> None:
        members = sorted(partition.pending, key=self._place_in_order.__getitem__)
        has_request = partition.topology is not None
        candidates: Candidates | Refusal = Candidates([self._domain], [len(members)])
        if has_request:
            upper_bounds = UpperBounds(self._placer)
            candidates = upper_bounds.candidates(self._layout, partition.pending, partition, self._domain, self._added)
            if self._planner and isinstance(candidates, Candidates):  # victims can make more room than there is now
                candidates = Candidates(candidates.domains, [len(members)] * len(candidates.domains))
        if isinstance(candidates, Refusal):
            self._result.missed |= dict.fromkeys(members, group_failure(candidates))
            return
        mark, left = self._trial.mark, len(members) if has_request else self._untried_count

        def attempt(domain: int) -> Result:
            result = Result()
            for tried, pod in enumerate(members):
                self._try(pod, domain, left - tried, result)
            result.is_enough = self._need.is_ready(partition)
            return result

        search = DomainSearch(candidates, attempt, lambda result: self._undo(result, mark))
        if winner := search.winner(self._need.lacks(partition)):
            self._result.placed |= winner.placed
            self._result.missed |= winner.missed
        else:
            miss = search.nearest_miss()
            for pod in members:
                self._result.missed[pod] = group_failure(partition.unready, miss.missed.get(pod, miss.first_miss))

    def _undo(self, result: Result, mark: int) -> None:
        self._trial.undo_to(mark)
        for pod in reversed(result.placed):
            self._need.count(pod, -1)
            self._added.pop()
        self._failures.clear()
