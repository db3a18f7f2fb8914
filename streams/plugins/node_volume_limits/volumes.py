"""Which volumes a pod or an attachment stands for. That changes with claims, volumes and classes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from streams.engine.cluster.cluster import Cluster
from streams.model.base.cloud_disks import Attachable, driver_of
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import (
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from streams.plugins.shared.claims import claim_keys, known_claims

T = TypeVar("T", bound=Hashable)

ObjectKey = tuple[str, str]  # kind and key


class Counted(NamedTuple):
    node_name: str
    volumes: frozenset[Attachable]
    read_from: frozenset[ObjectKey]


class Ledger(Generic[T]):
    """What each pod or attachment counts for, and whom a change to an object concerns."""

    def __init__(self) -> None:
        self.entries: dict[T, Counted] = {}
        self._readers: dict[ObjectKey, set[T]] = {}

    def add(self, owner: T, counted: Counted) -> None:
        self.entries[owner] = counted
        for key in counted.read_from:
            self._readers.setdefault(key, set()).add(owner)

    def pop(self, owner: T) -> Counted:
        counted = self.entries.pop(owner)
        for key in counted.read_from:
            self._readers[key].remove(owner)
            if not self._readers[key]:
                del self._readers[key]
        return counted

    def readers_of(self, key: ObjectKey) -> list[T]:
        return list(self._readers.get(key, ()))


def volumes_of(cluster: Cluster, shape: Shape) -> frozenset[Attachable]:
    of_claims = (_volume_of(cluster, claim) for claim in known_claims(cluster, shape))
    return frozenset((*shape.attachables, *filter(None, of_claims)))


def count_pod(cluster: Cluster, shape: Shape, node_name: str) -> Counted:
    own = ((PersistentVolumeClaim.kind, key) for key in claim_keys(shape))
    read_from = frozenset((*own, *_read_through(cluster, known_claims(cluster, shape))))
    return Counted(node_name, volumes_of(cluster, shape), read_from)


def count_attachment(cluster: Cluster, attachment: VolumeAttachment) -> Counted:
    volume = cluster.all(PersistentVolume).get(attachment.volume_name)
    volumes = [Attachable(attachment.attacher, volume.csi_handle)] if volume and volume.csi_handle is not None else []
    read_from = frozenset([(PersistentVolume.kind, attachment.volume_name)])
    return Counted(attachment.node_name, frozenset(volumes), read_from)


def _volume_of(cluster: Cluster, claim: PersistentVolumeClaim) -> Attachable | None:
    if volume := cluster.all(PersistentVolume).get(claim.volume_name):
        return volume.attachable
    of_class = cluster.all(StorageClass).get(claim.grade.storage_class)
    if of_class and of_class.provisioner:
        return Attachable(driver_of(of_class.provisioner), f"claim {claim.key}")
    return None


def _read_through(cluster: Cluster, claims: Iterable[PersistentVolumeClaim]) -> Iterator[ObjectKey]:
    for claim in claims:
        if claim.volume_name:
            yield PersistentVolume.kind, claim.volume_name
        if claim.volume_name not in cluster.all(PersistentVolume):
            yield StorageClass.kind, claim.grade.storage_class
