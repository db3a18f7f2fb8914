"""Moorline's own events: the binder's answers, and what a feed, an operator or an export says."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, field

from streams.model.base import limits
from streams.model.base.meta import Id, Manifest, Name, NonEmpty, OptionalName, Positive, Text, Time, Wire
from streams.model.records import Source


class PodId(Wire, frozen=True):
    name: Name
    namespace: OptionalName = ""
    uid: Id = ""


class BindResult(Manifest, frozen=True, kw_only=True):
    """The binder's answer to a Decision. Without `decision` it means the pod's current placement."""

    pod: PodId
    bound: bool
    decision: Id = ""
    node: OptionalName = ""
    message: str = ""


class EvictionResult(Manifest, frozen=True, kw_only=True):
    """The binder's answer to an Eviction."""

    pod: PodId
    evicted: bool
    eviction: Id = ""
    message: str = ""


class BinderStatus(Manifest, frozen=True, kw_only=True):
    """Which fields of a Decision a binder writes. Without `schedulerName` it speaks for every other name."""

    writes: Annotated[tuple[Text, ...], Meta(max_length=limits.MOST_TERMS)]
    scheduler_name: Text = ""


FromBinder = BindResult | EvictionResult | BinderStatus


class Control(Wire, frozen=True, tag_field="type"):
    """An event with a `type` and no object. Only files carry `cluster` and `time`."""

    cluster: str | None = None
    time: Time | None = None


class Sync(Control, frozen=True, kw_only=True, tag="SYNC"):
    """Marks where a full list of one kind begins or ends."""

    phase: Literal["begin", "end"]
    kind: NonEmpty
    kinds: tuple[NonEmpty, ...] | None = None
    list_id: Id = field(default="", name="list")


class Heartbeat(Control, frozen=True, kw_only=True, tag="HEARTBEAT"):
    """The feed is alive. On Kafka, the record's timestamp takes the place of `sentTime`."""

    valid_seconds: Annotated[float, Meta(ge=0.000001, le=1e9)]
    sent_time: Time | None = None


class Pause(Control, frozen=True, tag="PAUSE"):
    """Stops Decisions and Evictions in one cluster."""


class Resume(Control, frozen=True, tag="RESUME"):
    """Ends a PAUSE, accepts a loss of inputs, and tries a cluster again that was set aside."""


class Remove(Control, frozen=True, tag="REMOVE"):
    """Deletes all objects of one cluster, and ends its series and its ticks. Refused while its heartbeats are valid."""


class Tick(Control, frozen=True, tag="TICK"):
    """Files only: advances the cluster's clock to `time`. `last` ends a cluster's export."""

    last: bool = False


class Policy(Control, frozen=True, kw_only=True, tag="POLICY"):
    """Files only: a KubeSchedulerConfiguration takes effect; null stands for no configuration file."""

    config: dict[str, Any] | None = None
    shadow: bool = False


class AwaitPolicy(Control, frozen=True, tag="AWAIT_POLICY"):
    """Files only: pauses a cluster that has no policy until its first POLICY."""


class Loss(Control, frozen=True, kw_only=True, tag="LOSS"):
    """Files only: `count` inputs from `source` on expired unread. The cluster waits for a full list or a RESUME."""

    source: Source
    count: Annotated[int, Meta(ge=1)]


class Behind(Control, frozen=True, tag="BEHIND"):
    """Files only: further inputs were waiting, so the cycle of this batch evicts nobody."""


class Clock(Control, frozen=True, kw_only=True, tag="CLOCK"):
    """Files only, and first in its batch: `time` is ahead, and the rules go by `now`."""

    now: Time


class SetAside(Control, frozen=True, kw_only=True, tag="SET_ASIDE"):
    """Files only: a fault in Moorline stops the cluster."""

    message: str


class BringBack(Control, frozen=True, tag="BRING_BACK"):
    """Files only: a cluster that was set aside is tried again."""


class Checkpoint(Control, frozen=True, kw_only=True, tag="CHECKPOINT"):
    """Files only: one part of a cluster's state at `time`. A row is a table, a key and a stored value."""

    part: Positive
    parts: Positive
    rows: tuple[tuple[Literal["objects", "load-cache", "progress"], str, Raw], ...]


class Subject(Wire, frozen=True):
    kind: str
    namespace: str
    name: str
    uid: str = ""
    node_name: str = ""
    api_version: str = ""


class Rejected(Control, frozen=True, kw_only=True, tag="REJECTED"):
    """Files only: an input that was dead-lettered."""

    source: Source
    field: str
    message: str
    payload: str
    key: str | None = None
    subject: Subject | None = None
