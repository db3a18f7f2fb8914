"""A Pod. Its `env`, `args` and `command` have no field here, and so are never stored."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta, field

from streams.model.wire.meta import Int32, OptionalName, Quantities, StoredManifest, Time, Wire
from streams.model.wire.selectors import Affinity, TopologySpreadConstraint

Port = Annotated[int, Meta(ge=0, le=65535)]
PreemptionPolicy = Literal["", "PreemptLowerPriority", "Never"]
TaintEffect = Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"]


class Present(Wire, frozen=True):
    """An object of which only the presence is read."""


class Named(Wire, frozen=True):
    name: str = ""


class Resources(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class ContainerPort(Wire, frozen=True):
    container_port: Port = 0
    host_port: Port = 0
    protocol: str = ""
    host_ip: str = field(default="", name="hostIP")


class Container(Wire, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str = ""


class Toleration(Wire, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: TaintEffect = ""


class ClaimSource(Wire, frozen=True):
    claim_name: str


class AwsDisk(Wire, frozen=True):
    volume_id: str = field(name="volumeID")


class GceDisk(Wire, frozen=True):
    pd_name: str
    read_only: bool = False


class IscsiDisk(Wire, frozen=True):
    iqn: str
    read_only: bool = False


class RbdDisk(Wire, frozen=True):
    image: str
    monitors: tuple[str, ...] = ()
    pool: str = ""
    read_only: bool = False


class Volume(Wire, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None
    aws_elastic_block_store: AwsDisk | None = None
    gce_persistent_disk: GceDisk | None = None
    iscsi: IscsiDisk | None = None
    rbd: RbdDisk | None = None


class PodSpec(Wire, frozen=True):
    node_name: OptionalName = ""
    scheduler_name: OptionalName = ""
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: PreemptionPolicy = ""
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: Quantities | None = None
    node_selector: dict[str, str] | None = None
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    host_network: bool = False
    volumes: tuple[Volume, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[Named, ...] = ()
    scheduling_group: Present | None = None
    workload_ref: Present | None = None


class PodCondition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    last_transition_time: Time | None = None


class GrantedResources(Wire, frozen=True):
    requests: Quantities = {}


class ContainerStatus(Wire, frozen=True):
    name: str = ""
    resources: GrantedResources | None = None
    allocated_resources: Quantities = {}


class PodStatus(Wire, frozen=True):
    phase: str = ""
    qos_class: str = ""
    start_time: Time | None = None
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(StoredManifest, frozen=True, kw_only=True):
    """A pod to place, or one that is bound and counts against its node."""

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()
