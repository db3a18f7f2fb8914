"""A pod, in three parts: its own facts, the shape of what it needs, and the identity that selectors see.

Replicas share one Shape and one Identity object. Both compare by identity and are interned by the parser,
so that the engine can key its caches by them.
"""

from typing import Literal

from msgspec import Struct

from streams.model.base.cloud_disks import Attachable
from streams.model.base.objects import Amounts, Object
from streams.model.base.selectors.objects import Labels, LabelSelector, NodeAffinity, Requirement
from streams.model.kinds.gang.objects import Membership
from streams.model.records import GpuShare

FINISHED_PHASES = ("Succeeded", "Failed")

_REPLICATING = {("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("v1", "ReplicationController")}

TolerationOperator = Literal["Equal", "Exists", "Gt", "Lt"]


class Toleration(Struct, frozen=True):
    key: str = ""
    operator: TolerationOperator = "Equal"
    value: str = ""
    effect: str = ""


class HostPort(Struct, frozen=True):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"


class Claim(Struct, frozen=True):
    name: str
    owner_uid: str | None = None  # the pod's UID, for a claim that is made for it from a template


class Disk(Struct, frozen=True):
    """An inline disk. An rbd volume gives one for each monitor, so that equal ids mean a common monitor."""

    id: str  # the volume's type, and what names the disk within it
    shareable: bool  # read-only, and of a type that allows several readers


class Controller(Struct, frozen=True):
    api_version: str
    kind: str
    name: str

    @property
    def keeps_replicas(self) -> bool:
        return (self.api_version, self.kind) in _REPLICATING


class SpreadConstraint(Struct, frozen=True, cache_hash=True):
    topology_key: str
    max_skew: int
    hard: bool  # DoNotSchedule
    selector: LabelSelector | None = None  # with `matchLabelKeys` folded in
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False


class AffinityTerm(Struct, frozen=True, cache_hash=True):
    topology_key: str
    selector: LabelSelector | None  # with `matchLabelKeys` and `mismatchLabelKeys` folded in
    namespaces: tuple[str, ...]  # the owner's, if the term has neither this nor a namespace selector
    namespace_selector: LabelSelector | None = None


class PodAffinity(Struct, frozen=True):
    required: tuple[AffinityTerm, ...] = ()
    required_anti: tuple[AffinityTerm, ...] = ()
    preferred: tuple[tuple[int, AffinityTerm], ...] = ()  # each with its weight, negative for anti-affinity


class LoadHints(Struct, frozen=True):
    """The labels and annotations that steer a pod's load estimate. A malformed annotation is left out."""

    priority_class: str | None = None
    qos_class: str = ""
    scaling_factors: tuple[tuple[str, int], ...] = ()
    seconds_after_scheduled: int | None = None
    seconds_after_initialized: int | None = None


class Shape(Struct, frozen=True, kw_only=True, eq=False, weakref=True):
    """Everything that decides where a pod may run, apart from its labels. Amounts of 0 are left out."""

    namespace: str
    scheduler_name: str = "default-scheduler"
    priority: int | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""

    requests: Amounts
    padded_requests: Amounts  # what it adds to a node for NodeResourcesFit's score
    scored_requests: Amounts  # the same while it is the pod to place: always padded, no pod-level resources
    spec_requests: Amounts  # for the load estimate: no resize is read
    spec_limits: Amounts
    best_effort: bool = False
    daemon_set: bool = False
    load_hints: LoadHints = LoadHints()

    node_selector: tuple[Requirement, ...] = ()
    node_affinity: NodeAffinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    required_features: tuple[str, ...] = ()  # those that its node must declare
    host_ports: tuple[HostPort, ...] = ()
    images: tuple[str, ...] = ()  # one for each container and init container, always with a tag
    claims: tuple[Claim, ...] = ()
    disks: tuple[Disk, ...] = ()
    attachables: tuple[Attachable, ...] = ()  # those that it names itself, without a claim
    resource_claims: tuple[Claim, ...] = ()  # one that is yet to be made has no name
    gpu_isolation: str = ""  # what must keep its share of a GPU apart from others
    gpu_hint: str = ""  # an annotation that narrows its choice of GPUs
    spread: tuple[SpreadConstraint, ...] = ()
    pod_affinity: PodAffinity | None = None
    controller: Controller | None = None  # only one that keeps replicas, so that like Jobs share a shape

    quota_name: str = ""
    queue: str = ""  # Volcano's
    declared: "Shape | None" = None  # the pod's own shape, where this one has the queue of its PodGroup
    preemptible: bool = True  # Koordinator's label, which counts where quotas do
    never_victim: bool = False  # Volcano's, which always counts
    safe_to_evict: bool = True  # the cluster autoscaler's annotation, which counts only against rebalancing
    eviction_cost: int = 0  # Koordinator's, likewise
    has_local_storage: bool = False  # an emptyDir or hostPath volume
    active_deadline_us: int | None = None  # how long after its start the kubelet ends it

    has_reservation_affinity: bool = False
    asks_for_cpu_set: bool = False
    native_group_field: Literal["", "spec.schedulingGroup", "spec.workloadRef"] = ""  # one that names no gang
    ignored_annotations: tuple[str, ...] = ()  # the keys of those that are meant for a scheduler


class Identity(Struct, frozen=True, eq=False, weakref=True):
    """A pod as other pods' selectors, and disruption budgets, see it."""

    namespace: str
    labels: Labels
    controller: Controller | None = None


class Pod(Object, frozen=True, kw_only=True):
    kind = "Pod"

    shape: Shape
    identity: Identity
    membership: Membership | None = None
    node_name: str = ""
    phase: str = ""
    gated: bool = False
    terminating: bool = False
    deletion_us: int | None = None  # when its grace period ends, if it is terminating
    nominated_node_name: str = ""  # while it is unbound
    failed_admission: bool = False  # the kubelet turned it away
    scheduled_us: int | None = None  # when its PodScheduled condition became True
    initialized_us: int | None = None  # likewise, Initialized
    started_us: int | None = None
    gpu_shares: tuple[GpuShare, ...] = ()  # by its annotation, once it is bound
    uses_devices: bool = False  # it has claims or GPU shares, or asks for devices in any way but whole GPUs of one name

    @property
    def finished(self) -> bool:
        return self.phase in FINISHED_PHASES
