"""Whose each volume is: nobody's, a claim's by its `claimRef`, or a claim's by a promise."""

from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.kinds.storage.objects import Grade, PersistentVolume, PersistentVolumeClaim
from streams.model.records import VolumePromise
from streams.plugins.volume_binding.pool import Pool, is_offered


class Promise(NamedTuple):
    entry: VolumePromise
    node: NodeState


class Inventory:
    def __init__(self, cluster: Cluster) -> None:
        self._volumes = cluster.all(PersistentVolume)
        self._offered: dict[Grade, dict[str, PersistentVolume]] = {}
        self._referring: dict[str, set[str]] = {}  # the volumes' names, by the key in their `claimRef`
        self._pools: dict[Grade, Pool] = {}
        self.promises: dict[str, dict[PodState, Promise]] = {}  # by claim key and carrier
        self.promised: dict[str, dict[PodState, str]] = {}  # the claim's key, by volume name and carrier
        for volume in self._volumes.values():
            self.add_volume(volume)

    def add_volume(self, volume: PersistentVolume) -> None:
        if volume.claim_ref:
            self._referring.setdefault(volume.claim_ref.key, set()).add(volume.name)
        elif is_offered(volume):
            self._offered.setdefault(volume.grade, {})[volume.name] = volume
            # A local volume comes back as it was after each use, and that must not cost a new pool.
            if volume.grade in self._pools and not self._pools[volume.grade].describes(volume):
                del self._pools[volume.grade]
            self._update_pool(volume)

    def remove_volume(self, volume: PersistentVolume) -> None:
        if volume.claim_ref:
            self._referring[volume.claim_ref.key].remove(volume.name)
            if not self._referring[volume.claim_ref.key]:
                del self._referring[volume.claim_ref.key]
        elif is_offered(volume):
            del self._offered[volume.grade][volume.name]
            self._update_pool(volume)
            if not self._offered[volume.grade]:
                del self._offered[volume.grade]
                self._pools.pop(volume.grade, None)

    def add_promise(self, promise: VolumePromise, pod: PodState, node: NodeState) -> None:
        key = f"{pod.object.namespace}/{promise.claim}"
        self.promises.setdefault(key, {})[pod] = Promise(promise, node)
        if promise.volume:
            self.promised.setdefault(promise.volume, {})[pod] = key
            self._update_pool(self._volumes.get(promise.volume))

    def remove_promise(self, promise: VolumePromise, pod: PodState) -> None:
        key = f"{pod.object.namespace}/{promise.claim}"
        del self.promises[key][pod]
        if not self.promises[key]:
            del self.promises[key]
        if promise.volume:
            del self.promised[promise.volume][pod]
            if not self.promised[promise.volume]:
                del self.promised[promise.volume]
            self._update_pool(self._volumes.get(promise.volume))

    def pool(self, grade: Grade) -> Pool | None:
        if grade not in self._pools and grade in self._offered:
            self._pools[grade] = Pool(self._offered[grade].values(), self.promised)
        return self._pools.get(grade)

    def node_promised_to(self, claim: PersistentVolumeClaim) -> str:
        """That of its first promise to provision, if it has one."""
        carriers = self.promises.get(claim.key, {}).items()
        found = [(pod.load_time_us, pod.order, node.name) for pod, (promise, node) in carriers if promise.provision]
        return min(found)[-1] if found else ""

    def volume_kept_for(self, claim: PersistentVolumeClaim) -> PersistentVolume | None:
        """The feed outranks a promise: no binder could write one whose volume has gone to another claim."""
        promised = (promise.volume for promise, _ in self.promises.get(claim.key, {}).values())
        for name in sorted({*promised, *self._referring.get(claim.key, ())}):
            volume = self._volumes.get(name)
            if volume and _suits(volume, claim) and not is_claimed_by_another(volume, claim):
                return volume
        return None

    def _update_pool(self, volume: PersistentVolume | None) -> None:
        if volume and (pool := self._pools.get(volume.grade)):
            pool.set_free(volume.name, volume.name in self._offered[volume.grade] and volume.name not in self.promised)


def is_claimed_by_another(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    return volume.claim_ref not in (None, (claim.key, ""), (claim.key, claim.uid))


def _suits(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    return volume.grade == claim.grade and not volume.terminating and volume.capacity_bytes >= (claim.size_bytes or 0)
