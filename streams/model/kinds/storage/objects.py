"""Volumes, their claims and their classes, and what CSI drivers report."""

from collections.abc import Mapping
from typing import NamedTuple

from streams.model.base.cloud_disks import Attachable
from streams.model.base.objects import Object
from streams.model.base.selectors.objects import Labels, LabelSelector, NodeSelector


class Grade(NamedTuple):
    """What a volume and a claim must agree in."""

    storage_class: str
    volume_mode: str
    attributes_class: str


class ClaimReference(NamedTuple):
    key: str
    uid: str  # empty for any claim of that name


class PersistentVolume(Object, frozen=True, kw_only=True):
    kind = "PersistentVolume"

    grade: Grade
    capacity_bytes: int
    access_modes: frozenset[str]
    labels: Labels
    node_affinity: NodeSelector | None
    zones: tuple[tuple[str, tuple[str, ...]], ...]  # each zone or region label that it has, with its values
    claim_ref: ClaimReference | None
    available: bool  # by its phase
    terminating: bool
    attachable: Attachable | None
    csi_handle: str | None


class PersistentVolumeClaim(Object, frozen=True, kw_only=True):
    kind = "PersistentVolumeClaim"

    grade: Grade
    size_bytes: int | None  # None in what an earlier release stored or sent
    access_modes: frozenset[str]
    selector: LabelSelector | None
    selected_node: str
    volume_name: str
    bind_completed: bool
    lost: bool
    terminating: bool
    controller_uid: str | None


class StorageClass(Object, frozen=True, kw_only=True):
    kind = "StorageClass"

    waits_for_consumer: bool
    provisioner: str  # empty if it has none
    allowed_topologies: NodeSelector | None


class CSINode(Object, frozen=True, kw_only=True):
    kind = "CSINode"

    limits: Mapping[str, int]  # by driver; only those that have one


class CSIDriver(Object, frozen=True, kw_only=True):
    kind = "CSIDriver"

    reports_capacity: bool


class VolumeAttachment(Object, frozen=True, kw_only=True):
    kind = "VolumeAttachment"

    attacher: str
    node_name: str
    volume_name: str


class CSIStorageCapacity(Object, frozen=True, kw_only=True):
    kind = "CSIStorageCapacity"

    storage_class: str
    topology: LabelSelector | None  # None is no node
    largest_volume_bytes: int | None
