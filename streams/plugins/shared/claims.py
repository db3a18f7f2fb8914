"""A pod's claims, and which of them the latest storage objects have touched."""

from streams.engine.cluster.cluster import Cluster
from streams.model.base.objects import Object
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass


def claim_keys(shape: Shape) -> list[str]:
    return [f"{shape.namespace}/{claim.name}" for claim in shape.claims]


def known_claims(cluster: Cluster, shape: Shape) -> list[PersistentVolumeClaim]:
    """Each once."""
    known = cluster.all(PersistentVolumeClaim)
    return [known[key] for key in dict.fromkeys(claim_keys(shape)) if key in known]


class TouchedClaims:
    """Those that have changed, or whose volume or class has."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.keys: set[str] = set()
        self.volumes: set[str] = set()
        self.classes: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.keys or self.volumes or self.classes)

    def add(self, changed: Object) -> None:
        """A claim, a volume or a class."""
        by_kind = {PersistentVolume.kind: self.volumes, StorageClass.kind: self.classes}
        by_kind.get(changed.kind, self.keys).add(changed.key)

    def has_one_of(self, shape: Shape) -> bool:
        return not self.keys.isdisjoint(claim_keys(shape)) or any(
            claim.volume_name in self.volumes or claim.grade.storage_class in self.classes
            for claim in known_claims(self._cluster, shape)
        )
