"""VolumeBinding: a pod goes only where its bound volumes and inline disks can be used."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter, FixedFilter, Refusal
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.plugins.shared.matching import nodes_in_selector
from streams.plugins.shared.unclaimed import Unclaimed
from streams.plugins.volume_binding.claims import claim_fault
from streams.plugins.volume_binding.zones import nodes_outside

_STORAGE_KINDS = frozenset({PersistentVolume.kind, PersistentVolumeClaim.kind, StorageClass.kind})
_DISK_IN_USE = "node(s) had no available disk"
_CLAIM_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)

_Use = tuple[str, str]  # "claim" with its key; or "disk", or "disk alone" for a user that cannot share, with its id


def _uses(shape: Shape) -> Iterator[_Use]:
    for claim in shape.claims:
        yield "claim", f"{shape.namespace}/{claim.name}"
    for disk in shape.disks:
        yield "disk", disk.id
        if not disk.shareable:
            yield "disk alone", disk.id


class _UnclaimedAnywhere(Unclaimed[_Use]):
    def _clashes(self, at: At) -> Values:
        users = super()._clashes(ALL)
        return np.full_like(users, users.sum())[at]

    def weighed_nodes(self) -> Mask:
        users: Floats = super()._clashes(ALL)
        return users > 0


class VolumeBinding(Plugin, Listener, Rule, RetryHints):
    name = "VolumeBinding"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._users: NodeSums[_Use] = NodeSums(self.nodes)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.claims or pod.object.shape.disks:
            for use in _uses(pod.object.shape):
                self._users.add(use, node.slot, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.claims or pod.object.shape.disks:
            for use in _uses(pod.object.shape):
                self._users.add(use, node.slot, -1)

    def admit(self, pod: PodState) -> Refusal | None:
        shape = pod.object.shape
        if not shape.claims or self.name not in pod.own_profile.filters:
            return None
        faults = filter(None, (claim_fault(self.cluster, shape.namespace, claim) for claim in shape.claims))
        first = min(faults, key=lambda fault: fault.rank, default=None)
        return Refusal(self.name, first.message, wait_reason=first.wait_reason) if first else None

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        shape = pod.object.shape
        if not (shape.claims or shape.disks):
            return ()
        filters: list[Filter] = []
        if shape.disks:
            clashing = [("disk alone" if disk.shareable else "disk", disk.id) for disk in shape.disks]
            filters.append(Unclaimed(self.name, _DISK_IN_USE, self._users, clashing, _uses))
        known = self.cluster.all(PersistentVolumeClaim)
        claims = [known[key] for kind, key in _uses(shape) if kind == "claim" and key in known]
        if single := [("claim", claim.key) for claim in claims if claim.single_pod]:
            filters.append(_UnclaimedAnywhere(self.name, _CLAIM_IN_USE, self._users, single, _uses))
        return filters + self._volume_filters(claims)

    def _volume_filters(self, claims: list[PersistentVolumeClaim]) -> list[Filter]:
        known = self.cluster.all(PersistentVolume)
        volumes = [known[claim.volume_name] for claim in claims if claim.volume_name in known]
        filters: list[Filter] = []
        for volume in volumes:
            if volume.node_affinity is not None:
                message = "node(s) didn't match PersistentVolume's node affinity"
                filters.append(FixedFilter(self.name, message, ~nodes_in_selector(self.nodes, volume.node_affinity)))
        for volume in volumes:
            if volume.zones:
                outside = self.nodes.memo((self.name, volume.zones), partial(nodes_outside, self.nodes, volume.zones))
                filters.append(FixedFilter(self.name, "node(s) had no available volume zone", outside))
        return filters

    def take_news(self, changes: Changes) -> WakeTest | None:
        if not _STORAGE_KINDS.isdisjoint(changes.kinds):
            return lambda pod: bool(pod.object.shape.claims or pod.object.shape.disks)
        freed = {use for pod in changes.left if pod.shape.claims or pod.shape.disks for use in _uses(pod.shape)}
        return (lambda pod: not freed.isdisjoint(_uses(pod.object.shape))) if freed else None
