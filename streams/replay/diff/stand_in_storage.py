"""Plays the volume controllers for the claims of the pods that no longer follow the history."""

from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.cloud_disks import Attachable, driver_of
from streams.model.base.objects import object_key
from streams.model.base.selectors.objects import NodeSelector, NodeSelectorTerm, Requirement
from streams.model.events import Delete, Event, Upsert
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import ClaimReference, PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.plugins.shared.claims import known_claims
from streams.plugins.volume_binding.claims import is_open
from streams.plugins.volume_binding.promises import promises_in
from streams.replay.diff.recording import Recording
from streams.replay.diff.stand_ins import upsert

_ZONE = "topology.kubernetes.io/zone"


class StandInStorage:
    """A claim that it takes over gets the volume that this run promises, and keeps it for as long as it exists."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._claims: dict[str, PersistentVolumeClaim] = {}  # as this run has them, by key
        self._ever_taken: set[ClaimReference] = set()  # deleted ones too, since the history may yet mention them
        self._volumes: dict[str, PersistentVolume] = {}  # those that it has bound, by name
        self._provisioned: set[str] = set()
        self._deleted: set[str] = set()  # the keys of claims that the history has deleted
        self._events: list[Event] = []

    def take_over(self, cluster: Cluster, shape: Shape) -> None:
        for claim in known_claims(cluster, shape):
            if is_open(cluster, claim) and not claim.selected_node and claim.key not in self._claims:
                self._claims[claim.key] = claim
                self._ever_taken.add(ClaimReference(claim.key, claim.uid))

    def bind(self, cluster: Cluster, pod: PodState) -> None:
        """Carries out the pod's promises. The engine hears of it with its next batch."""
        self.take_over(cluster, pod.object.shape)
        for promise in promises_in(pod.allocations):
            claim = self._claims.get(object_key(pod.object.namespace, promise.claim))
            if claim is None or claim.volume_name or pod.node is None:
                continue
            volume = cluster.all(PersistentVolume).get(promise.volume) or self._provision(cluster, claim, pod.node)
            volume = replace(volume, claim_ref=ClaimReference(claim.key, claim.uid), resource_version=None)
            claim = replace(claim, volume_name=volume.name, bind_completed=True, resource_version=None)
            self._volumes[volume.name], self._claims[claim.key] = volume, claim
            self._events += [upsert(volume), upsert(claim)]

    def take_events(self, claims_in_use: Callable[[], set[str]]) -> list[Event]:
        """A pod that runs later than it did keeps its claim until it is gone."""
        for key in sorted(self._deleted - claims_in_use()) if self._deleted else ():
            self._events += self._delete(key)
        events, self._events = self._events, []
        return events

    def translate(self, cluster: Cluster, event: Upsert | Delete) -> list[Event]:
        """Keeps from this run what the history's binder and controllers did to those claims and volumes."""
        match event:
            case Upsert(object=PersistentVolumeClaim() as claim) if claim.key in self._claims:
                is_namesake = claim.uid != self._claims[claim.key].uid
                return [*self._delete(claim.key), event] if is_namesake else []
            case Delete(kind=PersistentVolumeClaim.kind) if object_key(event.namespace, event.name) in self._claims:
                self._deleted.add(object_key(event.namespace, event.name))
                return []
            case Upsert(object=PersistentVolume(name=name)) | Delete(kind=PersistentVolume.kind, name=name) if (
                name in self._volumes
            ):
                return []
            case Upsert(object=PersistentVolume() as volume) if volume.claim_ref in self._ever_taken:
                known = cluster.all(PersistentVolume).get(volume.name)
                # One that this run does not know was provisioned for the node that the history chose.
                return [upsert(replace(known, resource_version=volume.resource_version))] if known else []
        return [event]

    def missing_from_list(self, kind: str) -> list[Event]:
        return [upsert(each) for each in (*self._claims.values(), *self._volumes.values()) if each.kind == kind]

    def _delete(self, key: str) -> list[Event]:
        """A volume that was made for the claim goes with it, and any other is free again."""
        self._deleted.discard(key)
        claim = self._claims.pop(key)
        events: list[Event] = [Delete(claim.kind, claim.namespace, claim.name, claim.uid)]
        if volume := self._volumes.pop(claim.volume_name, None):
            if volume.name in self._provisioned:
                self._provisioned.remove(volume.name)
                events.append(Delete(volume.kind, "", volume.name))
            else:
                events.append(upsert(replace(volume, claim_ref=None, available=True)))
        return events

    def _provision(self, cluster: Cluster, claim: PersistentVolumeClaim, node: NodeState) -> PersistentVolume:
        name = f"simulated-{claim.namespace}.{claim.name}"
        self._provisioned.add(name)
        provisioner = cluster.all(StorageClass)[claim.grade.storage_class].provisioner
        keys = self._topology_keys.get(claim.grade.storage_class, [_ZONE])
        return PersistentVolume(
            name=name,
            grade=claim.grade,
            capacity_bytes=claim.size_bytes or 0,
            access_modes=claim.access_modes,
            labels={},
            node_affinity=_nodes_like(node, keys),
            zones=(),
            claim_ref=None,
            available=False,
            terminating=False,
            attachable=Attachable(driver_of(provisioner), name),
            csi_handle=None,
        )

    @cached_property
    def _topology_keys(self) -> dict[str, list[str]]:
        """For each class, the node labels that tie down the last of its volumes in the history."""
        return {
            volume.grade.storage_class: [each.key for term in volume.node_affinity or () for each in term.on_labels]
            for moment in self._recording.moments
            for event in moment.batch.events
            if isinstance(event, Upsert) and isinstance(volume := event.object, PersistentVolume)
        }


def _nodes_like(node: NodeState, keys: Iterable[str]) -> NodeSelector | None:
    labels = node.object.labels if node.object else {}
    same = tuple(Requirement(key, "In", (labels[key],)) for key in dict.fromkeys(keys) if key in labels)
    return (NodeSelectorTerm(same),) if same else None
