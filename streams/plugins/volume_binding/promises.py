"""The volumes among a pod's allocations, and how a promise ends before its pod leaves."""

from collections.abc import Iterable, Iterator

from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.storage.objects import PersistentVolumeClaim
from streams.model.records import Allocation, VolumePromise, Volumes
from streams.plugins.volume_binding.inventory import Inventory


def promises_in(allocations: Iterable[Allocation]) -> Iterator[VolumePromise]:
    return (promise for each in allocations if isinstance(each, Volumes) for promise in each.volumes)


def end_lapsed_promises(cluster: Cluster, inventory: Inventory, claim_key: str) -> None:
    """Those to a claim that is gone leave their rows, since their volumes may be another's by the time it is back."""
    claim = cluster.all(PersistentVolumeClaim).get(claim_key)
    for pod, (lapsed, node) in list(inventory.promises.get(claim_key, {}).items()):
        if claim is None or claim.uid != lapsed.uid:
            others = tuple(each for each in pod.allocations if not isinstance(each, Volumes))
            left = tuple(promise for promise in promises_in(pod.allocations) if promise != lapsed)
            cluster.cut_allocations(pod, node, (Volumes(left), *others) if left else others)
