"""Keeps each quota's standing in step with its priority and past use, and orders the turns by it."""

from collections.abc import Collection, Iterable

from streams.engine.cluster.cluster import Cluster
from streams.plugins.elastic_quota.args import FairShare
from streams.plugins.elastic_quota.past_use import PastUse, drop_other_use
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.standing import NEUTRAL, standing_of, tiers
from streams.plugins.elastic_quota.tree import Tree


class Fairness:
    def __init__(self, cluster: Cluster, args: FairShare | None) -> None:
        self._cluster, self._args = cluster, args
        self._has_dropped = False
        self._resource = args.resource if args else None
        self.past_use = PastUse(cluster, args) if args else None
        self._ranks: dict[Quota, int] | None = None
        self._is_metered = False  # whether the rates are those of this tree

    def drop_other_use(self) -> None:
        """Not in the constructor: what a restore changes is never written, and a broker may have revived such a row."""
        if not self._has_dropped:
            self._has_dropped = True
            drop_other_use(self._cluster, self._args)

    def take_tree(self, tree: Tree) -> None:
        self._tree, self._is_metered = tree, False
        self._stand(quota for quota in tree.quotas.values() if not quota.built_in)

    def warnings(self, listed: Collection[str]) -> list[str]:
        """`listed` has the resources of all nodes."""
        if self._resource is None or not listed or self._resource in listed:
            return []
        return [f"fairShare has no effect: no node has its resource, {self._resource}"]

    def advance(self) -> list[Quota]:
        """After the clock has moved. Returns the quotas whose standing may have changed."""
        names = self.past_use.advance() if self.past_use else ()
        quotas = [self._tree.quotas[name] for name in names if name in self._tree.quotas]
        if quotas:
            self._stand(quotas)
        return quotas

    def meter(self, changed: Iterable[Quota]) -> None:
        """At the end of a step, given the leaves whose use may have changed."""
        self.drop_other_use()
        if self.past_use is None or self._resource is None:
            return
        if not self._is_metered:
            self._is_metered, changed = True, self._tree.quotas.values()
            self.past_use.keep_only(self._tree.quotas)
        for quota in {quota for leaf in changed if not leaf.built_in for quota in leaf.lineage()}:
            borrowed = quota.used[self._resource] - quota.spec.min.get(self._resource, 0)
            self.past_use.set_rate(quota.name, max(0, borrowed))

    def ranks(self) -> dict[Quota, int]:
        """By the standings on the way down to each quota, the default one included. Empty if all rank alike."""
        if self._ranks is None:
            quotas = [self._tree.default, *self._tree.attached]
            depth = max(quota.depth for quota in quotas)
            paths = [[each.standing for each in quota.lineage()][::-1] for quota in quotas]
            found = tiers([path + [NEUTRAL] * (depth - len(path)) for path in paths])
            ranks = {quotas[place]: rank for rank, places in enumerate(found) for place in places}
            self._ranks = ranks if len(found) > 1 else {}
        return self._ranks

    def _stand(self, quotas: Iterable[Quota]) -> None:
        self._ranks = None
        for quota in quotas:
            quota.past_use = self.past_use.of(quota.name) if self.past_use else None
            weight = quota.spec.weights.get(self._resource) if self._resource else None
            quota.standing = standing_of(quota.priority, quota.past_use or 0, weight)
