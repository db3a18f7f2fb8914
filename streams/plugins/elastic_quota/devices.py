"""Counts the devices that pods' ResourceClaims ask for, in the quotas whose `max` names their class.

The amounts follow claims rather than pods, since a claim may change or come late, and several pods may share it.
"""

from collections import Counter

from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.dra.objects import ResourceClaim
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota.admission import Allowance
from streams.plugins.elastic_quota.quota import DEVICES_SUFFIX, Quota, Sum
from streams.plugins.elastic_quota.runtimes import Runtimes
from streams.plugins.elastic_quota.tree import Tree
from streams.plugins.shared.resource_claims import known_resource_claims, resource_claim_keys

_DEVICES_FOR_ALL = 32  # the most that a claim can have

_Use = tuple[Sum, str, str, str]  # how a pod counts, and its namespace, quota label and queue
_Entry = tuple[Quota, Sum, str]  # the last is the resource


def devices_asked(claim: ResourceClaim) -> Counter[str]:
    """By resource. Of a request's alternatives, the one that asks most of each class counts."""
    asked: Counter[str] = Counter()
    for request in claim.requests:
        most: Counter[str] = Counter()
        for each in request:
            most |= Counter({each.class_name + DEVICES_SUFFIX: each.count or _DEVICES_FOR_ALL})
        asked += most
    return asked


def _counting(leaf: Quota, resource: str) -> list[Quota]:
    return [leaf] * (resource in leaf.spec.max) if leaf.built_in else leaf.counted_in.get(resource, [])


class DeviceBooks:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._uses: dict[str, Counter[_Use]] = {}  # by claim key
        self._entered: dict[str, dict[_Entry, int]] = {}  # likewise: what is in the quotas' sums for it

    def take_tree(self, tree: Tree, runtimes: Runtimes) -> None:
        self._tree, self._runtimes = tree, runtimes
        self.has_limits = any(name.endswith(DEVICES_SUFFIX) for each in tree.quotas.values() for name in each.spec.max)
        self._entered.clear()
        for key in self._uses:
            self.recount(key)

    def count(self, shape: Shape, name: Sum, sign: int) -> None:
        use = (name, shape.namespace, shape.quota_name, shape.queue)
        for key in resource_claim_keys(shape):
            uses = self._uses.setdefault(key, Counter())
            uses[use] += sign
            if not uses[use]:
                del uses[use]
            if not uses:
                del self._uses[key]
            self.recount(key)

    def recount(self, claim_key: str) -> None:
        if not self.has_limits:
            return
        self._enter(self._entered.pop(claim_key, {}), -1)
        claim = self._cluster.all(ResourceClaim).get(claim_key)
        if claim and claim_key in self._uses:
            self._entered[claim_key] = self._entries_for(claim)
            self._enter(self._entered[claim_key], 1)

    def _entries_for(self, claim: ResourceClaim) -> dict[_Entry, int]:
        entries: dict[_Entry, int] = {}
        for resource, amount in devices_asked(claim).items():
            for name, *tenant in self._uses[claim.key]:
                leaf = self._tree.quota_for(*tenant)
                names = [name]
                if isinstance(leaf, str) or leaf.closure:  # with no quota to wait in, it counts only on a node
                    leaf = self._tree.default if isinstance(leaf, str) else leaf
                    names = ["requested", "used"] if name == "used" else []
                for each in names:
                    # A parent's request comes from its children's asks.
                    for quota in _counting(leaf, resource)[: 1 if each == "requested" else None]:
                        entries[quota, each, resource] = amount
        return {
            (quota, name, resource): amount
            for (quota, name, resource), amount in entries.items()
            if name != "nominated" or (quota, "used", resource) not in entries
        }

    def _enter(self, entries: dict[_Entry, int], sign: int) -> None:
        for (quota, name, resource), amount in entries.items():
            quota.sums[name][resource] += sign * amount
            self._runtimes.changed.add(quota)
            if name == "requested" and not quota.built_in:
                self._runtimes.requests_changed.add(quota)

    def shortfalls(self, leaf: Quota, shape: Shape) -> list[Allowance]:
        """Every ancestor is tested, since no sharing of runtime keeps its children within its `max`."""
        added: Counter[tuple[Quota, str]] = Counter()
        held: Counter[tuple[Quota, str]] = Counter()  # the part of that which is in the sums already, for a nominee
        for claim in known_resource_claims(self._cluster, shape) if self.has_limits else ():
            entered = self._entered.get(claim.key, {})
            for resource, amount in devices_asked(claim).items():
                for quota in _counting(leaf, resource):
                    if (quota, "used", resource) not in entered:
                        added[quota, resource] += amount
                        held[quota, resource] += entered.get((quota, "nominated", resource), 0)
        tests = []
        for (quota, resource), amount in added.items():
            used = quota.used[resource] + quota.sums["nominated"][resource] - held[quota, resource]
            tests.append(Allowance(quota, resource, "max", quota.spec.max[resource], used, amount))
        return [test for test in tests if test.is_short]
