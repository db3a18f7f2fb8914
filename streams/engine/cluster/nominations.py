"""How a Preempting pod's nomination to a node begins and ends."""

from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.nominees import strength
from streams.engine.state.entities import NodeState, Nomination, PodState


def nominate(cluster: Cluster, pod: PodState, new: Nomination) -> None:
    """It displaces the weaker nominees of its node, other than those of its own group."""
    old = pod.nomination
    if old == new:
        return
    clear_nomination(
        cluster, pod, frees_room=old is not None and (old.node, old.exclusive) != (new.node, new.exclusive)
    )
    set_nomination(cluster, pod, new)
    for _, other in sorted(cluster.nominees.node_of[pod].nominees.items()):
        if (
            other.nomination
            and strength(other) < pod.priority
            and not (new.group and other.nomination.group == new.group)
        ):
            give_up_nomination(cluster, other)


def set_nomination(cluster: Cluster, pod: PodState, new: Nomination) -> None:
    """For a pod that has none. It displaces nobody."""
    cluster.edit_progress(pod).nomination = new
    cluster.nominees.add(pod)
    cluster.changes.crowded.add(cluster.nominees.node_of[pod])


def clear_nomination(cluster: Cluster, pod: PodState, *, frees_room: bool = True) -> None:
    if pod.nomination:
        cluster.nominees.remove(pod)
        cluster.changes.left.append(pod.object)
        if frees_room:
            cluster.changes.freed.add(cluster.nodes.by_name[pod.nomination.node])
        cluster.edit_progress(pod).nomination = None


def fulfil_nomination(cluster: Cluster, pod: PodState, node: NodeState) -> None:
    """The pod is placed. An exclusive nomination kept out even those who may now make it a victim."""
    if pod.nomination:
        clear_nomination(cluster, pod, frees_room=pod.nomination.exclusive or pod.nomination.node != node.name)


def give_up_nomination(cluster: Cluster, pod: PodState) -> None:
    """Clears it, and those that the pod's group got with it. The pods start afresh."""
    if pod.nomination:
        for nominee in {pod, *cluster.nominees.of_group.get(pod.nomination.group, ())}:
            clear_nomination(cluster, nominee)
            cluster.wake(nominee)
