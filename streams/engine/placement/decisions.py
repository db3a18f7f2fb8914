"""Makes the outcome of a turn stand: the pod's rows, its place in the queue, and its Decision."""

import zlib

from msgspec import UNSET
from msgspec.structs import asdict, replace

from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import fulfil_nomination
from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.state.entities import LastDecision, PodState, Said
from streams.engine.state.roles import Listener
from streams.model.base.times import SECOND_US
from streams.model.records import Decision, GangSummary


def announce_placement(cluster: Cluster, pod: PodState, placement: Placement, gang: GangSummary | None = None) -> None:
    """The pod already counts on the node."""
    decision = Decision(
        pod=pod.reference,
        scheduler_name=pod.object.shape.scheduler_name,
        status="Scheduled",
        node=placement.node.name,
        gang=gang,
        nodes=UNSET if placement.explanation is None else placement.explanation,
    )
    for allocation in pod.allocations:
        decision = replace(decision, **asdict(allocation))
    pod.decision_id = cluster.send(decision)
    cluster.decided.add(pod, pod.decision_id)
    choice = pod.choice = placement.choice
    if choice:
        choice.decision_id, choice.time = decision.id, decision.time
        cluster.tally.choices[decision.id] = choice
    pod.pending = False
    cluster.queue.remove(pod)
    cluster.unbound[pod.key] = pod
    cluster.store.loads_changed.add(pod.key)
    cluster.changes.arrived.append(pod.object)
    cluster.changes.crowded.add(placement.node)
    waited_us = 0
    if pod.progress:
        fulfil_nomination(cluster, pod, placement.node)
        waited_us = cluster.waits.waited_us(pod)
        cluster.edit_progress(pod).end_wait()
        cluster.waits.follow(pod)
    cluster.tally.placed_after_seconds.append(waited_us / SECOND_US)
    _count_attempt(cluster, pod, "scheduled")


def undo_placement(cluster: Cluster, pod: PodState) -> None:
    """For a pod that this cycle placed, of which nobody has heard yet. Its wait goes on, and it is due again."""
    cluster.changes.unallocated += pod.allocations
    node = cluster.unplace(pod)
    for plugin in cluster.plugins.overriding(Listener.on_remove):
        plugin.on_remove(pod)
    pod.pending, pod.decision_id, pod.choice = True, "", None
    del cluster.unbound[pod.key]
    for plugin in cluster.plugins.overriding(Listener.on_add):
        plugin.on_add(pod)
    cluster.edit_progress(pod).waiting_since_us = cluster.decided.by_pod[pod].waiting_since_us
    note_waiting(cluster, pod)
    cluster.tally.placed_after_seconds.remove(cluster.waits.waited_us(pod) / SECOND_US)
    cluster.changes.left.append(pod.object)
    cluster.changes.freed.add(node)
    cluster.changes.undone.append(pod)
    cluster.wake(pod)


def announce_failure(
    cluster: Cluster, pod: PodState, failure: Failure, gang: GangSummary | None = None, *, with_group: bool = False
) -> None:
    """Makes a Decision only if it would say something new. `with_group` if another member's message is outdated."""
    decision = _gist(cluster, pod, failure)
    is_news = not decision.says_the_same(pod.last_decision)
    retells = not is_news and (with_group or cluster.rechecks.is_ripe(pod)) and _has_other_message(pod, failure)
    if is_news or retells:
        cluster.decided.add(pod, cluster.send(_waiting_decision(pod, decision, failure, gang)), retells=retells)
        progress = cluster.edit_progress(pod)
        progress.said, progress.message = Said(cluster.now_us, _checksum(failure)), failure.message if gang else ""
    elif pod.said is None:  # an earlier release told it, perhaps a moment ago, and kept no checksum
        cluster.edit_progress(pod).said = Said(cluster.now_us, None)
    if decision != pod.last_decision:
        cluster.changes.retold |= pod.last_decision is not None
        note_waiting(cluster, pod)
        cluster.edit_progress(pod).last_decision = decision
    cluster.park(pod)
    if retells and gang is None:
        cluster.rechecks.wake_line_behind(pod)
    _count_attempt(cluster, pod, "error" if failure.status == "Error" else "unschedulable")


def is_outdated(cluster: Cluster, pod: PodState, failure: Failure) -> bool:
    """Whether the pod's last message is wrong, and old enough to be put right."""
    return cluster.rechecks.is_ripe(pod) and _has_other_message(pod, failure)


def _has_other_message(pod: PodState, failure: Failure) -> bool:
    return pod.said is not None and pod.said.checksum != _checksum(failure)


def _checksum(failure: Failure) -> int:
    return zlib.crc32(failure.message.encode(errors="replace"))


def _gist(cluster: Cluster, pod: PodState, failure: Failure) -> LastDecision:
    decision = failure.last_decision(pod.nomination.node if pod.nomination else None)
    if pod.object.uses_devices and not pod.nomination:  # a nominee is making room beside the devices that it has
        plugins = cluster.plugins.overriding(Allocator.to_deallocate)
        entries = [entry for plugin in plugins for entry in plugin.to_deallocate(pod, failure.reasons)]
        decision = replace(decision, deallocate=tuple(entries))
    return decision


def _waiting_decision(pod: PodState, decision: LastDecision, failure: Failure, gang: GangSummary | None) -> Decision:
    nominated = f"{decision.node} is held until its victims are gone; " if decision.node else ""
    return Decision(
        pod=pod.reference,
        scheduler_name=pod.object.shape.scheduler_name,
        status=decision.status,
        node=decision.node,
        message=nominated + failure.message,
        reasons=failure.reasons,
        gang=gang,
        wait_reason=decision.wait_reason,
        resource_claims=decision.deallocate or UNSET,
        nodes=UNSET if failure.explanation is None else failure.explanation,
    )


def note_waiting(cluster: Cluster, pod: PodState) -> None:
    """Most pods are placed in the step that brings them, and so never need this row."""
    if pod.waiting_since_us is None:
        cluster.edit_progress(pod).waiting_since_us = cluster.now_us


def _count_attempt(cluster: Cluster, pod: PodState, result: str) -> None:
    key, attempts = (pod.own_profile.name, result), cluster.tally.attempts
    attempts[key] = attempts.get(key, 0) + 1
