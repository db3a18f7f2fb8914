"""Builds a PersistentVolume, a PersistentVolumeClaim and a StorageClass."""

from streams.model.base.fields import find_controller, read_metadata
from streams.model.base.selectors.objects import NodeSelectorTerm, Requirement
from streams.model.base.selectors.read import build_node_term
from streams.model.kinds.kind import Kind
from streams.model.kinds.storage import wire
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass

_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
_CLAIM_ANNOTATIONS = frozenset({_BIND_COMPLETED, _BETA_STORAGE_CLASS})

_ZONE_LABELS = (
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
)
_EVERY_NODE = NodeSelectorTerm(on_labels=(Requirement("kubernetes.io/hostname", "NotIn", ()),))


def build_volume(volume: wire.PersistentVolume) -> PersistentVolume:
    labels, required = volume.metadata.labels, volume.spec.node_affinity.required
    terms = map(build_node_term, required.node_selector_terms if required else ())
    return PersistentVolume(
        **read_metadata(volume.metadata, namespaced=False),
        node_affinity=tuple(map(_ignore_node_name, terms)) if required else None,
        zones=tuple((key, tuple(labels[key].split("__"))) for key in _ZONE_LABELS if key in labels),
    )


def build_claim(claim: wire.PersistentVolumeClaim) -> PersistentVolumeClaim:
    metadata, controller = claim.metadata, find_controller(claim.metadata)
    return PersistentVolumeClaim(
        **read_metadata(metadata, namespaced=True),
        volume_name=claim.spec.volume_name,
        storage_class_name=metadata.annotations.get(_BETA_STORAGE_CLASS, claim.spec.storage_class_name),
        bind_completed=_BIND_COMPLETED in metadata.annotations,
        lost=claim.status.phase == "Lost",
        terminating=bool(metadata.deletion_timestamp),
        controller_uid=controller.uid if controller else None,
        single_pod="ReadWriteOncePod" in claim.spec.access_modes,
    )


def build_storage_class(storage_class: wire.StorageClass) -> StorageClass:
    return StorageClass(
        **read_metadata(storage_class.metadata, namespaced=False),
        waits_for_consumer=storage_class.volume_binding_mode == "WaitForFirstConsumer",
    )


def _ignore_node_name(term: NodeSelectorTerm) -> NodeSelectorTerm:
    """A volume sees only a node's labels. A term left with nothing to ask holds, whereas an empty one never does."""
    if not term.on_name:
        return term
    return NodeSelectorTerm(on_labels=term.on_labels) if term.on_labels else _EVERY_NODE


PERSISTENT_VOLUME = Kind(wire.PersistentVolume, ("v1",), build_volume, plural="persistentvolumes")
PERSISTENT_VOLUME_CLAIM = Kind(
    wire.PersistentVolumeClaim,
    ("v1",),
    build_claim,
    plural="persistentvolumeclaims",
    namespaced=True,
    annotations=_CLAIM_ANNOTATIONS,
)
STORAGE_CLASS = Kind(wire.StorageClass, ("storage.k8s.io/v1",), build_storage_class, plural="storageclasses")
