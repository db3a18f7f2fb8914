"""The JSON of the storage kinds. `parameters`, `volumeAttributes` and secret references have no field here."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.cloud_disks import CloudDisks
from streams.model.base.meta import Count, Id, NonEmpty, OptionalName, Quantities, Quantity, StoredManifest, Text, Wire
from streams.model.base.selectors.wire import LabelSelector, NodeSelector

AccessModes = Annotated[tuple[Text, ...], Meta(max_length=limits.MOST_TERMS)]
VolumeMode = Literal["", "Filesystem", "Block"]


class VolumeNodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = None


class ClaimReference(Wire, frozen=True):
    namespace: OptionalName = ""
    name: OptionalName = ""
    uid: Id = ""


class CsiSource(Wire, frozen=True):
    driver: NonEmpty
    volume_handle: Annotated[str, Meta(max_length=limits.MOST_VOLUME_HANDLE_CHARACTERS)] = ""


class VolumeSpec(CloudDisks, frozen=True):
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    capacity: Quantities = {}
    access_modes: AccessModes = ()
    storage_class_name: Text = ""
    volume_mode: VolumeMode = ""
    volume_attributes_class_name: Text = ""
    claim_ref: ClaimReference | None = None
    csi: CsiSource | None = None


class StorageStatus(Wire, frozen=True):
    phase: Text = ""


class PersistentVolume(StoredManifest, frozen=True, kw_only=True):
    """A volume, which may be reachable from only some nodes."""

    spec: VolumeSpec = VolumeSpec()
    status: StorageStatus = StorageStatus()


class ClaimResources(Wire, frozen=True):
    requests: Quantities = {}


class ClaimSpec(Wire, frozen=True):
    volume_name: Text = ""
    storage_class_name: Text = ""
    access_modes: tuple[Text, ...] = ()
    resources: ClaimResources | None = None
    volume_mode: VolumeMode = ""
    volume_attributes_class_name: Text = ""
    selector: LabelSelector | None = None


class PersistentVolumeClaim(StoredManifest, frozen=True, kw_only=True):
    """What ties a pod to a volume."""

    spec: ClaimSpec = ClaimSpec()
    status: StorageStatus = StorageStatus()


class TopologyRequirement(Wire, frozen=True):
    key: NonEmpty
    values: tuple[Text, ...] = ()


class TopologyTerm(Wire, frozen=True):
    match_label_expressions: Annotated[tuple[TopologyRequirement, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class StorageClass(StoredManifest, frozen=True, kw_only=True):
    """Says when a claim gets its volume, and where one can be made."""

    volume_binding_mode: Literal["", "Immediate", "WaitForFirstConsumer"] = ""
    provisioner: Text = ""
    allowed_topologies: Annotated[tuple[TopologyTerm, ...], Meta(max_length=limits.MOST_NODE_SELECTOR_TERMS)] = ()


class VolumeCount(Wire, frozen=True):
    count: Count | None = None


class NodeDriver(Wire, frozen=True):
    name: NonEmpty
    allocatable: VolumeCount = VolumeCount()


class CsiNodeSpec(Wire, frozen=True):
    drivers: Annotated[tuple[NodeDriver, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class CSINode(StoredManifest, frozen=True, kw_only=True):
    """How many volumes each driver can attach to the node of the same name."""

    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Wire, frozen=True):
    storage_capacity: bool = False


class CSIDriver(StoredManifest, frozen=True, kw_only=True):
    """Says whether a driver reports its capacity."""

    spec: CsiDriverSpec = CsiDriverSpec()


class AttachmentSource(Wire, frozen=True):
    persistent_volume_name: Text = ""


class AttachmentSpec(Wire, frozen=True):
    attacher: NonEmpty
    node_name: NonEmpty
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(StoredManifest, frozen=True, kw_only=True):
    """A volume that counts against a node's limit until it is detached."""

    spec: AttachmentSpec


class CSIStorageCapacity(StoredManifest, frozen=True, kw_only=True):
    """How large a volume of one class can be made for some nodes."""

    storage_class_name: NonEmpty
    node_topology: LabelSelector | None = None
    capacity: Quantity = None
    maximum_volume_size: Quantity = None
