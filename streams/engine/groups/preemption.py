"""Preemption for a group. Nobody is evicted unless enough of its members then fit."""

from collections.abc import Callable, Sequence

from streams.engine.cluster.evictions import awaits_a_victim
from streams.engine.cluster.nominations import clear_nomination, fulfil_nomination
from streams.engine.cluster.trial import Trial
from streams.engine.groups.attempt import Attempt
from streams.engine.groups.domain_search import Candidates, DomainSearch, Result
from streams.engine.groups.protocols import Group, Layout, Tactic
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.outcomes import Failure, Plan
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import Preemption
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.state.entities import PodState


class GroupPreemption:
    def __init__(self, placer: Placer, preemption: Preemption, group: Group, first: PodState, layout: Layout) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._preemption = preemption
        self._group = group
        self._first = first
        self._layout = layout
        self._waited_us = placer.cluster.now_us - group.waiting_since_us
        self._by_priority = group.preempts_by_priority(first)

    def for_whole_group(self, failed: Result, domains: Sequence[int], meets_need: Callable[[], bool]) -> None:
        """After a turn that placed nobody: keeps, makes or clears the members' nominations."""
        pending = self._group.pending
        resolvable = failed.first_miss is not None and failed.first_miss.is_resolvable
        if resolvable and any(awaits_a_victim(self._cluster, pod) for pod in pending):
            return
        with self._cluster.nominees.lifted(pending):
            result = self._attempt_with_victims(domains) if resolvable else None
            made = [each.plan for each in result.placed.values() if each.plan] if result else []
            if self._preemption.is_premature(made, self._waited_us, meets_need):
                result = None
        placed = result.placed if result else {}
        for pod in pending:
            if pod not in placed:
                clear_nomination(self._cluster, pod)
        plans = {pod: placement.plan or Plan(placement.node, []) for pod, placement in placed.items()}
        exclusive = any(plan.exclusive for plan in plans.values())
        excused = any(plan.excused for plan in plans.values())
        for pod, plan in plans.items():
            self._preemption.carry_out(pod, plan, exclusive=exclusive, excused=excused, group=self._group.name)

    def for_missed_members(self, result: Result) -> None:
        """After a turn that met the need, each may preempt as a lone pod."""
        for pod in self._group.pending:
            if pod in result.placed:
                fulfil_nomination(self._cluster, pod, result.placed[pod].node)
            elif pod.nomination and pod.nomination.group:
                clear_nomination(self._cluster, pod)
        fellows = frozenset((*self._group.placed, *result.placed))
        in_vain = set()
        for pod, failure in result.missed.items():
            key = (self._cluster.queue.likeness(pod), self._group.partitions.get(pod))
            if pod.nomination or (key not in in_vain and self._preemption.plugins_for(pod)):
                self._preemption.for_lone_pod(pod, failure, self._waited_us, fellows)
                if pod.nomination is None:
                    in_vain.add(key)

    def _plugins_for(self, pod: PodState) -> list[Preemptor]:
        return self._preemption.plugins_for(pod, for_group=self._by_priority)

    def _attempt_with_victims(self, domains: Sequence[int]) -> Result | None:
        group, trial = self._group, Trial(self._cluster)
        if not (self._cluster.nodes.count and any(self._plugins_for(pod) for pod, _ in group.shapes)):
            return None

        def attempt(domain: int) -> Result:
            result = Attempt(self._placer, trial, group, self._layout, domain, self._plan).run(Tactic(group.members), 0)
            needs_victims = any(placement.plan for placement in result.placed.values())
            result.is_enough = result.is_enough and needs_victims and self._has_resources_for(result, trial)
            return result

        most = UpperBounds(self._placer).most_with_victims(group, self._layout, domains, self._plugins_for)
        # An attempt stops at the need, so more room than that is no advantage.
        enough = group.fewest_needed if group.needs_only_numbers else len(group.members)
        candidates = Candidates(domains, [min(count, enough) for count in most])
        with trial:
            return DomainSearch(candidates, attempt, lambda _: trial.undo_to(0)).winner(group.fewest_needed)

    def _plan(self, pod: PodState, failure: Failure, added: Sequence[PodState]) -> Plan | None:
        fellows = frozenset((*self._group.placed, *added))
        return self._preemption.plan(pod, failure, fellows, for_group=self._by_priority)

    def _has_resources_for(self, result: Result, trial: Trial) -> bool:
        """Whether the group's minimum of resources is free with the victims gone and no member placed."""
        mark = trial.mark
        for pod in result.placed:
            trial.suppose_gone(pod)
        lacking = self._group.lacking_resources(self._first)
        trial.undo_to(mark)
        return lacking is None
