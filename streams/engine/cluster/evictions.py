"""A victim's way out: it is evicted and waited for, and then goes or is spared."""

from msgspec import UNSET

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import give_up_nomination
from streams.engine.state.entities import PATIENCE_US, Departure, NodeState, PodState
from streams.model.events import EvictionResult
from streams.model.records import Eviction, EvictionReason

_LONGEST_REFUSAL = 300  # characters


def evict(
    cluster: Cluster, victim: PodState, preemptor: PodState, reason: EvictionReason | None, grounds: str = ""
) -> None:
    """With no reason, the victim is only waited for. No pod gets a second Eviction while the first stands."""
    if victim.departure and (victim.departure.eviction or reason is None):
        return
    if reason:
        message = f"evicted to make room for {preemptor.key}" + (f": {grounds}" if grounds else "")
        send_eviction(cluster, victim, preemptor, reason, message)
    else:
        _set_departure(cluster, victim, Departure(cluster.now_us, ""))


def send_eviction(
    cluster: Cluster, victim: PodState, for_pod: PodState, reason: EvictionReason, message: str, to: str = ""
) -> None:
    assert victim.node is not None
    eviction = Eviction(
        pod=victim.reference,
        scheduler_name=for_pod.object.shape.scheduler_name,
        node=victim.node.name,
        reason=reason,
        message=message,
        for_pod=for_pod.reference,
        to=to or UNSET,
    )
    cluster.changes.kinds.add("Eviction")
    _set_departure(cluster, victim, Departure(cluster.now_us, cluster.send(eviction), reason, message, for_pod.key))


def awaits_a_victim(cluster: Cluster, pod: PodState) -> bool:
    for key, uid in pod.nomination.victims if pod.nomination else ():
        victim = cluster.pods.get(key)
        if victim and victim.object.uid == uid and victim.departure:
            return True
    return False


def nominees_that_give_way(cluster: Cluster, pod: PodState, nominated: NodeState) -> list[PodState]:
    """Once its victims are gone, a pod with an exclusive nomination does not wait for those of other nominees.

    Else the two would keep each other out, and a scheduler that goes by priority would fill the room again and again.
    """
    if not (pod.nomination and pod.nomination.exclusive) or awaits_a_victim(cluster, pod):
        return []
    return [other for other in nominated.nominees.values() if other.nomination and not other.nomination.exclusive]


def answer_eviction(cluster: Cluster, result: EvictionResult) -> None:
    victim = cluster.pods.get(f"{result.namespace}/{result.name}")
    if result.evicted or victim is None or not victim.is_leaving or not victim.has_uid(result.uid):
        return
    if victim.departure and result.eviction in ("", victim.departure.eviction):
        refusal = result.message[:_LONGEST_REFUSAL].removesuffix(".")
        spare_victim(cluster, victim, "its eviction was refused" + (f": {refusal}" if refusal else ""))


def spare_victim(cluster: Cluster, victim: PodState, cause: str) -> None:
    """Gives up on a victim that will not go."""
    progress = cluster.edit_progress(victim)
    progress.spared_until_us, progress.spared_for = cluster.now_us + PATIENCE_US, cause
    _set_departure(cluster, victim, None)
    for nominee in list(cluster.nominees.waiting_for.get(victim.key, ())):
        give_up_nomination(cluster, nominee)


def note_victim_gone(cluster: Cluster, victim: PodState) -> None:
    """The pod no longer counts on the node where it was a victim."""
    progress = cluster.edit_progress(victim)
    progress.departure, progress.spared_until_us, progress.spared_for = None, None, ""
    cluster.timers.set(victim.key, victim.deadline_us)
    for nominee in cluster.nominees.waiting_for.get(victim.key, ()):
        cluster.wake(nominee)


def _set_departure(cluster: Cluster, victim: PodState, departure: Departure | None) -> None:
    node = cluster.release(victim, supposed=True)  # so that plugins count it anew
    cluster.edit_progress(victim).departure = departure
    cluster.assign(victim, node, supposed=True)
    cluster.timers.set(victim.key, victim.deadline_us)
