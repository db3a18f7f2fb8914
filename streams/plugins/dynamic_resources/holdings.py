"""Which claims have which devices, by the feed and by promises, and which pods use each claim."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.selectors.read import build_node_selector
from streams.model.kinds.dra.objects import ClaimAllocation, DeviceId, ResourceClaim, ResourceSlice
from streams.model.records import Allocation, ClaimEntry, ResourceClaims
from streams.plugins.dynamic_resources.pools import Pools


class Promise(NamedTuple):
    entry: ClaimEntry
    allocation: ClaimAllocation
    node: NodeState


def entries_in(allocations: Iterable[Allocation]) -> Iterator[ClaimEntry]:
    return (entry for each in allocations if isinstance(each, ResourceClaims) for entry in each.resource_claims)


def as_allocation(entry: ClaimEntry) -> ClaimAllocation:
    """As the feed will show it, once the binder has written it."""
    assert entry.allocation is not None
    results, selector = entry.allocation.devices.results, entry.allocation.node_selector
    held = frozenset([(each.driver, each.pool, each.device) for each in results if not each.admin_access])
    return ClaimAllocation(results, held, held, build_node_selector(selector) if selector else None)


class Holdings:
    def __init__(self, cluster: Cluster) -> None:
        # For each device in use: how often each claim's key has it, exclusively (True) or as a share.
        self.holders: dict[DeviceId, Counter[tuple[str, bool]]] = {}
        self.promises: dict[str, dict[PodState, Promise]] = {}  # by claim key
        self.users: dict[str, set[PodState]] = {}  # likewise: the pods on nodes
        self.pools = Pools(cluster.nodes, self.holders)
        for each in cluster.all(ResourceSlice).values():
            self.pools.on_slice(None, each)
        for claim in cluster.all(ResourceClaim).values():
            self.count(claim.key, claim.allocation, 1)

    def count(self, claim_key: str, allocation: ClaimAllocation | None, sign: int) -> None:
        if allocation is None:
            return
        for device_id in allocation.in_use:
            if device_id not in self.holders:
                self.holders[device_id] = Counter()
                self.pools.on_use(device_id)
            holders, holder = self.holders[device_id], (claim_key, device_id in allocation.exclusive)
            holders[holder] += sign
            if not holders[holder]:
                del holders[holder]
            if not holders:
                del self.holders[device_id]
                self.pools.on_use(device_id)

    def count_promises(self, pod: PodState, node: NodeState, sign: int) -> None:
        for entry in entries_in(pod.allocations):
            if entry.allocated:
                continue
            key = f"{pod.object.namespace}/{entry.claim}"
            promises = self.promises.setdefault(key, {})
            if sign > 0:
                promises[pod] = Promise(entry, as_allocation(entry), node)
            self.count(key, promises[pod].allocation, sign)
            if sign < 0:
                del promises[pod]
            if not promises:
                del self.promises[key]

    def count_user(self, claim_key: str, pod: PodState, sign: int) -> None:
        users = self.users.setdefault(claim_key, set())
        (users.add if sign > 0 else users.remove)(pod)
        if not users:
            del self.users[claim_key]

    def promise_to(self, claim: ResourceClaim) -> Promise | None:
        promises = self.promises.get(claim.key)
        return promises[min(promises, key=lambda pod: pod.key)] if promises else None

    def settled(self, claim: ResourceClaim) -> ClaimAllocation | None:
        """The feed wins over a promise."""
        if claim.allocation:
            return claim.allocation
        return promise.allocation if (promise := self.promise_to(claim)) else None

    def rival_of(self, claim: ResourceClaim, allocation: ClaimAllocation) -> str | None:
        """The key of another claim that has one of these devices."""
        holders = (holder for device_id in allocation.exclusive for holder in self.holders[device_id])
        return min((key for key, is_exclusive in holders if is_exclusive and key != claim.key), default=None)

    def other_users(self, claim: ResourceClaim, pod: PodState) -> set[str]:
        """The UID, or else the name, of each that has reserved the claim or uses it on a node."""
        users = {each.uid or each.pod_name for each in claim.reserved_for}
        users.update(other.object.uid or other.object.name for other in self.users.get(claim.key, ()))
        return users - {pod.object.uid or pod.object.name, pod.object.name}
