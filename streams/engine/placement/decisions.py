"""Makes the outcome of a turn stand: the pod's rows, its place in the queue, and its Decision."""

from msgspec import UNSET

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import fulfil_nomination
from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.state.entities import PodState
from streams.model.base.times import SECOND_US
from streams.model.records import Decision, GangStatus


def announce_placement(cluster: Cluster, pod: PodState, placement: Placement, gang: GangStatus | None = None) -> None:
    """The pod already counts on the node."""
    pod.decision_id = cluster.send(
        Decision(
            pod=pod.reference,
            scheduler_name=pod.object.shape.scheduler_name,
            status="Scheduled",
            node=placement.node.name,
            gang=gang,
            nodes=UNSET if placement.explanation is None else placement.explanation,
        )
    )
    pod.pending = False
    cluster.queue.remove(pod)
    cluster.unbound[pod.key] = pod
    cluster.store.loads_changed.add(pod.key)
    cluster.changes.arrived.append(pod.object)
    waited_us = 0
    if pod.progress:
        fulfil_nomination(cluster, pod, placement.node)
        progress = cluster.edit_progress(pod)
        if progress.waiting_since_us is not None:
            waited_us = cluster.now_us - progress.waiting_since_us
        progress.waiting_since_us = progress.last_decision = None
    cluster.tally.placed_after_seconds.append(waited_us / SECOND_US)
    _count_attempt(cluster, pod, "scheduled")


def announce_failure(cluster: Cluster, pod: PodState, failure: Failure, gang: GangStatus | None = None) -> None:
    """Sends a Decision only if it would say something new."""
    decision = failure.last_decision(pod.nomination.node if pod.nomination else None)
    if decision != pod.last_decision:
        note_waiting(cluster, pod)
        cluster.edit_progress(pod).last_decision = decision
        cluster.send(
            Decision(
                pod=pod.reference,
                scheduler_name=pod.object.shape.scheduler_name,
                status=decision.status,
                node=decision.node,
                message=f"{decision.node} is held until its victims are gone; {failure.message}"
                if pod.nomination
                else failure.message,
                reasons=failure.reasons,
                gang=gang,
                nodes=UNSET if failure.explanation is None else failure.explanation,
            )
        )
    cluster.queue.park(pod, decision)
    _count_attempt(cluster, pod, "error" if failure.status == "Error" else "unschedulable")


def note_waiting(cluster: Cluster, pod: PodState) -> None:
    """Most pods are placed in the step that brings them, and so never need this row."""
    if pod.progress is None or pod.progress.waiting_since_us is None:
        cluster.edit_progress(pod).waiting_since_us = cluster.now_us


def _count_attempt(cluster: Cluster, pod: PodState, result: str) -> None:
    key, attempts = (pod.own_profile.name, result), cluster.tally.attempts
    attempts[key] = attempts.get(key, 0) + 1
