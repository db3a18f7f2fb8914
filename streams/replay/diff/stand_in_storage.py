"""Keeps from a run what the history's binder wrote for pods that this run has placed in its own way."""

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.model.events import Event, Upsert
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim
from streams.plugins.shared.claims import known_claims
from streams.plugins.volume_binding.claims import is_open
from streams.replay.diff.stand_ins import upsert


class OpenClaims:
    """They stay open, so that this run's promises alone say which volume or node each has."""

    def __init__(self) -> None:
        self._uids: dict[str, str] = {}  # by key

    def __bool__(self) -> bool:
        return bool(self._uids)

    def take_over(self, cluster: Cluster, shape: Shape) -> None:
        for claim in known_claims(cluster, shape):
            if is_open(cluster, claim) and not claim.selected_node:
                self._uids[claim.key] = claim.uid

    def translate(self, cluster: Cluster, event: Upsert) -> list[Event]:
        match event.object:
            case PersistentVolumeClaim() as claim if self._uids.get(claim.key) == claim.uid:
                return [upsert(replace(claim, volume_name="", selected_node="", bind_completed=False, lost=False))]
            case PersistentVolume(claim_ref=(key, uid)) as volume if self._uids.get(key) == uid:
                known = cluster.all(PersistentVolume).get(volume.name)
                # One that this run does not know was provisioned for the node that the history chose.
                return [upsert(replace(known, resource_version=volume.resource_version))] if known else []
        return [event]
