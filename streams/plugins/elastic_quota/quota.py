"""One quota in force, with its amounts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, get_args

from msgspec.structs import replace

from streams.model.base.objects import Amounts
from streams.model.kinds.quota.objects import ROOT_QUOTA, ElasticQuota
from streams.plugins.elastic_quota.queues import QueueQuota
from streams.plugins.elastic_quota.standing import NEUTRAL

DEFAULT_QUOTA = "koordinator-default-quota"
SYSTEM_QUOTA = "koordinator-system-quota"
# Kubernetes' name for the devices of a class. No node lists it, so a quota has all of its `max`, and no `min`.
DEVICES_SUFFIX = ".deviceclass.resource.k8s.io/devices"

# What a quota sums over its pods. "Pinned" pods are labelled as not preemptible; "nominated" ones are Preempting;
# "leaving" ones have been evicted, and are in "used" too.
Sum = Literal["requested", "used", "nominated", "leaving", "pinned_requested", "pinned_used", "pinned_nominated"]
SUMS: tuple[Sum, ...] = get_args(Sum)


def _without_min_for_devices(spec: ElasticQuota) -> ElasticQuota:
    least = {name: amount for name, amount in spec.min.items() if not name.endswith(DEVICES_SUFFIX)}
    if len(least) == len(spec.min):
        return spec
    if isinstance(spec, QueueQuota):
        return replace(spec, min=least, floor={name: spec.floor[name] for name in least})
    return replace(spec, min=least)


class Quota:
    def __init__(self, spec: ElasticQuota) -> None:
        self.spec = spec = _without_min_for_devices(spec)
        self.name = spec.name
        self.built_in = spec.name in (DEFAULT_QUOTA, SYSTEM_QUOTA)
        self.queue = spec.queue if isinstance(spec, QueueQuota) else None
        self.priority = self.queue.priority if self.queue else 0
        self.is_reclaimable = self.queue is None or self.queue.reclaimable
        # What is kept for it even while it is idle.
        self.floor = spec.floor if isinstance(spec, QueueQuota) else {} if spec.lends else spec.min
        self.past_use: int | None = None  # with fair share
        self.standing = NEUTRAL
        self.problem = ""  # why it is detached from the tree
        self.parent: Quota | None = None  # None for the root, and for built-in and detached quotas
        self.children: list[Quota] = []  # by name
        self.depth = 0
        # `requested` is summed over a leaf's pods, and over a parent's children's asks.
        self.sums: dict[Sum, defaultdict[str, int]] = {name: defaultdict(int) for name in SUMS}
        self.used = self.sums["used"]
        self.requested = self.sums["requested"]
        self._governed = sorted(spec.max)
        self.ask = dict.fromkeys(spec.max, 0)
        self.runtime = dict(spec.max) if self.built_in else dict.fromkeys(spec.max, 0)
        self.guarantee = dict.fromkeys(spec.max, 0)
        self.counted_in: dict[str, list[Quota]] = {}  # for each governed resource: itself and the ancestors that sum it

    @classmethod
    def without_object(cls, name: str, most: Amounts) -> Quota:
        return cls(ElasticQuota(name=name, min={}, max=most, weights={}, is_parent=name == ROOT_QUOTA))

    @property
    def checks_parents(self) -> bool:
        """Whether its pods are tested at each ancestor, whatever the policy says."""
        return self.queue is not None and self.depth > 1

    @property
    def closure(self) -> str:
        """Why it takes no further pods, if it is a Queue that is not open."""
        return f"queue {self.name} is {self.queue.state}" if self.queue and self.queue.state else ""

    def lineage(self) -> Iterator[Quota]:
        """Itself, then its ancestors below the root."""
        yield self
        quota = self.parent
        while quota and quota.parent:
            yield quota
            quota = quota.parent

    def resources(self) -> list[str]:
        """Those that it reports. A built-in quota counts every resource."""
        if not self.built_in:
            return self._governed
        requested = (resource for resource, amount in self.sums["requested"].items() if amount)
        return sorted({"cpu", "memory", *self.spec.max, *requested})

    def staying(self, resource: str) -> int:
        return self.used[resource] - self.sums["leaving"][resource]

    def request(self, resource: str) -> int:
        requested = self.requested[resource]
        return max(requested, self.floor.get(resource, 0)) if self.floor and not self.problem else requested
