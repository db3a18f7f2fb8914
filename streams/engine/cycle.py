"""One scheduling cycle: pods take turns, in queue order, until none is due.

`Engine.step_in_stages` runs one for each batch. A group's turn is in groups/turn.py.
"""

import traceback
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

from streams.engine.base.stages import Stages
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import clear_nomination
from streams.engine.groups.lookup import group_of
from streams.engine.groups.turn import GroupTurn
from streams.engine.placement.decisions import announce_failure, announce_placement, undo_placement
from streams.engine.placement.explaining import Explaining
from streams.engine.placement.lender import look_past_soft_limits
from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.preemption.evictor import Evictor
from streams.engine.preemption.preemption import Preemption
from streams.engine.retry.waker import Waker
from streams.engine.spare_turns import SpareTurns
from streams.engine.state.entities import PodState

# A placement can help a pod that was tried before it. Looking for such pods costs a test for each cohort,
# so with many cohorts it is done only every few turns.
_COHORTS_TESTED_PER_TURN = 8
_MOST_QUIET_ROUNDS = 1000  # in a row, with no record


class Cycle:
    def __init__(self, cluster: Cluster, explaining: Explaining) -> None:
        self._cluster = cluster
        self.placer = Placer(cluster, explaining)
        self._preemption = Preemption(self.placer)
        self._spare_turns = SpareTurns(self.placer, self._preemption)
        self.waker = Waker(self.placer, self._preemption)
        self._failures: dict[Hashable, Failure] = {}  # since the cluster last changed

    def run(self) -> Stages[None]:
        """Stops after each turn."""
        cluster, queue = self._cluster, self._cluster.queue
        # 1. Plugins review what the batch and the passing of time mean to them, and to the order of turns.
        self.placer.choices.begin_cycle()
        rules = cluster.plugins.overriding(Rule.label_keys)
        queue.tell_apart_by(frozenset().union(*[rule.label_keys() for rule in rules]))
        for plugin in cluster.plugins.overriding(Plugin.before_cycle):
            plugin.before_cycle(self.placer)
        queue.sort_by(cluster.ranking())
        # 2. The parked pods that the batch could help become due, beside the new ones and some with an old message.
        self.waker.wake()
        self.waker.wake_for_rechecks()
        quiet_rounds, records_before = 0, len(cluster.records)
        while True:
            # 3. The due pods take their turns, in queue order. With none due, idle room is lent in spare turns,
            # and then plugins may evict for their own reasons.
            if self.waker.shortlist.wake_next():
                yield from self._take_turns(iter(self.waker.shortlist.pop, None), self._take_turn)
            else:
                yield from self._take_turns(self._spare_turns.due(), self._spare_turns.take)
                if not cluster.changes:
                    for evictor in cluster.plugins.overriding(Evictor.evict):
                        evictor.evict(self.placer)
                if not cluster.changes:
                    break
            # 4. The parked pods that those turns could help become due again.
            self._failures.clear()
            if cluster.changes:
                self.waker.wake()
            quiet_rounds = quiet_rounds + 1 if len(cluster.records) == records_before else 0
            records_before = len(cluster.records)
            if quiet_rounds > _MOST_QUIET_ROUNDS:
                raise RuntimeError("the cycle does not end: pods keep being retried, and nothing comes of it")
        # 5. What was counted for this cycle alone is forgotten, and the rechecks keep their place.
        cluster.rechecks.save()
        self.placer.choices.end_cycle()
        queue.take_newly_due()
        queue.sort_by(None)
        self._preemption.plans_made.clear()

    def _take_turns(self, pods: Iterable[PodState], take: Callable[[PodState], None]) -> Stages[None]:
        """Ends early when it is time to see whom the turns so far could help."""
        cluster = self._cluster
        for turns, pod in enumerate(pods, start=1):
            cluster.nodes.trim()
            try:
                take(pod)
            except Exception as error:
                self._report_fault(pod, error)
            yield
            if 0 < cluster.queue.cohort_count <= turns * _COHORTS_TESTED_PER_TURN and cluster.changes:
                return

    def _take_turn(self, pod: PodState) -> None:
        cluster = self._cluster
        if group := group_of(cluster, pod):
            self._failures.clear()
            GroupTurn(self.placer, self._preemption, group, pod).run()
        else:
            self._take_lone_turn(pod)
        while cluster.changes.undone:
            self._keep_whole(cluster.changes.undone.pop())

    def _report_fault(self, pod: PodState, error: Exception) -> None:
        cluster, members = self._cluster, [pod]
        cluster.warnings.append(f"pod {pod.key} could not be tried:\n{traceback.format_exc()}")
        self._failures.clear()
        with suppress(Exception):  # the fault may lie in finding its group
            members += group.pending if (group := group_of(cluster, pod)) else ()
        failure = Failure("Error", f"{type(error).__name__}: {error}", wait_reason="SchedulerError")
        for member in dict.fromkeys(members):
            if member.pending:
                clear_nomination(cluster, member)
                announce_failure(cluster, member, failure)

    def _take_lone_turn(self, pod: PodState) -> None:
        cluster = self._cluster
        if self._failures and (failure := self._failures.get(self._likeness(pod))):
            announce_failure(cluster, pod, failure)
            return
        # 1. Admit the pod, filter the nodes, and score those that are left.
        keeps_choice = self.placer.choices.has_room()
        if pod.nomination:
            with cluster.nominees.lifted([pod]):
                outcome = self.placer.find(pod, keeps_choice=keeps_choice)
        else:
            outcome = self.placer.find(pod, keeps_choice=keeps_choice)
        # 2. Place it on the best, and say so.
        if isinstance(outcome, Placement):
            cluster.place(pod, outcome.node)
            announce_placement(cluster, pod, outcome)
            self._failures.clear()
            return
        # 3. With no node, look for victims, and nominate the pod to the node that they would free.
        was_nominated = pod.nomination is not None
        self._preemption.for_lone_pod(pod, outcome, cluster.waits.waited_us(pod))
        # 4. If a soft limit refused it, see whether that is all.
        if not pod.nomination:
            outcome = look_past_soft_limits(self.placer, pod, outcome)
        if was_nominated or pod.nomination:
            self._failures.clear()
        else:
            self._failures[self._likeness(pod)] = outcome
        # 5. Say why it waits, and park it.
        announce_failure(cluster, pod, outcome)

    def _keep_whole(self, undone: PodState) -> None:
        """A group that this cycle placed must not start without a member that it needs."""
        self._failures.clear()
        group = group_of(self._cluster, undone)
        if group and not group.incomplete and not group.need().is_met():
            for member in sorted(filter(self._cluster.decided.has_placed, group.placed), key=lambda pod: pod.key):
                undo_placement(self._cluster, member)

    def _likeness(self, pod: PodState) -> Hashable:
        return self._cluster.queue.likeness(pod), self._cluster.waits.stage(pod)
