"""Builds the storage kinds."""

from streams.model.base.cloud_disks import Attachable, find_attachable
from streams.model.base.fields import (
    DEFAULT_NAMESPACE,
    find_controller,
    read_amount,
    read_amounts,
    read_metadata,
    share_labels,
)
from streams.model.base.meta import ObjectMeta
from streams.model.base.objects import object_key
from streams.model.base.selectors.objects import NodeSelectorTerm, Requirement
from streams.model.base.selectors.read import build_label_selector, build_node_term
from streams.model.kinds.kind import Kind
from streams.model.kinds.storage import wire
from streams.model.kinds.storage.objects import (
    ClaimReference,
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    Grade,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)

_STORAGE_V1 = ("storage.k8s.io/v1",)
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_NO_PROVISIONER = "kubernetes.io/no-provisioner"

_ZONE_LABELS = (
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
)
_EVERY_NODE = NodeSelectorTerm(on_labels=(Requirement("kubernetes.io/hostname", "NotIn", ()),))


def build_volume(volume: wire.PersistentVolume) -> PersistentVolume:
    metadata, spec = volume.metadata, volume.spec
    labels, required, ref, csi = metadata.labels, spec.node_affinity.required, spec.claim_ref, spec.csi
    terms = map(build_node_term, required.node_selector_terms if required else ())
    return PersistentVolume(
        **read_metadata(metadata, namespaced=False),
        grade=_grade(metadata, spec),
        capacity_bytes=read_amounts(spec.capacity, "spec.capacity").get("storage", 0),
        access_modes=frozenset(spec.access_modes),
        labels=share_labels(labels),
        node_affinity=tuple(map(_ignore_node_name, terms)) if required else None,
        zones=tuple((key, tuple(labels[key].split("__"))) for key in _ZONE_LABELS if key in labels),
        claim_ref=ClaimReference(object_key(ref.namespace or DEFAULT_NAMESPACE, ref.name), ref.uid) if ref else None,
        available=volume.status.phase in ("", "Available"),
        terminating=bool(metadata.deletion_timestamp),
        attachable=Attachable(csi.driver, csi.volume_handle) if csi else find_attachable(spec),
        csi_handle=csi.volume_handle if csi else None,
    )


def build_claim(claim: wire.PersistentVolumeClaim) -> PersistentVolumeClaim:
    metadata, spec, controller = claim.metadata, claim.spec, find_controller(claim.metadata)
    requests = read_amounts(spec.resources.requests, "spec.resources.requests") if spec.resources else {}
    return PersistentVolumeClaim(
        **read_metadata(metadata, namespaced=True),
        grade=_grade(metadata, spec),
        size_bytes=requests.get("storage"),
        access_modes=frozenset(spec.access_modes),
        selector=build_label_selector(spec.selector),
        selected_node=metadata.annotations.get(_SELECTED_NODE, ""),
        volume_name=spec.volume_name,
        bind_completed=_BIND_COMPLETED in metadata.annotations,
        lost=claim.status.phase == "Lost",
        terminating=bool(metadata.deletion_timestamp),
        controller_uid=controller.uid if controller else None,
    )


def build_storage_class(given: wire.StorageClass) -> StorageClass:
    return StorageClass(
        **read_metadata(given.metadata, namespaced=False),
        waits_for_consumer=given.volume_binding_mode == "WaitForFirstConsumer",
        provisioner="" if given.provisioner == _NO_PROVISIONER else given.provisioner,
        allowed_topologies=tuple(map(_build_topology, given.allowed_topologies)) or None,
    )


def build_csi_node(given: wire.CSINode) -> CSINode:
    limits = {each.name: each.allocatable.count for each in given.spec.drivers if each.allocatable.count is not None}
    return CSINode(**read_metadata(given.metadata, namespaced=False), limits=limits)


def build_driver(given: wire.CSIDriver) -> CSIDriver:
    return CSIDriver(**read_metadata(given.metadata, namespaced=False), reports_capacity=given.spec.storage_capacity)


def build_attachment(given: wire.VolumeAttachment) -> VolumeAttachment:
    return VolumeAttachment(
        **read_metadata(given.metadata, namespaced=False),
        attacher=given.spec.attacher,
        node_name=given.spec.node_name,
        volume_name=given.spec.source.persistent_volume_name,
    )


def build_capacity(given: wire.CSIStorageCapacity) -> CSIStorageCapacity:
    capacity = read_amount("storage", given.capacity, "capacity")
    maximum = read_amount("storage", given.maximum_volume_size, "maximumVolumeSize")
    return CSIStorageCapacity(
        **read_metadata(given.metadata, namespaced=True),
        storage_class=given.storage_class_name,
        topology=build_label_selector(given.node_topology),
        largest_volume_bytes=capacity if maximum is None else maximum,
    )


def _grade(metadata: ObjectMeta, spec: wire.VolumeSpec | wire.ClaimSpec) -> Grade:
    storage_class = metadata.annotations.get(_BETA_STORAGE_CLASS, spec.storage_class_name)
    return Grade(storage_class, spec.volume_mode or "Filesystem", spec.volume_attributes_class_name)


def _build_topology(term: wire.TopologyTerm) -> NodeSelectorTerm:
    return NodeSelectorTerm(tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions))


def _ignore_node_name(term: NodeSelectorTerm) -> NodeSelectorTerm:
    """A volume sees only a node's labels. A term left with nothing to ask holds, whereas an empty one never does."""
    if not term.on_name:
        return term
    return NodeSelectorTerm(on_labels=term.on_labels) if term.on_labels else _EVERY_NODE


PERSISTENT_VOLUME = Kind(
    wire.PersistentVolume,
    ("v1",),
    build_volume,
    plural="persistentvolumes",
    annotations=frozenset({_BETA_STORAGE_CLASS}),
)
PERSISTENT_VOLUME_CLAIM = Kind(
    wire.PersistentVolumeClaim,
    ("v1",),
    build_claim,
    plural="persistentvolumeclaims",
    namespaced=True,
    annotations=frozenset({_BIND_COMPLETED, _BETA_STORAGE_CLASS, _SELECTED_NODE}),
)
STORAGE_CLASS = Kind(wire.StorageClass, _STORAGE_V1, build_storage_class, plural="storageclasses")
CSI_NODE = Kind(wire.CSINode, _STORAGE_V1, build_csi_node, plural="csinodes")
CSI_DRIVER = Kind(wire.CSIDriver, _STORAGE_V1, build_driver, plural="csidrivers")
VOLUME_ATTACHMENT = Kind(wire.VolumeAttachment, _STORAGE_V1, build_attachment, plural="volumeattachments")
CSI_STORAGE_CAPACITY = Kind(
    wire.CSIStorageCapacity, _STORAGE_V1, build_capacity, plural="csistoragecapacities", namespaced=True
)
