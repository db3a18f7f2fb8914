"""Whether a pod's claims are ready to be used."""

from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.pod.objects import Claim
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.model.records import WaitReason


class ClaimFault(NamedTuple):
    rank: int  # of a pod's faults, the one that ranks lowest is reported
    message: str
    wait_reason: WaitReason = "Unschedulable"


def claim_fault(cluster: Cluster, namespace: str, wanted: Claim) -> ClaimFault | None:
    claim = cluster.all(PersistentVolumeClaim).get(f"{namespace}/{wanted.name}")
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
    storage_class = cluster.all(StorageClass).get(claim.storage_class_name)
    if not claim.volume_name and storage_class and storage_class.waits_for_consumer:
        advice = "bind it first, or use kube-scheduler for this pod"
        message = f"{title} waits for its first consumer, and Moorline does not provision volumes: {advice}"
        return ClaimFault(4, message, "Unsupported")
    if not (claim.volume_name and claim.bind_completed):
        return ClaimFault(5, "pod has unbound immediate PersistentVolumeClaims")
    if claim.volume_name not in cluster.all(PersistentVolume):
        return ClaimFault(6, f'persistentvolume "{claim.volume_name}" not found')
    return None
