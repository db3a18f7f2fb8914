"""A quick test of whether any of some nodes might take a cohort's pod. It spares most cohorts their filters."""

from collections.abc import Callable, Hashable

import numpy as np

from streams.engine.base.columns import Integers, Mask, Values
from streams.engine.cluster.queue import Cohort
from streams.engine.placement.placer import Placer
from streams.engine.placement.reads import key_reader
from streams.engine.placement.rule import Rule
from streams.engine.retry.hints import RetryHints
from streams.engine.state.entities import PodState


class FixedRules:
    """The rules that give no hints, such as taints and node affinity. Only a change to a Node or pod lifts them."""

    def __init__(self, placer: Placer) -> None:
        self.placer = placer
        filtering = placer.cluster.plugins.overriding(Rule.local_filters)
        rules = [rule for rule in filtering if not isinstance(rule, RetryHints)]
        self.names = {rule.name for rule in rules}
        self.key_of = key_reader(rules)

    def accepted(self, pod: PodState, slots: Integers) -> Mask:
        accepted = np.ones(len(slots), np.bool_)
        for check in self.placer.views.of(pod).filters:
            if check.plugin in self.names:
                accepted &= np.logical_not(check.rejects(slots))
        return accepted


class Openings:
    def __init__(self, rules: FixedRules, slots: Integers, room: Callable[[str], Values]) -> None:
        """`room` gives what each of the slots has of a resource, as things then stand."""
        self.slots = slots
        self.room = room
        self._rules = rules
        self._nodes = rules.placer.cluster.nodes
        self._accepted: dict[Hashable, Mask | None] = {}  # by the fixed rules' key
        self._most_room: dict[tuple[int, str], float] = {}  # by the id of such a mask
        self._touch_count = self._nodes.touch_count

    def might_take(self, cohort: Cohort) -> bool:
        accepted = self._accepted_for(cohort.sample)
        if accepted is None:
            return False
        if self._touch_count != self._nodes.touch_count:
            self._touch_count, self._most_room = self._nodes.touch_count, {}
        for resource, amount in cohort.needs.requests.items() if cohort.needs else ():
            key = (id(accepted), resource)
            if key not in self._most_room:
                self._most_room[key] = self.room(resource)[accepted].max().item()
            if amount > self._most_room[key]:
                return False
        return True

    def _accepted_for(self, pod: PodState) -> Mask | None:
        key = self._rules.key_of(pod)
        try:
            return self._accepted[key]
        except KeyError:
            accepted = self._rules.accepted(pod, self.slots)
            return self._accepted.setdefault(key, accepted if accepted.any() else None)
