"""How a Preempting pod's nomination to a node begins and ends."""

from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.nominees import strength
from streams.engine.state.entities import Hold, NodeState, PodState


def nominate(cluster: Cluster, pod: PodState, new: Hold) -> None:
    """It displaces the weaker nominees of its node, other than those of its own group."""
    old = pod.hold
    if old == new:
        return
    clear_nomination(
        cluster, pod, frees_room=old is not None and (old.node, old.exclusive) != (new.node, new.exclusive)
    )
    cluster.edit_progress(pod).hold = new
    cluster.nominees.add(pod)
    for _, other in sorted(cluster.nominees.node_of[pod].holders.items()):
        if other.hold and strength(other) < pod.priority and not (new.group and other.hold.group == new.group):
            give_up_nomination(cluster, other)


def clear_nomination(cluster: Cluster, pod: PodState, *, frees_room: bool = True) -> None:
    if pod.hold:
        cluster.nominees.remove(pod)
        if frees_room:
            cluster.changes.left.append(pod.pod)
            cluster.changes.freed.add(cluster.nodes.by_name[pod.hold.node])
        cluster.edit_progress(pod).hold = None


def fulfil_nomination(cluster: Cluster, pod: PodState, node: NodeState) -> None:
    """The pod is placed. An exclusive nomination kept out even those who may now make it a victim."""
    if pod.hold:
        clear_nomination(cluster, pod, frees_room=pod.hold.exclusive or pod.hold.node != node.name)


def give_up_nomination(cluster: Cluster, pod: PodState) -> None:
    """Clears it, and those that the pod's group got with it. The pods start afresh."""
    if pod.hold:
        for nominee in {pod, *cluster.nominees.of_group.get(pod.hold.group, ())}:
            clear_nomination(cluster, nominee)
            cluster.wake(nominee)
