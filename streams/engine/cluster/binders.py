"""What each scheduler name's binder has said that it can do."""

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.events import BinderStatus

BINDER_STATUS = "BinderStatus"  # in `Changes.kinds`

_NOTES = "binder/"


def note_binder_status(cluster: Cluster, status: BinderStatus) -> None:
    key, note = _NOTES + status.scheduler_name, {"writes": sorted(set(status.writes))}
    if cluster.store.note(key) != note:
        cluster.store.put_note(key, note)
        cluster.changes.kinds.add(BINDER_STATUS)
        cluster.nodes.invalidate()  # local filters may depend on it


def binder_writes(cluster: Cluster, pod: PodState, field: str) -> bool:
    """A binder that ignored this field of a Decision would bind the pod, and leave it stranded on its node."""
    name = binder_status_name(cluster, pod)
    if name is None:
        return cluster.is_shadow or cluster.clock.is_from_files
    return field in cluster.store.note(_NOTES + name)["writes"]


def binder_status_name(cluster: Cluster, pod: PodState) -> str | None:
    """The scheduler name in the status that counts for the pod, which may be empty. None if there is no status."""
    return next((name for name in (pod.object.shape.scheduler_name, "") if cluster.store.note(_NOTES + name)), None)
