"""Plays the controller for the ResourceClaims of the pods that no longer follow the history."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.base.objects import object_key
from streams.model.events import Delete, Event, Upsert
from streams.model.kinds.dra.objects import ResourceClaim
from streams.model.kinds.pod.objects import Shape
from streams.plugins.shared.resource_claims import resource_claim_keys
from streams.replay.diff.stand_ins import upsert


class StandInClaims:
    """It writes no allocation: a promise holds the devices for as long as the pod runs, as the real one would."""

    def __init__(self) -> None:
        self._claims: dict[str, ResourceClaim | None] = {}  # as this run has them, by key; None if it has none
        self._users: dict[str, list[PodState]] = {}  # of those that were allocated when it took them over
        self._deleted: set[str] = set()  # by the history

    def take_over(self, cluster: Cluster | None, shape: Shape) -> None:
        for key in resource_claim_keys(shape):
            if key not in self._claims:
                claim = self._claims[key] = cluster.all(ResourceClaim).get(key) if cluster else None
                if cluster and claim and claim.allocation:
                    naming = (pod for pod in cluster.pods.values() if pod.object.shape.resource_claims)
                    self._users[key] = [pod for pod in naming if key in resource_claim_keys(pod.object.shape)]

    def bind(self, pod: PodState) -> None:
        for key in self._users.keys() & resource_claim_keys(pod.object.shape):
            self._users[key].append(pod)

    def take_events(self, has_stopped: Callable[[PodState], bool], in_use: Callable[[], Iterable[str]]) -> list[Event]:
        """An allocation ends with the last pod on a node. A pod that runs later than it did keeps its claim."""
        events: list[Event] = []
        for key, users in sorted(self._users.items()):
            if (claim := self._claims[key]) and all(pod.node is None or has_stopped(pod) for pod in users):
                del self._users[key]
                self._claims[key] = freed = replace(claim, allocation=None, reserved_for=(), resource_version=None)
                events.append(upsert(freed))
        for key in sorted(self._deleted.difference(in_use())) if self._deleted else ():
            self._deleted.remove(key)
            self._users.pop(key, None)
            if claim := self._claims.pop(key):
                events.append(Delete(claim.kind, claim.namespace, claim.name, claim.uid))
        return events

    def translate(self, event: Upsert | Delete) -> list[Event]:
        """Keeps from this run what the history's scheduler and controller did to those claims."""
        match event:
            case Upsert(object=ResourceClaim() as claim) if claim.key in self._claims:
                self._deleted.discard(claim.key)
                if (known := self._claims[claim.key]) and known.uid == claim.uid:
                    return [upsert(known)]  # an open list must see it
                self._users.pop(claim.key, None)
                self._claims[claim.key] = fresh = replace(claim, allocation=None, reserved_for=(), terminating=False)
                return [upsert(fresh)]
            case Delete(kind=ResourceClaim.kind) if object_key(event.namespace, event.name) in self._claims:
                self._deleted.add(object_key(event.namespace, event.name))
                return []
        return [event]

    def missing_from_list(self) -> list[Event]:
        return [upsert(claim) for claim in self._claims.values() if claim]
