"""NodeVolumeLimits: a pod goes only where its drivers can attach its volumes."""

from collections.abc import Sequence

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.cloud_disks import Attachable
from streams.model.base.objects import Object
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from streams.plugins.node_volume_limits.attached import Attached
from streams.plugins.node_volume_limits.checks import WithinLimit
from streams.plugins.node_volume_limits.nominees import beside_nominees
from streams.plugins.node_volume_limits.volumes import Ledger, count_attachment, count_pod, volumes_of
from streams.plugins.shared.claims import TouchedClaims


class NodeVolumeLimits(Plugin, Listener, Rule, RetryHints):
    name = "NodeVolumeLimits"
    watches = (
        Node.kind,
        CSINode.kind,
        VolumeAttachment.kind,
        PersistentVolume.kind,
        PersistentVolumeClaim.kind,
        StorageClass.kind,
    )

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._attached = Attached(cluster)
        self._pods: Ledger[PodState] = Ledger()
        self._attachments: Ledger[str] = Ledger()
        self._touched = TouchedClaims(cluster)
        self._eased_drivers: set[str] = set()
        for attachment in cluster.all(VolumeAttachment).values():
            self._add_attachment(attachment)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.claims or pod.object.shape.attachables:
            counted = count_pod(self.cluster, pod.object.shape, node.name)
            self._pods.add(pod, counted)
            self._attached.count(self._attached.by_pods, counted.volumes, node.name, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if pod in self._pods.entries:
            self._attached.count(self._attached.by_pods, self._pods.pop(pod).volumes, node.name, -1)

    def on_object(self, old: Object | None, new: Object | None) -> None:
        match old, new:
            case Node(), Node():
                pass
            case (Node(), _) | (_, Node()):
                self._attached.forget_nodes()
            case (CSINode() | None, CSINode() | None):
                self._attached.on_limits(old, new)
                self._eased_drivers.update(old.limits if old else ())
            case (VolumeAttachment() | None, VolumeAttachment() | None):
                if old:
                    self._ease(self._remove_attachment(old.name))
                if new:
                    self._add_attachment(new)
            case (Object() as changed, _) | (_, Object() as changed):
                self._touched.add(changed)
                self._recount(changed)

    def _recount(self, changed: Object) -> None:
        for pod in self._pods.readers_of((changed.kind, changed.key)):
            assert pod.node is not None
            before = self._pods.entries[pod].volumes
            self.on_release(pod, pod.node)
            self.on_assign(pod, pod.node)
            self._ease(before ^ self._pods.entries[pod].volumes)
        for name in self._attachments.readers_of((changed.kind, changed.key)):
            before = self._remove_attachment(name)
            self._add_attachment(self.cluster.all(VolumeAttachment)[name])
            self._ease(before - self._attachments.entries[name].volumes)

    def _add_attachment(self, attachment: VolumeAttachment) -> None:
        counted = count_attachment(self.cluster, attachment)
        self._attachments.add(attachment.name, counted)
        self._attached.count(self._attached.by_attachments, counted.volumes, counted.node_name, 1)

    def _remove_attachment(self, name: str) -> frozenset[Attachable]:
        counted = self._attachments.pop(name)
        self._attached.count(self._attached.by_attachments, counted.volumes, counted.node_name, -1)
        return counted.volumes

    def _ease(self, volumes: frozenset[Attachable]) -> None:
        self._eased_drivers.update(each.driver for each in volumes if self._attached.is_limited(each.driver))

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        if not (pod.object.shape.claims or pod.object.shape.attachables):
            return ()
        by_driver: dict[str, set[Attachable]] = {}
        for volume in volumes_of(self.cluster, pod.object.shape):
            if self._attached.is_limited(volume.driver):
                by_driver.setdefault(volume.driver, set()).add(volume)
        limits = [WithinLimit(self.name, self.cluster, self._attached, *each) for each in sorted(by_driver.items())]
        if not (limits and self.cluster.nominees.node_of):
            return limits
        limited = {volume for volumes in by_driver.values() for volume in volumes}
        return [*limits, *beside_nominees(self.name, self.cluster, self._attached, pod, limited)]

    def take_news(self, changes: Changes) -> WakeTest | None:
        cluster = self.cluster
        if not cluster.queue.has_any("has attachable volumes", lambda pod: _has_volumes(pod.object.shape)):
            if self._touched or self._eased_drivers:
                self._take_touched()
            return None
        for pod in changes.left:
            if _has_volumes(pod.shape):
                self._ease(volumes_of(cluster, pod.shape))
                if self._touched.has_one_of(pod.shape):  # what it was counted for can no longer be told
                    self._eased_drivers.update(self._attached.limited_drivers)
        # A volume that another pod has brought to a node takes no further slot there.
        brought = {
            each for pod in changes.arrived if _has_volumes(pod.shape) for each in volumes_of(cluster, pod.shape)
        }
        touched, drivers = self._take_touched()
        if touched and any(touched.has_one_of(nominee.object.shape) for nominee in cluster.nominees.node_of):
            return lambda pod: True  # the slots that a nominee waits for may now be another driver's, or none

        def could_help(pod: PodState) -> bool:
            volumes = volumes_of(cluster, pod.object.shape)
            return touched.has_one_of(pod.object.shape) or any(
                volume.driver in drivers or volume in brought for volume in volumes
            )

        return could_help if touched or drivers or brought else None

    def _take_touched(self) -> tuple[TouchedClaims, set[str]]:
        taken = self._touched, self._eased_drivers
        self._touched, self._eased_drivers = TouchedClaims(self.cluster), set()
        return taken


def _has_volumes(shape: Shape) -> bool:
    return bool(shape.claims or shape.attachables)
