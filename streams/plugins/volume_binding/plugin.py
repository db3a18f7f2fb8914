"""VolumeBinding: a pod goes only where its volumes can be used, and its open claims are promised theirs there."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.binders import BINDER_STATUS
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.promises import LapsedPromises
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter, FixedFilter, Refusal
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.objects import Object
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Pod
from streams.model.kinds.storage.objects import (
    CSIDriver,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from streams.model.records import Volumes
from streams.plugins.shared.claims import TouchedClaims, claim_keys, known_claims
from streams.plugins.shared.matching import nodes_in_selector
from streams.plugins.volume_binding.capacities import Capacities
from streams.plugins.volume_binding.checks import open_claim_filters
from streams.plugins.volume_binding.choice import Choice, Chooser
from streams.plugins.volume_binding.claims import claim_fault, is_open
from streams.plugins.volume_binding.facts import claim_facts
from streams.plugins.volume_binding.inventory import Inventory
from streams.plugins.volume_binding.pool import is_offered
from streams.plugins.volume_binding.promises import promises_in
from streams.plugins.volume_binding.restrictions import Use, restrictions, uses
from streams.plugins.volume_binding.zones import nodes_outside


class VolumeBinding(Plugin, Listener, Rule, Allocator, RetryHints):
    name = "VolumeBinding"
    watches = (
        Node.kind,
        PersistentVolume.kind,
        PersistentVolumeClaim.kind,
        StorageClass.kind,
        CSIStorageCapacity.kind,
        CSIDriver.kind,
    )

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._users: NodeSums[Use] = NodeSums(self.nodes)
        self._inventory = Inventory(cluster)
        self._capacities = Capacities(cluster)
        self._chooser = Chooser(cluster, self._inventory, self._capacities)
        self._touched = TouchedClaims(cluster)
        self._lapsed = LapsedPromises(cluster, PersistentVolumeClaim, self._inventory.promises)
        # A turn asks for them to filter and again to allocate, and a preemption once for each victim.
        self._last_choices: tuple[Pod, list[Choice]] | None = None

    def on_object(self, old: Object | None, new: Object | None) -> None:
        self._last_choices = None
        match old, new:
            case Node(), Node():
                if old.labels != new.labels:
                    self._chooser.on_relabel({key for key, _ in old.labels.items() ^ new.labels.items()})
            case (Node(), _) | (_, Node()):
                self._chooser.forget_nodes()
            case (PersistentVolume() | None, PersistentVolume() | None):
                self._on_volume(old, new)
            case (CSIStorageCapacity() | None, CSIStorageCapacity() | None):
                self._capacities.on_report(old, new)
                self._touched.classes.update([new.storage_class] if new else ())
            case (StorageClass() as changed, _) | (_, StorageClass() as changed):
                self._touched.add(changed)
            case (PersistentVolumeClaim() as claim, _) | (_, PersistentVolumeClaim() as claim):
                self._touched.add(claim)
                self._lapsed.end_for(claim.key)

    def _on_volume(self, old: PersistentVolume | None, new: PersistentVolume | None) -> None:
        if old:
            self._inventory.remove_volume(old)
        if new:
            self._inventory.add_volume(new)
        for volume in filter(None, (old, new)):
            self._touched.add(volume)
            self._touched.keys.update(self._inventory.promised.get(volume.name, {}).values())
            self._touched.keys.update([volume.claim_ref.key] if volume.claim_ref else ())
        if new and is_offered(new):
            self._touched.classes.add(new.grade.storage_class)

    def before_cycle(self, placer: Placer) -> None:
        self._last_choices = None
        self._lapsed.end_overlooked()

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.claims or pod.object.shape.disks:
            for use in uses(pod.object.shape):
                self._users.add(use, node.slot, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.claims or pod.object.shape.disks:
            for use in uses(pod.object.shape):
                self._users.add(use, node.slot, -1)

    def on_promise(self, pod: PodState, node: NodeState, sign: int) -> None:
        self._last_choices = None
        for promise in promises_in(pod.allocations):
            if sign > 0:
                self._inventory.add_promise(promise, pod, node)
            else:
                self._inventory.remove_promise(promise, pod)

    def admit(self, pod: PodState) -> Refusal | None:
        shape = pod.object.shape
        if not shape.claims or self.name not in pod.own_profile.filters:
            return None
        faults = filter(None, (claim_fault(self.cluster, pod, claim) for claim in shape.claims))
        first = min(faults, key=lambda fault: fault.rank, default=None)
        return Refusal(self.name, first.message, wait_reason=first.wait_reason) if first else None

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        shape = pod.object.shape
        if not (shape.claims or shape.disks):
            return ()
        claims, known = known_claims(self.cluster, shape), self.cluster.all(PersistentVolume)
        volumes = [known[claim.volume_name] for claim in claims if claim.volume_name in known]
        choices = self._choices(pod)
        return [
            *restrictions(self.name, self._users, shape, claims),
            *self._affinity_filters(volumes),
            *(open_claim_filters(self.name, choices) if choices else ()),
            *self._zone_filters(volumes),
        ]

    def allocate(self, pod: PodState, node: NodeState) -> Volumes | None:
        if not pod.object.shape.claims or self.name not in pod.own_profile.filters:
            return None
        choices = sorted(self._choices(pod), key=lambda choice: choice.claim.name)
        return Volumes(tuple(choice.promise_at(node.slot) for choice in choices)) if choices else None

    def _choices(self, pod: PodState) -> list[Choice]:
        if self._last_choices is None or self._last_choices[0] is not pod.object:
            claims = [claim for claim in known_claims(self.cluster, pod.object.shape) if is_open(self.cluster, claim)]
            self._last_choices = pod.object, self._chooser.choose(pod, claims)
        return self._last_choices[1]

    def _affinity_filters(self, volumes: list[PersistentVolume]) -> Iterator[Filter]:
        for volume in volumes:
            if volume.node_affinity is not None:
                message = "node(s) didn't match PersistentVolume's node affinity"
                yield FixedFilter(self.name, message, ~nodes_in_selector(self.nodes, volume.node_affinity))

    def _zone_filters(self, volumes: list[PersistentVolume]) -> Iterator[Filter]:
        for volume in volumes:
            if volume.zones:
                outside = self.nodes.memo((self.name, volume.zones), partial(nodes_outside, self.nodes, volume.zones))
                yield FixedFilter(self.name, "node(s) had no available volume zone", outside)

    def take_news(self, changes: Changes) -> WakeTest | None:
        touched, self._touched = self._touched, TouchedClaims(self.cluster)
        if not self.cluster.queue.has_any("has claims or disks", _has_claims_or_disks):
            return None
        # A nominee whose claim can no longer be used must give its node up.
        changes.woken += [pod for pod in self.cluster.nominees.node_of if touched.has_one_of(pod.object.shape)]
        if BINDER_STATUS in changes.kinds or CSIDriver.kind in changes.kinds:
            return _has_claims_or_disks
        for promise in promises_in(changes.unallocated):
            if (volume := self.cluster.all(PersistentVolume).get(promise.volume)) and is_offered(volume):
                touched.classes.add(volume.grade.storage_class)
        # A promise to one claim can leave a better volume for another claim of the same pod.
        promised = (key for pod in changes.arrived for key in claim_keys(pod.shape) if key in self._inventory.promises)
        touched.keys.update(promised)
        freed = {use for pod in changes.left if pod.shape.claims or pod.shape.disks for use in uses(pod.shape)}
        if not (touched or freed):
            return None
        return lambda pod: touched.has_one_of(pod.object.shape) or not freed.isdisjoint(uses(pod.object.shape))

    def facts(self, pod: PodState) -> dict[str, Any]:
        claims = known_claims(self.cluster, pod.object.shape)
        return {"claims": [claim_facts(self.cluster, self._inventory, pod, each) for each in claims]} if claims else {}


def _has_claims_or_disks(pod: PodState) -> bool:
    return bool(pod.object.shape.claims or pod.object.shape.disks)
