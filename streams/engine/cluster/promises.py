"""How a promise to a claim ends before its pod leaves the node."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Object
from streams.model.records import Allocation, ClaimEntry, ResourceClaims, VolumePromise, Volumes


class PromiseLike(Protocol):
    @property
    def entry(self) -> VolumePromise | ClaimEntry: ...
    @property
    def node(self) -> NodeState: ...


class LapsedPromises:
    """Those to a claim that is gone leave their rows, since what it was promised may be another's when it is back."""

    def __init__(
        self, cluster: Cluster, claim_kind: type[Object], promises: Mapping[str, Mapping[PodState, PromiseLike]]
    ) -> None:
        """`promises` goes by claim key and carrier, and its `Allocator` keeps it up."""
        self._cluster = cluster
        self._claims = cluster.all(claim_kind)
        self._promises = promises
        self._has_checked_all = False

    def end_for(self, claim_key: str) -> None:
        """Call it when the claim has changed or gone."""
        claim = self._claims.get(claim_key)
        for pod, promise in list(self._promises.get(claim_key, {}).items()):
            if claim is None or claim.uid != promise.entry.uid:
                self._cluster.cut_allocations(pod, promise.node, tuple(_allocations_without(pod, promise.entry)))

    def end_overlooked(self) -> None:
        """Call it before a cycle. Claims may have gone while the cluster was set aside, and had no plugins."""
        if not self._has_checked_all:
            self._has_checked_all = True
            for claim_key in list(self._promises):
                self.end_for(claim_key)


def _allocations_without(pod: PodState, lapsed: VolumePromise | ClaimEntry) -> Iterator[Allocation]:
    for allocation in pod.allocations:
        if isinstance(allocation, Volumes):
            if volumes := tuple(each for each in allocation.volumes if each != lapsed):
                yield Volumes(volumes)
        elif isinstance(allocation, ResourceClaims):
            if entries := tuple(each for each in allocation.resource_claims if each != lapsed):
                yield ResourceClaims(entries)
        else:
            yield allocation
