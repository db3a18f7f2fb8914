"""The small kinds, which share the `resources` topic."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Literal

from streams.model.wire.meta import Count, Int32, StoredManifest, Text, Time, Wire
from streams.model.wire.pod import PreemptionPolicy
from streams.model.wire.selectors import LabelSelector, NodeSelector


class Namespace(StoredManifest, frozen=True, kw_only=True):
    """A namespace, whose labels pod affinity can select."""


class PriorityClass(StoredManifest, frozen=True, kw_only=True):
    """The priority of pods that have no `spec.priority`."""

    value: Int32 = 0
    global_default: bool = False
    preemption_policy: PreemptionPolicy = ""


class BudgetSpec(Wire, frozen=True):
    selector: LabelSelector | None = None


class BudgetStatus(Wire, frozen=True):
    disruptions_allowed: Count = 0
    disrupted_pods: dict[str, Time | None] = {}


class PodDisruptionBudget(StoredManifest, frozen=True, kw_only=True):
    """How many of some pods may still be evicted."""

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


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
