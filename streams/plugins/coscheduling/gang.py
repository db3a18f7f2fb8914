"""One gang: its members, and what defines it."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from streams.engine.groups.protocols import PlacedGang
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.gang.objects import (
    GangDefinition,
    Membership,
    PodGroup,
    TopologyRequest,
    Workload,
    WorkloadEntry,
)

NAME = "Coscheduling"

MemberState = Literal["pending", "held", "running", "succeeded"]

_WITHOUT_MINIMUM = GangDefinition()


def member_state(pod: PodState) -> MemberState | None:
    """None for a member that counts for nothing."""
    if pod.pending:
        return "pending"
    if pod.object.terminating:
        return None
    if pod.object.phase == "Succeeded":
        return "succeeded"
    if pod.decision_id:
        return "held"
    return "running" if pod.object.node_name and not pod.object.finished else None


def membership(pod: PodState) -> Membership:
    assert pod.object.membership is not None
    return pod.object.membership


def age_order(pod: PodState) -> tuple[int, str, str]:
    return pod.order[1:]


def member_order(pod: PodState) -> tuple[object, ...]:
    requests, index = pod.object.shape.requests, membership(pod).index
    extended = sum(amount for resource, amount in requests.items() if "/" in resource)
    size = (-extended, -requests.get("cpu", 0), -requests.get("memory", 0))
    return -pod.priority, size, index is None, index, age_order(pod)


class Gang:
    def __init__(self, name: str) -> None:
        self.name = name
        self.members: dict[str, PodState] = {}
        self.pod_group: PodGroup | None = None
        # From here on, as of the last `survey`.
        self.by_state: dict[MemberState, list[PodState]] = {"pending": [], "held": [], "running": [], "succeeded": []}
        self.definition: GangDefinition | None = None
        self.entry: WorkloadEntry | None = None  # the one that its members name
        self.problem = f"PodGroup {name} not found"  # why it is undefined or invalid
        self.topology: TopologyRequest | None = None
        self.owed: Amounts = {}  # of its `minResources`, once it has a placed member
        self.top_priority = 0  # of its placed members, if it is owed anything

    @property
    def links(self) -> tuple[str, ...]:
        return self.definition.linked_gangs if self.definition else ()

    @property
    def min_resources(self) -> Amounts:
        return self.definition.min_resources if self.definition else {}

    @property
    def placed(self) -> list[PodState]:
        return self.by_state["held"] + self.by_state["running"]

    @property
    def minimum(self) -> int:
        return self.definition.min_member if self.definition else 0

    @property
    def is_short(self) -> bool:
        """Whether it runs below its minimum, with no room promised to enough replacements."""
        if not self.by_state["running"] or self.by_state["succeeded"]:
            return False
        return len(self.placed) + sum(pod.nomination is not None for pod in self.by_state["pending"]) < self.minimum

    @cached_property
    def as_victim(self) -> PlacedGang:
        requests: Counter[str] = Counter()
        for pod in self.placed:
            requests.update(pod.object.shape.requests)
        definition, lowest = self.definition or _WITHOUT_MINIMUM, min((pod.priority for pod in self.placed), default=0)
        kept = max(self.minimum, len(self.placed)) if definition.goes_whole and self.minimum else self.minimum
        return PlacedGang(sorted(self.placed, key=age_order), kept, requests, lowest, definition.min_task_member)

    def survey(self, workloads: Mapping[str, Workload]) -> None:
        vars(self).pop("as_victim", None)
        self.by_state = {state: [] for state in self.by_state}
        for pod in self.members.values():
            if state := member_state(pod):
                self.by_state[state].append(pod)
        self._define([pod for pods in self.by_state.values() for pod in pods], workloads)
        self._count_owed()
        self.topology = self.definition.topology if self.definition else None
        if self.topology is None:
            asking = [pod for pod in self.by_state["pending"] + self.placed if membership(pod).topology]
            self.topology = membership(max(asking, key=age_order)).topology if asking else None

    def _count_owed(self) -> None:
        self.owed, self.top_priority = {}, 0
        if self.min_resources and (placed := self.placed):
            left = Counter(self.min_resources)
            for pod in (*placed, *self.by_state["succeeded"]):
                left.subtract({**pod.object.shape.requests, "pods": 1})
            self.owed = +left
            self.top_priority = max(pod.priority for pod in placed) if self.owed else 0

    def _define(self, counting: list[PodState], workloads: Mapping[str, Workload]) -> None:
        referring = [pod for pod in counting if membership(pod).entry]
        self.entry = membership(max(referring, key=age_order)).entry if referring else None
        if self.pod_group:
            self.definition = self.pod_group.definition
        elif self.entry:
            self._define_by(self.entry, workloads.get(self.entry.workload))
            return
        elif defining := [pod for pod in counting if membership(pod).definition]:
            self.definition = membership(max(defining, key=age_order)).definition
        else:
            self.definition = _WITHOUT_MINIMUM if any(membership(pod).implied for pod in counting) else None
        if self.definition:
            fault = self.definition.fault
        elif faulty := [pod for pod in counting if membership(pod).fault]:
            fault = membership(max(faulty, key=age_order)).fault
        else:
            self.problem = f"PodGroup {self.name} not found"
            return
        self.problem = f"gang {self.name}: {fault}" if fault else ""

    def _define_by(self, entry: WorkloadEntry, workload: Workload | None) -> None:
        self.definition = workload.definitions.get(entry.name) if workload else None
        if workload is None:
            self.problem = f"Workload {entry.workload} not found"
        else:
            self.problem = "" if self.definition else f"Workload {entry.workload} has no pod group {entry.name}"
