"""The JSON of a Pod. Its `env`, `args` and `command` have no field here, and so are never stored."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta, field

from streams.model.base import limits
from streams.model.base.cloud_disks import CloudDisks
from streams.model.base.meta import (
    Int32,
    LabelKeys,
    Labels,
    NonEmpty,
    OptionalName,
    Positive,
    PreemptionPolicy,
    Present,
    Quantities,
    StoredManifest,
    TaintEffect,
    Text,
    Time,
    Wire,
)
from streams.model.base.selectors.wire import PREFERRED_FIELD, REQUIRED_FIELD, LabelSelector, NodeAffinity, Weight
from streams.model.kinds.gang.wire import SchedulingGroup, WorkloadReference

Port = Annotated[int, Meta(ge=0, le=65535)]


class Named(Wire, frozen=True):
    name: Text = ""


class PodResourceClaim(Wire, frozen=True):
    """An entry of the spec, or of the status, where it names the claim that was made from a template."""

    name: Text = ""
    resource_claim_name: Text = ""


PodResourceClaims = Annotated[tuple[PodResourceClaim, ...], Meta(max_length=limits.MOST_VOLUMES)]


class Resources(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class ContainerPort(Wire, frozen=True):
    container_port: Port = 0
    host_port: Port = 0
    protocol: Text = ""
    host_ip: Text = field(default="", name="hostIP")


class RestartRule(Wire, frozen=True):
    action: Text = ""


class Container(Wire, frozen=True):
    name: Text = ""
    image: Text = ""
    resources: Resources = Resources()
    ports: Annotated[tuple[ContainerPort, ...], Meta(max_length=limits.MOST_PORTS)] = ()
    restart_policy: Text = ""
    restart_policy_rules: Annotated[tuple[RestartRule, ...], Meta(max_length=limits.MOST_RESTART_RULES)] = ()


class Toleration(Wire, frozen=True):
    key: Text = ""
    operator: Text = ""
    value: Text = ""
    effect: TaintEffect = ""


class ClaimSource(Wire, frozen=True):
    claim_name: Text


class IscsiDisk(Wire, frozen=True):
    iqn: Text
    read_only: bool = False


class RbdDisk(Wire, frozen=True):
    image: Text
    monitors: Annotated[tuple[Text, ...], Meta(max_length=limits.MOST_TERMS)] = ()
    pool: Text = ""
    read_only: bool = False


class Volume(CloudDisks, frozen=True):
    name: Text = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None
    empty_dir: Present | None = None
    host_path: Present | None = None
    iscsi: IscsiDisk | None = None
    rbd: RbdDisk | None = None


class PodAffinityTerm(Wire, frozen=True):
    topology_key: NonEmpty
    label_selector: LabelSelector | None = None
    namespaces: tuple[Text, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: LabelKeys = ()
    mismatch_label_keys: LabelKeys = ()


class WeightedPodAffinityTerm(Wire, frozen=True):
    weight: Weight
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Wire, frozen=True):
    required: Annotated[tuple[PodAffinityTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=REQUIRED_FIELD
    )
    preferred: Annotated[tuple[WeightedPodAffinityTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=PREFERRED_FIELD
    )


class Affinity(Wire, frozen=True):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Wire, frozen=True):
    max_skew: Positive
    topology_key: NonEmpty
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    match_label_keys: LabelKeys = ()
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"


class PodSpec(Wire, frozen=True):
    node_name: OptionalName = ""
    scheduler_name: OptionalName = ""
    priority: Int32 | None = None
    priority_class_name: Text = ""
    preemption_policy: PreemptionPolicy = ""
    containers: Annotated[tuple[Container, ...], Meta(max_length=limits.MOST_CONTAINERS)] = ()
    init_containers: Annotated[tuple[Container, ...], Meta(max_length=limits.MOST_CONTAINERS)] = ()
    resources: Resources | None = None
    overhead: Quantities | None = None
    node_selector: Labels | None = None
    affinity: Affinity | None = None
    tolerations: Annotated[tuple[Toleration, ...], Meta(max_length=limits.MOST_TOLERATIONS)] = ()
    topology_spread_constraints: Annotated[
        tuple[TopologySpreadConstraint, ...], Meta(max_length=limits.MOST_TERMS)
    ] = ()
    host_network: bool = False
    host_users: bool = True
    volumes: Annotated[tuple[Volume, ...], Meta(max_length=limits.MOST_VOLUMES)] = ()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: PodResourceClaims = ()
    scheduling_group: SchedulingGroup | None = None
    workload_ref: WorkloadReference | None = None
    active_deadline_seconds: Positive | None = None


class PodCondition(Wire, frozen=True):
    type: Text = ""
    status: Text = ""
    reason: Text = ""
    last_transition_time: Time | None = None


class GrantedResources(Wire, frozen=True):
    requests: Quantities = {}


class ContainerStatus(Wire, frozen=True):
    name: Text = ""
    resources: GrantedResources | None = None
    allocated_resources: Quantities = {}


class PodStatus(Wire, frozen=True):
    phase: Text = ""
    reason: Text = ""
    nominated_node_name: Text = ""
    qos_class: Text = ""
    start_time: Time | None = None
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: Annotated[tuple[ContainerStatus, ...], Meta(max_length=limits.MOST_CONTAINERS)] = ()
    init_container_statuses: Annotated[tuple[ContainerStatus, ...], Meta(max_length=limits.MOST_CONTAINERS)] = ()
    resources: GrantedResources | None = None
    allocated_resources: Quantities = {}
    resource_claim_statuses: PodResourceClaims = ()


class Pod(StoredManifest, frozen=True, kw_only=True):
    """A pod to place, or one that is bound and counts against its node."""

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()
