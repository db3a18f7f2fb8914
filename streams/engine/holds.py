"""Preemptions under way: the nodes held for Preempting pods, and the victims that they wait for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from streams.engine.columns import Floats
from streams.engine.counts import NodeSums
from streams.engine.pods import PATIENCE_US, Departure, Hold, NodeState, PodState
from streams.model.events import EvictionResult
from streams.model.records import Eviction, EvictionReason

if TYPE_CHECKING:
    from streams.engine.cluster import Cluster

_ABOVE_EVERY_PRIORITY = 2**63


def hold_strength(holder: PodState) -> int:
    """The hold binds pods of this priority and below."""
    return _ABOVE_EVERY_PRIORITY if holder.hold and holder.hold.exclusive else holder.priority


class Holds:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.holders: dict[PodState, NodeState] = {}  # without those whose hold is lifted
        self.leaving: dict[PodState, None] = {}  # on a node, and named in an Eviction
        self._amounts: NodeSums[tuple[int, str]] = NodeSums(cluster.nodes)  # by strength and resource
        self._waiting_for: dict[str, set[PodState]] = {}  # by victim key
        self._shared: dict[str, set[PodState]] = {}  # by group name

    # What the holds mean for another pod.

    def against(self, pod: PodState, node: NodeState) -> list[PodState]:
        return [holder for holder in node.holders.values() if hold_strength(holder) >= pod.priority]

    def amount_against(self, pod: PodState, resource: str) -> Floats:
        keys = sorted(key for key in self._amounts.by_key if key[1] == resource and key[0] >= pod.priority)
        return sum((self._amounts.column(key) for key in keys), np.zeros(self._cluster.nodes.capacity))

    # A hold's life.

    def take(self, pod: PodState, hold: Hold) -> None:
        cluster = self._cluster
        if pod.hold == hold:
            return
        self.drop(
            pod, frees_room=pod.hold is not None and (pod.hold.node, pod.hold.exclusive) != (hold.node, hold.exclusive)
        )
        cluster.edit_progress(pod).hold = hold
        self.attach(pod)
        for other in sorted(self.holders[pod].holders.values(), key=lambda other: other.key):
            if (
                other.hold
                and hold_strength(other) < pod.priority
                and not (hold.group and other.hold.group == hold.group)
            ):
                self.give_up(other)

    def drop(self, pod: PodState, *, frees_room: bool = True) -> None:
        if pod.hold:
            self.detach(pod)
            if frees_room:
                self._cluster.changes.left.append(pod.pod)
                self._cluster.changes.freed.add(self._cluster.nodes.by_name[pod.hold.node])
            self._cluster.edit_progress(pod).hold = None

    def fulfil(self, pod: PodState, node: NodeState) -> None:
        """The pod is placed. An exclusive hold kept out even those who may now make it a victim."""
        if pod.hold:
            self.drop(pod, frees_room=pod.hold.exclusive or pod.hold.node != node.name)

    def give_up(self, pod: PodState) -> None:
        """Ends the hold, and those that its group took with it. The pods start afresh."""
        if pod.hold:
            for holder in {pod, *self._shared.get(pod.hold.group, ())}:
                self.drop(holder)
                self._cluster.wake(holder)

    def attach(self, pod: PodState) -> None:
        """Puts the hold in the pod's progress into effect."""
        assert pod.hold is not None
        self.set_down(pod)
        for key, _ in pod.hold.victims:
            self._waiting_for.setdefault(key, set()).add(pod)
        if pod.hold.group:
            self._shared.setdefault(pod.hold.group, set()).add(pod)

    def detach(self, pod: PodState) -> None:
        assert pod.hold is not None
        if pod in self.holders:
            self.lift(pod)
        for key, _ in pod.hold.victims:
            _discard(self._waiting_for, key, pod)
        _discard(self._shared, pod.hold.group, pod)

    @contextmanager
    def lifted(self, pods: Iterable[PodState]) -> Iterator[None]:
        """For the pods' own turn. No hold may be taken or dropped meanwhile."""
        holders = [pod for pod in pods if pod in self.holders]
        for pod in holders:
            self.lift(pod)
        try:
            yield
        finally:
            for pod in holders:
                self.set_down(pod)

    def set_down(self, pod: PodState) -> None:
        assert pod.hold is not None
        node = self.holders[pod] = self._cluster.nodes.by_name[pod.hold.node]
        node.holders[pod.key] = pod
        self._count(pod, node, 1)

    def lift(self, pod: PodState) -> None:
        node = self.holders.pop(pod)
        del node.holders[pod.key]
        self._count(pod, node, -1)

    def _count(self, pod: PodState, node: NodeState, sign: int) -> None:
        for resource, amount in {**pod.pod.shape.requests, "pods": 1}.items():
            self._amounts.add((hold_strength(pod), resource), node.slot, sign * amount)
        for hook in self._cluster.hooks.hold:
            hook(pod, sign)

    # Victims.

    def has_victim_left(self, pod: PodState) -> bool:
        for key, uid in pod.hold.victims if pod.hold else ():
            victim = self._cluster.pods.get(key)
            if victim and victim.pod.uid == uid and victim.departure:
                return True
        return False

    def evict(self, victim: PodState, preemptor: PodState, reason: EvictionReason | None) -> None:
        """With no reason, the victim is only waited for. No pod gets a second Eviction while the first stands."""
        cluster = self._cluster
        if victim.departure and (victim.departure.eviction or reason is None):
            return
        assert victim.node is not None
        eviction_id = ""
        if reason:
            eviction_id = cluster.send(
                Eviction(
                    pod=victim.reference,
                    scheduler_name=preemptor.pod.shape.scheduler_name,
                    node=victim.node.name,
                    reason=reason,
                    message=f"evicted to make room for {preemptor.key}",
                    for_pod=preemptor.reference,
                )
            )
            cluster.changes.kinds.add("Eviction")
        self._set_departure(victim, Departure(cluster.now_us, eviction_id))

    def answer(self, result: EvictionResult) -> None:
        victim = self._cluster.pods.get(f"{result.namespace}/{result.name}")
        if result.evicted or victim is None or not victim.is_leaving or not victim.has_uid(result.uid):
            return
        if victim.departure and result.eviction in ("", victim.departure.eviction):
            self.spare(victim)

    def spare(self, victim: PodState) -> None:
        """Gives up on a victim that will not go."""
        self._cluster.edit_progress(victim).spared_until_us = self._cluster.now_us + PATIENCE_US
        self._set_departure(victim, None)
        for holder in list(self._waiting_for.get(victim.key, ())):
            self.give_up(holder)

    def note_gone(self, victim: PodState) -> None:
        """The pod no longer counts on the node where it was a victim."""
        progress = self._cluster.edit_progress(victim)
        progress.departure = progress.spared_until_us = None
        self._cluster.timers.set(victim.key, victim.deadline_us)
        for holder in self._waiting_for.get(victim.key, ()):
            self._cluster.wake(holder)

    def _set_departure(self, victim: PodState, departure: Departure | None) -> None:
        cluster = self._cluster
        node = cluster.release(victim, supposed=True)  # so that plugins count it anew
        cluster.edit_progress(victim).departure = departure
        cluster.assign(victim, node, supposed=True)
        cluster.timers.set(victim.key, victim.deadline_us)


def _discard(index: dict[str, set[PodState]], key: str, pod: PodState) -> None:
    if pods := index.get(key):
        pods.discard(pod)
        if not pods:
            del index[key]
