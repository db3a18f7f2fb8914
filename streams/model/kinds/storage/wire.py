"""The JSON of a PersistentVolume, a PersistentVolumeClaim and a StorageClass."""

from typing import Literal

from streams.model.base.meta import StoredManifest, Text, Wire
from streams.model.base.selectors.wire import NodeSelector


class VolumeNodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(Wire, frozen=True):
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()


class PersistentVolume(StoredManifest, frozen=True, kw_only=True):
    """A volume, which may be reachable from only some nodes."""

    spec: VolumeSpec = VolumeSpec()


class ClaimSpec(Wire, frozen=True):
    volume_name: Text = ""
    storage_class_name: Text = ""
    access_modes: tuple[Text, ...] = ()


class ClaimStatus(Wire, frozen=True):
    phase: Text = ""


class PersistentVolumeClaim(StoredManifest, frozen=True, kw_only=True):
    """What ties a pod to a volume."""

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()


class StorageClass(StoredManifest, frozen=True, kw_only=True):
    """Says when a claim gets its volume."""

    volume_binding_mode: Literal["", "Immediate", "WaitForFirstConsumer"] = ""
