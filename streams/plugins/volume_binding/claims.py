"""Whether a pod's claims are ready to be used."""

from typing import NamedTuple

from streams.engine.cluster.binders import binder_writes
from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.kinds.pod.objects import Claim
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.model.records import WaitReason


class ClaimFault(NamedTuple):
    rank: int  # of a pod's faults, the one that ranks lowest is reported
    message: str
    wait_reason: WaitReason = "Unschedulable"


_NO_BINDER = ClaimFault(4, "the binder does not write volumes", "Unsupported")


def is_open(cluster: Cluster, claim: PersistentVolumeClaim) -> bool:
    """Whether it gets its volume only once a pod that uses it has a node."""
    storage_class = cluster.all(StorageClass).get(claim.grade.storage_class)
    return not claim.volume_name and storage_class is not None and storage_class.waits_for_consumer


def claim_fault(cluster: Cluster, pod: PodState, wanted: Claim) -> ClaimFault | None:
    claim = cluster.all(PersistentVolumeClaim).get(f"{pod.object.namespace}/{wanted.name}")
    title = f'persistentvolumeclaim "{wanted.name}"'
    ephemeral = wanted.owner_uid is not None
    if claim is None:
        return ClaimFault(
            0,
            f"waiting for ephemeral volume controller to create the {title}" if ephemeral else f"{title} not found",
        )
    if claim.lost:
        return ClaimFault(1, f'{title} bound to non-existent persistentvolume "{claim.volume_name}"')
    if claim.terminating:
        return ClaimFault(2, f"{title} is being deleted")
    if ephemeral and claim.controller_uid != wanted.owner_uid:
        return ClaimFault(3, f"{title} was not created for this pod")
    if is_open(cluster, claim):
        return None if binder_writes(cluster, pod, "volumes") else _NO_BINDER
    if not (claim.volume_name and claim.bind_completed):
        return ClaimFault(5, "pod has unbound immediate PersistentVolumeClaims")
    if claim.volume_name not in cluster.all(PersistentVolume):
        return ClaimFault(6, f'persistentvolume "{claim.volume_name}" not found')
    return None
