"""Which waiting pods the changes to claims and devices could help."""

from streams.engine.retry.hints import WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.model.kinds.dra.objects import ClaimAllocation, DeviceId
from streams.plugins.dynamic_resources.holdings import Holdings, as_allocation, entries_in
from streams.plugins.shared.resource_claims import resource_claim_keys


def has_claims(pod: PodState) -> bool:
    return bool(pod.object.shape.resource_claims)


class ClaimNews:
    """What the feed has brought since waiting pods were last considered."""

    def __init__(self) -> None:
        self.concerns_all = False
        self._claim_keys: set[str] = set()
        self._devices: set[DeviceId] = set()  # those that a claim has got or lost

    def add_claim(self, key: str, old: ClaimAllocation | None, new: ClaimAllocation | None) -> None:
        self._claim_keys.add(key)
        for allocation in filter(None, (old, new)) if old != new else ():
            self._devices |= allocation.in_use

    def wake_test(self, changes: Changes, holdings: Holdings) -> WakeTest | None:
        for entry in entries_in(changes.unallocated):
            self._devices |= as_allocation(entry).in_use
        if self.concerns_all or not self._devices <= holdings.holders.keys():
            return has_claims
        keys = self._claim_keys
        keys.update(key for device_id in self._devices for key, _ in holdings.holders[device_id])
        keys.update(key for pod in changes.arrived + changes.left for key in resource_claim_keys(pod.shape))
        return (lambda pod: not keys.isdisjoint(resource_claim_keys(pod.object.shape))) if keys else None
