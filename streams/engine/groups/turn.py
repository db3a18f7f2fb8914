"""The turn of a group of pods: enough of them are placed, or none is."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from streams.engine.base.columns import Integers
from streams.engine.cluster.trial import Trial
from streams.engine.groups.anywhere import ANYWHERE
from streams.engine.groups.attempt import Attempt
from streams.engine.groups.domain_search import Candidates, DomainSearch, Result
from streams.engine.groups.lookup import layout_of
from streams.engine.groups.preemption import GroupPreemption
from streams.engine.groups.protocols import Group, Partition, Tactic, needed_members
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.checks import Bounds, Refusal
from streams.engine.placement.decisions import announce_failure, announce_placement, is_outdated
from streams.engine.placement.lender import lacking_nodes, lender_of, look_past_soft_limits
from streams.engine.placement.outcomes import Failure, group_failure, waiting_status
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import Preemption
from streams.engine.state.entities import PodState
from streams.model.records import Reason


class GroupTurn:
    def __init__(self, placer: Placer, preemption: Preemption, group: Group, first: PodState) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._preemption = preemption
        self._group = group
        self._first = first
        self._priority = first.priority
        self._layout = layout_of(placer.cluster, group, first)
        self._trial = Trial(placer.cluster)
        self._domains: Sequence[int] = ()  # the candidates, best first
        self._nearest_miss = Result()  # if the need was not met
        self._keeps_choices = False  # in the next attempt

    def run(self) -> None:
        group = self._group
        if group.incomplete:
            result = Result(missed=dict.fromkeys(group.pending, group_failure(group.incomplete)))
        else:
            # A member's own nomination binds the others, and is lifted only while that member is tried.
            with (
                self._cluster.nominees.lifted(pod for pod in group.pending if pod.nomination and pod.nomination.group),
                self._trial,
            ):
                result = self._decide(may_stand=True)
                self._trial.keep()
        preemption = GroupPreemption(self._placer, self._preemption, group, self._first, self._layout)
        if not result.is_enough:
            preemption.for_whole_group(result, self._domains, lambda: self._rehearse().is_enough)
            self._look_past_soft_limits(result)
        result.missed |= {
            pod: group_failure(refusal) for pod, refusal in group.left_out.items() if pod not in result.missed
        }
        if result.is_enough:
            preemption.for_missed_members(result)
            self._look_past_for_each(result)
        self._announce(result)
        if self._layout is not ANYWHERE and result.placed:  # with an anchor, its limit may allow a wider domain
            for pod in result.missed:
                self._cluster.wake(pod)

    def run_spare(self) -> None:
        """If it places nobody, what the members were told stands."""
        with self._trial:
            result = self._decide(may_stand=True)
            self._trial.keep()
        if result.placed:
            self._announce(Result(result.placed))
            for pod in self._group.pending:
                self._cluster.wake(pod)

    def fails_near(self, slots: Integers) -> bool:
        """Whether the need is unmet in each domain with one of these nodes. False also where only a turn can tell."""
        group, layout = self._group, self._layout
        candidates = UpperBounds(self._placer).candidates(layout, group.members)
        if isinstance(candidates, Refusal) or not group.fewest_needed:
            return False
        is_near = layout.sums(np.bincount(slots, minlength=self._cluster.nodes.capacity).astype(np.float64)) > 0
        near = is_near[candidates.domains].tolist()
        if all(near):
            return False
        nearby = Candidates(list(compress(candidates.domains, near)), list(compress(candidates.most, near)))
        with self._trial:
            return self._search(nearby).winner(group.fewest_needed) is None

    def _search(self, candidates: Candidates) -> DomainSearch:
        return DomainSearch(candidates, self._attempt_all_ways, lambda _: self._trial.undo_to(0))

    def _rehearse(self) -> Result:
        """What another turn would give now. Nothing of it stands."""
        other = GroupTurn(self._placer, self._preemption, self._group, self._first)
        with other._trial:
            result = other._decide(may_stand=False)
        return result if result.is_enough else other._nearest_miss

    def _look_past_soft_limits(self, result: Result) -> None:
        """After a turn that did not meet the need, and made no nomination."""
        group, lender, failure = self._group, lender_of(self._cluster), result.first_miss
        if failure is None or not failure.is_resolvable or any(pod.nomination for pod in group.pending):
            return
        was_refused = any(miss.is_soft for miss in self._nearest_miss.missed.values())
        if not (was_refused and lender.within_hard_limits(needed_members(group))):
            return
        with lender.soft_limits_lifted():
            beyond = self._rehearse()
        if beyond.is_enough:
            result.missed = dict.fromkeys(result.missed, replace(failure, finds_idle_room=True))
        elif failure.is_soft and beyond.first_miss:
            result.missed = dict.fromkeys(result.missed, lacking_nodes(failure, beyond.first_miss))

    def _look_past_for_each(self, result: Result) -> None:
        """After a turn that met the need."""
        seen: dict[Hashable, Failure] = {}
        for pod, failure in result.missed.items():
            if failure.is_soft and not pod.nomination:
                key = (self._cluster.queue.likeness(pod), self._group.partitions.get(pod))
                seen[key] = result.missed[pod] = seen.get(key) or look_past_soft_limits(self._placer, pod, failure)

    def _decide(self, *, may_stand: bool) -> Result:
        """Only the placements of the result stand."""
        group = self._group
        # Closeness is scored only for people to read, and that takes longer than the rest of a member's try.
        self._keeps_choices = may_stand and self._layout is ANYWHERE
        candidates = UpperBounds(self._placer).candidates(self._layout, group.members)
        if isinstance(candidates, Refusal):
            return self._all_missed(group_failure(candidates))
        self._domains = candidates.domains
        if refusal := group.lacking_resources(self._first):
            return self._all_missed(group_failure(refusal))
        # A missed member's own status speaks of one domain. Whether it is hopeless speaks of all, as they are now.
        hopeless = self._hopeless(candidates.domains) if self._layout is not ANYWHERE or group.partitions else None
        search = self._search(candidates)
        result = search.winner(group.fewest_needed)
        if result is None:
            hopeless = self._hopeless(candidates.domains) if hopeless is None else hopeless
            self._nearest_miss = search.nearest_miss()
            return self._all_missed(self._explain(self._nearest_miss, hopeless))
        if hopeless is not None:
            for pod, failure in result.missed.items():
                result.missed[pod] = replace(failure, status=waiting_status(resolvable=pod not in hopeless))
        return result

    def _attempt_all_ways(self, domain: int) -> Result:
        """If all fail, the result is the first's."""
        first = self._attempt(domain, Tactic(self._group.members))
        if first.is_enough:
            return first
        self._trial.undo_to(0)
        for tactic in self._group.further_tactics(self._placer):
            if (further := self._attempt(domain, tactic)).is_enough:
                return further
            self._trial.undo_to(0)
        return first

    def _attempt(self, domain: int, tactic: Tactic) -> Result:
        """Only a turn's first keeps its scores, since most later ones are undone."""
        keeps_choices, self._keeps_choices = self._keeps_choices, False
        attempt = Attempt(self._placer, self._trial, self._group, self._layout, domain, keeps_choices=keeps_choices)
        return attempt.run(tactic, self._priority)

    def _explain(self, miss: Result, hopeless: set[PodState]) -> Failure:
        refusal = self._group.no_room(list(miss.placed))._replace(resolvable=self._group.is_complete_without(hopeless))
        failure = group_failure(refusal, miss.first_miss)
        limit = self._layout.confinement(next(iter(miss.missed), None))
        if limit and limit.plugin not in failure.last_decision().plugins:
            failure.reasons += (Reason(limit.plugin, 0, limit.message),)
        return failure

    def _hopeless(self, domains: Sequence[int]) -> set[PodState]:
        """The members that no removal of other pods could help, in any of these domains."""
        bounds_of: dict[Partition | None, Bounds | None] = {}
        answers: dict[Hashable, bool] = {}
        hopeless = set()
        for pod in self._group.members:
            partition = self._group.partitions.get(pod)
            if partition not in bounds_of:
                bounds_of[partition] = self._widest_bounds(partition, domains)
            bounds, key = bounds_of[partition], (self._cluster.queue.likeness(pod), partition)
            if key not in answers:
                answers[key] = bounds is None or self._placer.is_hopeless(pod, bounds)
            if answers[key]:
                hopeless.add(pod)
        return hopeless

    def _widest_bounds(self, partition: Partition | None, domains: Sequence[int]) -> Bounds | None:
        """None if the partition can go nowhere."""
        if partition and partition.topology:
            found = (self._layout.candidates(partition, within) for within in self._layout.outermost(domains))
            domains = [domain for own in found if not isinstance(own, Refusal) for domain in own.tolist()]
        return self._layout.within(domains) if domains else None

    def _all_missed(self, failure: Failure) -> Result:
        return Result(missed=dict.fromkeys(self._group.members, failure))

    def _announce(self, result: Result) -> None:
        placed = list(result.placed)
        status_of = self._group.finish_turn(placed, self._layout.anchor_name(placed))
        for pod, placement in result.placed.items():
            announce_placement(self._cluster, pod, placement, status_of(pod))
        # Members that were told at different times would otherwise never agree about a number that keeps changing.
        together = any(is_outdated(self._cluster, pod, failure) for pod, failure in result.missed.items())
        for pod in self._group.pending:
            if pod in result.missed:
                announce_failure(self._cluster, pod, result.missed[pod], status_of(pod), with_group=together)
