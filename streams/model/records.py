"""The records that Moorline sends, and their JSON, which is public: fields may be added, never renamed or dropped."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field, json

from streams.model.base.device_allocation import AllocationResult
from streams.model.base.objects import object_key

API_VERSION = "moorline.dev/v1"

Status = Literal["Scheduled", "Unschedulable", "UnschedulableAndUnresolvable", "Preempting", "Error"]
WaitReason = Literal[
    "SchedulerError", "BindRefused", "Unsupported", "WaitingForQuota", "WaitingForGang", "Unschedulable"
]
EvictionReason = Literal["PreemptionByScheduler", "QuotaReclaim", "QuotaPreemption", "GangBelowMinimum", "Rebalance"]
GangPhase = Literal["Pending", "Inqueue", "Running", "Unknown", "Completed"]
GangReason = Literal["QueueNotReady", "NotEnoughTasks", "NotEnoughResources"]


class PodReference(Struct, frozen=True, gc=False):
    namespace: str
    name: str
    uid: str


class ObjectReference(Struct, frozen=True):
    kind: str
    namespace: str
    name: str


class StatusOwner(Struct, frozen=True, rename="camel"):
    """The object whose `status` a record describes."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


class Reason(Struct, frozen=True):
    plugin: str
    nodes: int
    message: str


class GangSummary(Struct, frozen=True, rename="camel"):
    name: str
    placed: int
    hyper_node: str | None = None


class NodeExplanation(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Either the scores of a feasible node, or every plugin that rejects it."""

    scores: dict[str, int] | None = None
    total: int | None = None
    rejected_by: list[str] | None = None


class VolumePromise(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a claim in the pod's namespace is to get: an existing volume, or a new one for the pod's node."""

    claim: str
    uid: str
    volume: str = ""
    provision: bool = False


class Volumes(Struct, frozen=True, tag="volumes", gc=False):
    volumes: tuple[VolumePromise, ...]  # by claim name


class ClaimEntry(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the binder is to do with a ResourceClaim in the pod's namespace."""

    claim: str
    uid: str
    allocated: bool = False  # the feed shows its allocation, so this one is no promise and has only the results
    allocation: AllocationResult | None = None  # None only with `deallocate`
    deallocate: bool = False  # only for a pod that waits


class ResourceClaims(Struct, frozen=True, tag="resourceClaims", rename="camel", gc=False):
    resource_claims: tuple[ClaimEntry, ...]  # by claim name


class GpuShare(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    """What a pod books on one GPU. Core and memory ratio are in percent."""

    type: Literal["gpu"]
    minor: int
    id: str = ""
    core: int
    memory_ratio: int
    memory_bytes: int


class GpuShares(Struct, frozen=True, tag="gpuShares", gc=False):
    devices: tuple[GpuShare, ...]  # by minor
    annotations: dict[str, str]  # the same, as koordlet reads it


# What a pod gets on its node beside its requests. The fields of each kind are those that it adds to a Decision.
Allocation = Volumes | ResourceClaims | GpuShares


class Source(Struct, frozen=True, omit_defaults=True):
    """Where an input came from: a Kafka record, or a line of a file."""

    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    line: int | None = None


class Record(Struct, tag_field="kind", tag=True, rename="camel", gc=False):
    """The engine fills in `id`, `cluster` and `time` when it sends a record."""

    api_version: str = API_VERSION
    id: str = ""
    cluster: str = ""
    time: str = ""


class Decision(Record, kw_only=True):
    """Where a pod goes, or why it waits. `nodes` is present only with `--explain`."""

    pod: PodReference
    scheduler_name: str
    status: Status
    node: str | None = None
    message: str = ""
    reasons: tuple[Reason, ...] = ()
    gang: GangSummary | None = None
    wait_reason: WaitReason | None = None  # for the pod's condition; None once it is Scheduled
    volumes: tuple[VolumePromise, ...] | UnsetType = UNSET  # for the binder to write before the bind
    resource_claims: tuple[ClaimEntry, ...] | UnsetType = UNSET  # likewise; or, for a pod that waits, to deallocate
    devices: tuple[GpuShare, ...] | UnsetType = UNSET
    annotations: dict[str, str] | UnsetType = UNSET  # for the binder to put into the Binding
    nodes: dict[str, NodeExplanation] | UnsetType = UNSET


class Eviction(Record, kw_only=True):
    """Asks the binder to evict `pod`, to make room for the pod in `for`."""

    pod: PodReference
    scheduler_name: str
    node: str
    reason: EvictionReason
    message: str
    for_pod: PodReference = field(name="for")
    to: str | UnsetType = UNSET  # with the reason Rebalance: the node that is held for the pod's replacement


class EvictionPlan(Record, kw_only=True):
    """An Eviction that a dry run would have sent. No binder acts on it."""

    pod: PodReference
    scheduler_name: str
    node: str
    reason: EvictionReason
    message: str
    for_pod: PodReference = field(name="for")
    to: str


class Verdict(Record, kw_only=True):
    """In shadow mode, what Moorline makes of the node that another scheduler chose."""

    pod: PodReference
    actual: str
    feasible: bool
    rejected_by: list[str]
    rank: int | None  # of `actual` among the feasible nodes: 1 is best, and ties share a rank
    node: str | None  # Moorline's own choice
    unsupported: list[str] | UnsetType = UNSET  # why the pod cannot move to Moorline, whatever the node
    ignored: list[str] | UnsetType = UNSET  # its labels and annotations that ask for something Moorline would not do


class MetricCleanup(Record, kw_only=True):
    """An object is gone: drop every metric series that matches one of the label maps in `series`."""

    object: ObjectReference
    series: list[dict[str, str]]


class QuotaStatus(Record, kw_only=True):
    """A quota's amounts, as Kubernetes quantities. Sent when one changes."""

    name: str
    parent: str
    min: dict[str, str]
    max: dict[str, str]
    request: dict[str, str]
    used: dict[str, str]
    runtime: dict[str, str]
    guarantee: dict[str, str]
    object: StatusOwner | UnsetType = UNSET  # a built-in quota has none
    past_use: str | UnsetType = UNSET  # with fair share: the decayed use above `min`, in the resource's unit-seconds
    problem: str | UnsetType = UNSET
    deleted: bool | UnsetType = UNSET


class GangStatus(Record, kw_only=True):
    """How a gang with a PodGroup stands. Sent when anything but `message` changes. A deleted one has only `name`."""

    name: str
    object: StatusOwner | UnsetType = UNSET
    scheduler_name: str | UnsetType | None = UNSET
    phase: GangPhase | UnsetType = UNSET
    running: int | UnsetType = UNSET
    succeeded: int | UnsetType = UNSET
    failed: int | UnsetType = UNSET
    reason: GangReason | UnsetType | None = UNSET
    message: str | UnsetType | None = UNSET
    expected_start: str | UnsetType | None = UNSET
    deleted: bool | UnsetType = UNSET


class DeadLetter(Record, kw_only=True):
    """An input that could not be read, with the field at fault and the cause."""

    source: Source
    field: str
    message: str
    payload: str
    key: str | None = None  # the input's
    needs_list: bool | UnsetType = UNSET  # inputs were lost, and the cluster waits for a full list


_ENCODER = json.Encoder()


def encode_record(record: Record) -> bytes:
    """One line of JSON, with no line end."""
    return _ENCODER.encode(record)


def record_key(record: Record) -> bytes | None:
    """The record's Kafka key."""
    if isinstance(record, (Decision, Eviction, Verdict, EvictionPlan)):
        return f"{record.pod.namespace}/{record.pod.name}".encode()
    if isinstance(record, (QuotaStatus, GangStatus)):  # nearly as many, and a class pattern is several times slower
        return f"{record.cluster}/{record.name}".encode()
    match record:
        case MetricCleanup(object=subject):
            return f"{subject.kind}/{object_key(subject.namespace, subject.name)}".encode()
        case DeadLetter(key=str(key)):
            return key.encode()
    return None
