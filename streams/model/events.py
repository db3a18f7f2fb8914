"""Everything that can happen to a cluster, as the engine hears it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from streams.model.base.objects import Object
from streams.model.base.times import SECOND_US
from streams.model.records import Source

# Brokers' clocks differ a little. Within this, a cluster's time just stands until the slower one has caught up.
CLOCK_TOLERANCE_US = 5 * SECOND_US


class Upsert(Struct, frozen=True, gc=False):
    object: Object
    source: bytes  # the object as slim Kubernetes JSON, which parses to the same object


class Delete(Struct, frozen=True):
    kind: str  # as in Object.kind, so NodeMetrics is NodeMetric
    namespace: str
    name: str
    uid: str = ""
    resource_version: int | None = None


REMOVE = Delete("Cluster", "", "")  # the deletion of the cluster itself


class BindResult(Struct, frozen=True):
    namespace: str
    name: str
    bound: bool
    uid: str = ""
    decision: str = ""
    node: str = ""
    message: str = ""


class EvictionResult(Struct, frozen=True):
    namespace: str
    name: str
    evicted: bool
    uid: str = ""
    eviction: str = ""
    message: str = ""


class BinderStatus(Struct, frozen=True):
    scheduler_name: str  # empty for every name that has no status of its own
    writes: tuple[str, ...]  # the fields of a Decision that it acts on before a bind


class Sync(Struct, frozen=True):
    phase: Literal["begin", "end"]
    kind: str  # as in Object.kind; so are `kinds`
    kinds: tuple[str, ...] | None = None
    list_id: str = ""


class Heartbeat(Struct, frozen=True):
    valid_us: int
    sent_us: int | None = None  # its Kafka timestamp; None is the time of its batch


class Switch(Struct, frozen=True):
    """PAUSE or RESUME."""

    paused: bool


class PolicyChange(Struct, frozen=True):
    config: bytes | None  # a KubeSchedulerConfiguration as JSON with sorted keys; None is no configuration file
    shadow: bool = False


class AwaitPolicy(Struct, frozen=True):
    """Pauses a cluster that has no policy yet until its first PolicyChange."""


class Loss(Struct, frozen=True):
    """Inputs expired before they were read. Some of them may have been this cluster's."""

    source: Source  # the first of them
    count: int


class Behind(Struct, frozen=True):
    """Further inputs were waiting when this batch was made, so its cycle evicts nobody."""


class Clock(Struct, frozen=True):
    """The true time of a batch whose own is ahead, because an earlier batch got its time from a wrong clock."""

    now_us: int


class SetAside(Struct, frozen=True):
    """A worker met a fault outside any batch, and so one that a replay would not meet."""

    message: str


class BringBack(Struct, frozen=True):
    """A worker, perhaps of a mended release, has opened a cluster that was set aside."""


class Checkpoint(Struct, frozen=True):
    """One part of a cluster's stored rows. A history that begins with all parts needs nothing that came before."""

    part: int  # from 1
    parts: int
    rows: Sequence[tuple[str, str, bytes]]  # table, key and JSON value


class Subject(Struct, frozen=True):
    """As much as could be read of an unreadable object."""

    kind: str
    namespace: str
    name: str
    uid: str = ""
    node_name: str = ""  # of an unfinished pod
    api_version: str = ""  # of a quota


class Rejected(Struct, frozen=True):
    """An input that could not be read. The engine answers with a DeadLetter."""

    source: Source
    field: str
    message: str
    payload: str
    key: str | None = None
    subject: Subject | None = None


Event = (
    Upsert
    | Delete
    | BindResult
    | EvictionResult
    | BinderStatus
    | Sync
    | Heartbeat
    | Switch
    | PolicyChange
    | AwaitPolicy
    | Loss
    | Behind
    | Clock
    | SetAside
    | BringBack
    | Checkpoint
    | Rejected
)


class Batch(Struct, frozen=True):
    """One cluster's events of one moment. With none, it is a tick."""

    time_us: int
    events: Sequence[Event] = ()
