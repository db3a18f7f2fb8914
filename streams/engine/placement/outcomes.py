"""How trying one pod can end."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from streams.engine.base.choice import Choice
from streams.engine.base.columns import ALL, Mask
from streams.engine.placement.checks import Bounds, Filter, Refusal
from streams.engine.state.entities import LastDecision, NodeState, PodState
from streams.engine.state.nodes import NodeTable
from streams.model.records import EvictionReason, NodeExplanation, Reason, Status, WaitReason

Explanation = dict[str, NodeExplanation]


@dataclass(slots=True)
class Plan:
    """A pod fits on the node once the victims are gone."""

    node: NodeState
    victims: list[PodState]  # those that are leaving already too
    reason: EvictionReason = "PreemptionByScheduler"
    exclusive: bool = False  # it makes good a promise: no priority overrides its nomination
    excused: bool = False  # it waives some limits of the plugin that made it, until the pod is placed
    grounds: Callable[[PodState], str] | None = None  # by what right it takes a victim, for the Eviction


class Placement(Struct, gc=False):
    node: NodeState
    explanation: Explanation | None = None
    plan: Plan | None = None  # if it counts on victims
    choice: Choice | None = None


@dataclass(slots=True)
class Failure:
    status: Status
    message: str
    reasons: tuple[Reason, ...] = ()
    resolvable_nodes: Mask | None = None  # None if no node was examined
    explanation: Explanation | None = None
    bounds: Bounds | None = None  # those that the pod was tried within; None if it failed with its group
    wait_reason: WaitReason = "Unschedulable"
    refusal: Refusal | None = None  # if that stopped the pod, or its group's first missed member
    finds_idle_room: bool = False  # it would be placed but for a soft limit

    @property
    def is_resolvable(self) -> bool:
        return self.status == "Unschedulable"

    @property
    def is_soft(self) -> bool:
        return self.is_resolvable and self.refusal is not None and self.refusal.soft

    def last_decision(self, nominated_node: str | None = None) -> LastDecision:
        plugins = tuple(sorted({reason.plugin for reason in self.reasons}))
        return LastDecision(
            "Preempting" if nominated_node else self.status,
            plugins,
            nominated_node,
            self.wait_reason,
            self.finds_idle_room,
            provisional=self.refusal is not None and self.refusal.provisional,
        )


def waiting_status(*, resolvable: bool) -> Status:
    return "Unschedulable" if resolvable else "UnschedulableAndUnresolvable"


def refused(refusal: Refusal, nodes: NodeTable, bounds: Bounds) -> Failure:
    return Failure(
        waiting_status(resolvable=refusal.resolvable),
        f"0/{nodes.count} nodes are available: {refusal.message.removesuffix('.')}.",
        (Reason(refusal.plugin, nodes.count, refusal.message),),
        bounds=bounds,
        wait_reason=refusal.wait_reason,
        refusal=refusal,
    )


def group_failure(refusal: Refusal, missed: Failure | None = None) -> Failure:
    """What a group's refusal means for each member, with the reasons of the member that was missed first."""
    status, reason = waiting_status(resolvable=refusal.resolvable), Reason(refusal.plugin, 0, refusal.message)
    if missed is None:
        return Failure(status, refusal.message, (reason,), wait_reason=refusal.wait_reason, refusal=refusal)
    return Failure(
        status,
        f"{refusal.message}; {missed.message}",
        (reason, *missed.reasons),
        explanation=missed.explanation,
        wait_reason=missed.wait_reason,
        refusal=missed.refusal,
    )


def rejected_everywhere(filters: Sequence[Filter], nodes: NodeTable) -> Failure:
    """Each node is put down to the first of `filters` that rejects it."""
    if not nodes.count:
        return Failure("UnschedulableAndUnresolvable", "no nodes available to schedule pods")
    remaining = nodes.present.copy()
    resolvable = np.zeros(nodes.capacity, np.bool_)
    advice: list[str] = []
    counts: Counter[tuple[str, str]] = Counter()
    for check in filters:
        rejects = check.rejects(ALL)
        if rejects is not False and (rejected := remaining & rejects).any():
            for message, count in check.messages(rejected):
                counts[check.plugin, message] += count
            advice.append(check.advice(rejected))
            resolvable |= check.resolvable_among(rejected)
            remaining ^= rejected
    reasons = tuple(Reason(plugin, count, message) for (plugin, message), count in counts.items() if count)
    status = waiting_status(resolvable=bool(resolvable.any()))
    sentences = (f"0/{nodes.count} nodes are available: {_summary(reasons)}.", *filter(None, advice))
    return Failure(status, " ".join(sentences), reasons, resolvable)


def _summary(reasons: Iterable[Reason]) -> str:
    return ", ".join(sorted(f"{reason.nodes} {reason.message}" for reason in reasons))
