"""When the earmark's owner can start, going by the deadlines of the pods in its way. It changes nothing."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from streams.engine.base.columns import ALL
from streams.engine.cluster.trial import Trial
from streams.engine.groups.attempt import Attempt
from streams.engine.groups.lookup import layout_of
from streams.engine.groups.protocols import WHOLE_CLUSTER, Group, Tactic
from streams.engine.placement.checks import Bounds, FixedFilter, Refusal
from streams.engine.placement.outcomes import Failure, Placement, Plan
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.model.base.times import parse_time
from streams.plugins.coscheduling.earmarks.drain_plan import foreseeable
from streams.plugins.coscheduling.gang import NAME

_LAST_TIME_US = parse_time("9999-12-31T00:00:00Z")  # a record could not state a much later one


def _end_us(pod: PodState) -> int | None:
    deadline_us = pod.object.shape.active_deadline_us
    return None if deadline_us is None or pod.start_us + deadline_us > _LAST_TIME_US else pod.start_us + deadline_us


class ExpectedStart:
    def __init__(self, placer: Placer, node_names: Sequence[str], first: PodState, group: Group | None) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._first = first
        self._group = group
        self._nodes = [node for node in map(placer.cluster.nodes.known, node_names) if node]
        self._earmarked = np.zeros(placer.cluster.nodes.capacity, np.bool_)
        self._earmarked[[node.slot for node in self._nodes]] = True
        self._elsewhere = FixedFilter(NAME, "node(s) were not earmarked", ~self._earmarked)

    def find_us(self) -> int | None:
        fellows = set(self._group.placed if self._group else ())
        others = (pod for node in self._nodes for _, pod in sorted(node.pods.items()) if pod not in fellows)
        ends_us = {pod: end_us for pod in others if (end_us := _end_us(pod)) is not None}
        times_us = sorted(set(ends_us.values()))
        with self._cluster.nominees.lifted(self._group.pending if self._group else [self._first]):
            index = bisect_left(times_us, True, key=partial(self._fits_at, ends_us))
        return times_us[index] if index < len(times_us) else None

    def _fits_at(self, ends_us: dict[PodState, int], time_us: int) -> bool:
        with Trial(self._cluster) as trial:
            for pod, end_us in ends_us.items():
                if end_us <= time_us:
                    trial.suppose_gone(pod)
            return self._meets_need(self._group) if self._group else self._finds_node(self._first)

    def _finds_node(self, pod: PodState) -> bool:
        outcome = self._placer.find(pod, Bounds([self._elsewhere]))
        return isinstance(outcome, Placement) or self._whatever_the_load(pod, outcome, ()) is not None

    def _meets_need(self, group: Group) -> bool:
        layout = layout_of(self._cluster, group, self._first)
        domains = layout.candidates(None, WHOLE_CLUSTER)
        if isinstance(domains, Refusal):
            return False
        # The nodes come from one placement, so one domain has them all.
        domain = int(domains[layout.sums(self._earmarked.astype(np.float64))[domains].argmax()])
        for tactic in chain([Tactic(group.members)], group.further_tactics(self._placer)):
            with Trial(self._cluster) as trial:
                attempt = Attempt(self._placer, trial, group, layout, domain, self._whatever_the_load)
                if attempt.run(Tactic(tactic.members, partial(self._confine, tactic)), self._first.priority).is_enough:
                    return True
        return False

    def _confine(self, tactic: Tactic, pod: PodState, bounds: Bounds) -> Bounds:
        bounds = tactic.refine(pod, bounds)
        return replace(bounds, filters=(*bounds.filters, self._elsewhere))

    def _whatever_the_load(self, pod: PodState, failure: Failure, _: Sequence[PodState]) -> Plan | None:
        if failure.bounds is None or failure.resolvable_nodes is None:
            return None
        passing = self._earmarked.copy()
        for check in foreseeable(self._cluster, self._placer.filters(pod, failure.bounds)):
            passing &= np.logical_not(check.rejects(ALL))
        return next((Plan(node, []) for node in self._nodes if passing[node.slot]), None)
