"""What the engine knows of one pod or one node, beyond the object itself. Each refers to the other."""

from __future__ import annotations

from msgspec import Struct, field
from msgspec.structs import replace

from streams.engine.base.choice import Choice
from streams.engine.state.policy import Profile
from streams.model.base.times import SECOND_US
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Pod
from streams.model.records import Allocation, ClaimEntry, PodReference, Status, WaitReason

QueueOrder = tuple[int, int, str, str]

NO_SLOT = -1
CRITICAL_PRIORITY = 2_000_000_000  # system-cluster-critical
PATIENCE_US = 30 * 60 * SECOND_US  # for a victim to go; and then before it can be a victim again
# Other schedulers do not see Moorline's nominations, and may give a victim's room to its replacement every time.
MOST_FOREIGN_PREEMPTIONS = 3

_BEFORE_ANY_TIME = -(2**62)


class LastDecision(Struct, frozen=True, rename="camel", omit_defaults=True, cache_hash=True):
    """The part of a waiting pod's Decision that has to change before it gets another at once."""

    status: Status
    plugins: tuple[str, ...] = ()  # sorted
    node: str | None = None
    wait_reason: WaitReason | None = None  # None only in a row of format 1
    finds_idle_room: bool = False  # only a soft limit keeps the pod waiting; no Decision says this
    deallocate: tuple[ClaimEntry, ...] = ()
    provisional: bool = False  # as its `Refusal` is

    def says_the_same(self, other: LastDecision | None) -> bool:
        return other is not None and other == replace(self, finds_idle_room=other.finds_idle_room)


class Said(Struct, frozen=True, rename="camel", gc=False):
    """The rest of what is kept of that Decision. Messages are long, and only need to be told apart."""

    at_us: int
    checksum: int | None  # of its message; None if that is not known


class Nomination(Struct, frozen=True, rename="camel"):
    """A Preempting pod's claim to a node."""

    node: str
    victims: tuple[tuple[str, str], ...]  # the key and UID of each pod that it waits for
    exclusive: bool  # no priority overrides it
    group: str = ""  # the group whose nominations all end with this one
    excused: bool = False  # as in its `Plan`


class Departure(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Marks a pod that a preemption waits for."""

    since_us: int
    eviction: str  # the Eviction's id; empty if the pod was terminating already
    # For `why`, from that Eviction. A row of an earlier release has none of them.
    reason: str = ""
    message: str = ""
    for_pod: str = ""  # its key


class Progress(Struct, rename="camel", omit_defaults=True):
    """A pod's row in the `progress` table. A pod that simply runs has none."""

    waiting_since_us: int | None = None
    last_decision: LastDecision | None = field(default=None, name="verdict")
    said: Said | None = None  # missing beside a `last_decision` only in a row of an earlier release
    message: str = ""  # of that Decision, if the pod is in a gang, whose status quotes it
    nomination: Nomination | None = field(default=None, name="hold")
    refusals: int = 0  # of its binds, in a row
    refusal_message: str = ""
    backoff_until_us: int | None = None
    departure: Departure | None = None
    spared_until_us: int | None = None  # it cannot be a victim before then
    spared_for: str = ""  # what became of its Eviction
    foreign_preemptions: int = 0  # the plans of this wait that evicted pods of other schedulers
    has_preempted: bool = False  # another scheduler nominated it to a node, and then bound it
    moved_from: str = ""  # the node that the pod it replaces was evicted from, and which it tries last

    def set_clock_back(self, now_us: int) -> None:
        """Nothing has begun in the future, and no pause lasts until the clock is there again."""
        if self.waiting_since_us is not None:
            self.waiting_since_us = min(self.waiting_since_us, now_us)
        if self.said:
            self.said = replace(self.said, at_us=min(self.said.at_us, now_us))
        if self.departure:
            self.departure = replace(self.departure, since_us=min(self.departure.since_us, now_us))
        if self.spared_until_us is not None:
            self.spared_until_us = min(self.spared_until_us, now_us + PATIENCE_US)
        if self.backoff_until_us is not None:
            self.backoff_until_us = min(self.backoff_until_us, now_us)

    def end_wait(self) -> None:
        self.waiting_since_us = self.last_decision = self.said = None
        self.message, self.foreign_preemptions, self.moved_from = "", 0, ""


class NodeState:
    """A node's name with the pods on it. It exists, with no slot, while pods name a node that is not known."""

    __slots__ = ("name", "nominees", "object", "pods", "requested", "slot")

    def __init__(self, name: str) -> None:
        self.name = name
        self.slot = NO_SLOT
        self.object: Node | None = None
        self.pods: dict[str, PodState] = {}
        self.nominees: dict[str, PodState] = {}  # the pods that are nominated to it, by any scheduler
        self.requested: dict[str, int] = {}

    def allocatable(self, resource: str) -> int:
        return self.object.allocatable.get(resource, 0) if self.object else 0

    def free(self, resource: str) -> int:
        taken = len(self.pods) if resource == "pods" else self.requested.get(resource, 0)
        return self.allocatable(resource) - taken


class PodState:
    __slots__ = (
        "allocations",
        "choice",
        "decision_id",
        "key",
        "load_time_us",
        "may_preempt",
        "node",
        "object",
        "pending",
        "priority",
        "priority_known",
        "profile",
        "progress",
        "source",
    )

    def __init__(self, key: str, pod: Pod) -> None:
        self.key = key
        self.object = pod
        self.profile: Profile | None = None
        self.priority = 0
        self.priority_known = True  # False while its PriorityClass is missing
        self.may_preempt = True
        self.pending = False  # Moorline has yet to place it; a trial does not change this
        self.node: NodeState | None = None  # where it counts: bound, placed, or put by a trial
        self.load_time_us = 0
        self.decision_id = ""  # the id of the Scheduled Decision, while the pod is placed and not seen bound
        self.allocations: tuple[Allocation, ...] = ()  # what its placement gave it on that node
        self.choice: Choice | None = None  # behind its last placement, if that was noted; no row has it
        self.progress: Progress | None = None
        self.source = b""  # its row in `objects`, if a controller would replace it: room may be held for a copy

    @property
    def order(self) -> QueueOrder:
        pod = self.object
        return (-self.priority, _BEFORE_ANY_TIME if pod.created_us is None else pod.created_us, pod.namespace, pod.name)

    @property
    def is_like_no_other(self) -> bool:
        return self.nomination is not None or self.backoff_until_us is not None or self.spares_foreign_pods

    @property
    def spares_foreign_pods(self) -> bool:
        """Whether it has evicted other schedulers' pods in vain so often that it takes no more."""
        return self.progress is not None and self.progress.foreign_preemptions >= MOST_FOREIGN_PREEMPTIONS

    @property
    def has_preempted(self) -> bool:
        return self.progress is not None and self.progress.has_preempted

    @property
    def reference(self) -> PodReference:
        return PodReference(self.object.namespace, self.object.name, self.object.uid)

    @property
    def own_profile(self) -> Profile:
        """The profile of a pod that is known to have one, as every pending pod does."""
        assert self.profile is not None
        return self.profile

    @property
    def start_us(self) -> int:
        """Of a pod on a node. Its load time stands in until the kubelet has said."""
        return self.load_time_us if self.object.started_us is None else self.object.started_us

    @property
    def last_decision(self) -> LastDecision | None:
        return self.progress.last_decision if self.progress else None

    @property
    def said(self) -> Said | None:
        return self.progress.said if self.progress else None

    @property
    def told_us(self) -> int | None:
        """When a waiting pod got its last Decision. Where no row says, the start of its wait stands in."""
        progress = self.progress
        if progress is None or progress.last_decision is None:
            return None
        return progress.said.at_us if progress.said else progress.waiting_since_us

    @property
    def waiting_since_us(self) -> int | None:
        return self.progress.waiting_since_us if self.progress else None

    @property
    def nomination(self) -> Nomination | None:
        return self.progress.nomination if self.progress else None

    @property
    def departure(self) -> Departure | None:
        return self.progress.departure if self.progress else None

    @property
    def backoff_until_us(self) -> int | None:
        return self.progress.backoff_until_us if self.progress else None

    @property
    def moved_from(self) -> str:
        return self.progress.moved_from if self.progress else ""

    @property
    def is_leaving(self) -> bool:
        return (
            self.progress is not None and self.progress.departure is not None and bool(self.progress.departure.eviction)
        )

    @property
    def is_evictable(self) -> bool:
        is_spared = self.progress is not None and self.progress.spared_until_us is not None
        return self.priority_known and not (is_spared or self.object.shape.never_victim)

    @property
    def deadline_us(self) -> int | None:
        """When its backoff ends, it is given up on as a victim, or it may be one again. At most one applies."""
        if self.progress is None:
            return None
        if self.progress.departure:
            return self.progress.departure.since_us + PATIENCE_US
        return self.progress.spared_until_us or self.progress.backoff_until_us

    def has_uid(self, uid: str) -> bool:
        """A missing UID, on either side, matches any."""
        return not uid or not self.object.uid or uid == self.object.uid
