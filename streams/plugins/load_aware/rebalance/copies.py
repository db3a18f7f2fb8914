"""A copy of a moving pod looks for a node as its replacement will, and then holds the room. It is in no table."""

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.kinds.pod.objects import Pod


def copy_of(cluster: Cluster, pod: Pod, priority: int, time_us: int) -> PodState:
    """Its key has a second slash, which no pod's can have."""
    new = replace(
        pod, node_name="", phase="", created_us=time_us, scheduled_us=None, initialized_us=None, started_us=None
    )
    copy = PodState(f"{pod.key}/{time_us}", new)
    copy.priority, copy.profile = priority, cluster.policy.profile_for(pod.shape.scheduler_name)
    return copy


def hold(cluster: Cluster, copy: PodState, node_name: str) -> None:
    """As another scheduler's nominee would: against pods of its priority and below, and outside quota."""
    cluster.nominees.add_foreign(copy, node_name)
    if node := cluster.nominees.node_of.get(copy):
        cluster.changes.crowded.add(node)


def release(cluster: Cluster, copy: PodState) -> None:
    if node := cluster.nominees.node_of.get(copy):
        cluster.changes.left.append(copy.object)
        cluster.changes.freed.add(node)
    cluster.nominees.remove_foreign(copy)


def release_all(cluster: Cluster) -> None:
    for copy in [each for each in cluster.nominees.foreign if each.key not in cluster.pods]:
        release(cluster, copy)
