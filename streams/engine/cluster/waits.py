"""How long pods have waited, against the times from which some rule treats them differently."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from streams.engine.base.timers import Timers
from streams.engine.cluster.rechecks import Rechecks
from streams.engine.cluster.saved import Clock
from streams.engine.state.entities import PodState
from streams.engine.state.policy import Profile

_FOLLOWED = ("Unschedulable", "Preempting")  # time alone helps no other


class Waits:
    """A pod's deadline needs no row, since it follows from the start of its wait."""

    def __init__(self, clock: Clock, rechecks: Rechecks) -> None:
        self._clock = clock
        self._rechecks = rechecks
        self.limits_us: Mapping[Profile, Sequence[int]] = {}  # each in rising order
        self.timers = Timers()  # by pod key

    def waited_us(self, pod: PodState) -> int:
        since_us = pod.waiting_since_us
        return 0 if since_us is None else self._clock.now_us - since_us

    def stage(self, pod: PodState) -> int:
        """How many of its profile's limits the pod's wait has reached."""
        return bisect_right(self.limits_us[pod.own_profile], self.waited_us(pod))

    def follow(self, pod: PodState) -> int:
        """Call it when the pod's last Decision changes, or its timer fires. Returns its stage, if it is followed."""
        self._rechecks.follow(pod)
        decision, since_us = pod.last_decision, pod.waiting_since_us
        if not (pod.pending and decision and decision.status in _FOLLOWED) or since_us is None:
            self.timers.set(pod.key, None)
            return 0
        limits_us, stage = self.limits_us[pod.own_profile], self.stage(pod)
        self.timers.set(pod.key, since_us + limits_us[stage] if stage < len(limits_us) else None)
        return stage
