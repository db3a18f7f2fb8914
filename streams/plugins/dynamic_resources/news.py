"""Which waiting pods the changes to claims and devices could help."""

from functools import partial

import numpy as np

from streams.engine.base.columns import ALL, At, Integers
from streams.engine.cluster.binders import BINDER_STATUS
from streams.engine.cluster.cluster import Cluster
from streams.engine.retry.hints import WakeTest, WhenDue
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.model.kinds.dra.objects import ClaimAllocation, DeviceClass, DeviceId, ResourceSlice
from streams.plugins.dynamic_resources.claims import PodClaims
from streams.plugins.dynamic_resources.holdings import Holdings, as_allocation, entries_in
from streams.plugins.dynamic_resources.limits import Limits
from streams.plugins.dynamic_resources.survey import MET, Surveys
from streams.plugins.shared.resource_claims import resource_claim_keys

_ADMITTING = frozenset({DeviceClass.kind, BINDER_STATUS})  # these also decide whether any node is examined
_SUPPLY = _ADMITTING | {ResourceSlice.kind}


def has_claims(pod: PodState) -> bool:
    return bool(pod.object.shape.resource_claims)


class ClaimNews:
    """Each pod has claims of its own, so each is a cohort. A long queue must therefore cost little for each."""

    def __init__(self, cluster: Cluster, holdings: Holdings, limits: Limits, surveys: Surveys) -> None:
        self._cluster, self._holdings, self._limits, self._surveys = cluster, holdings, limits, surveys
        self._naming: dict[str, set[PodState]] = {}  # by claim key
        # Since waiting pods were last considered.
        self._claim_keys: set[str] = set()
        self._devices: set[DeviceId] = set()  # those that a claim has got or lost

    def add_pod(self, pod: PodState) -> None:
        for key in resource_claim_keys(pod.object.shape):
            self._naming.setdefault(key, set()).add(pod)

    def remove_pod(self, pod: PodState) -> None:
        for key in resource_claim_keys(pod.object.shape):
            self._naming[key].remove(pod)
            if not self._naming[key]:
                del self._naming[key]

    def note_claim(self, key: str, old: ClaimAllocation | None, new: ClaimAllocation | None) -> None:
        self._claim_keys.add(key)
        for allocation in filter(None, (old, new)) if old != new else ():
            self._devices |= allocation.in_use

    def take(self, changes: Changes) -> WakeTest | None:
        """Wakes the pods whose own claims are concerned, and returns a test for the others."""
        keys, devices, holders = self._claim_keys, self._devices, self._holdings.holders
        self._claim_keys, self._devices = set(), set()
        if not self._cluster.queue.has_any("has resource claims", has_claims):
            return None
        devices.update(*(as_allocation(entry).in_use for entry in entries_in(changes.unallocated)))
        keys.update(key for device_id in devices for key, _ in holders.get(device_id, ()))
        keys.update(key for pod in changes.arrived + changes.left for key in resource_claim_keys(pod.shape))
        changes.woken += [pod for key in keys for pod in self._naming.get(key, ()) if pod.pending]
        if not _SUPPLY.isdisjoint(changes.kinds):
            # A nominee whose claims can no longer be met must give its node up.
            changes.woken += filter(has_claims, self._cluster.nominees.node_of)
            return WhenDue(partial(self._can_be_met, ALL)) if _ADMITTING.isdisjoint(changes.kinds) else has_claims
        freed_pools = {device_id[:2] for device_id in devices if device_id not in holders}
        return WhenDue(partial(self._can_be_met, self._slots_reached(freed_pools))) if freed_pools else None

    def _slots_reached(self, pool_keys: set[tuple[str, str]]) -> Integers:
        spans = (span for span in self._holdings.pools.spans() if (span.pool.driver, span.pool.name) in pool_keys)
        return np.array([slot for span in spans for slot in span.slots], np.int64)

    def _can_be_met(self, at: At, pod: PodState) -> bool:
        """Whether one of these nodes has devices for the pod's unsettled claims."""
        claims = PodClaims(self._cluster, self._holdings, self._limits, pod)
        if claims.refusal or not claims.wants:
            return False
        return bool(np.any((self._surveys.of(claims.wants).verdicts[at] == MET) & self._cluster.nodes.present[at]))
