"""The network as a tree of domains, with tables that answer questions about all of them at once."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Floats, Integers, Mask
from streams.engine.groups.protocols import WHOLE_CLUSTER

ROOT = WHOLE_CLUSTER


class DomainSpec(NamedTuple):
    name: str
    tier: int
    tier_name: str
    parent: "DomainSpec | None"  # of a higher tier


class Tree:
    """Domains are numbered from the root down. The number after the last stands for no domain."""

    def __init__(self, specs: Iterable[DomainSpec]) -> None:
        ordered = sorted(specs, key=lambda spec: (-spec.tier, spec.name))
        self.index_of: Mapping[DomainSpec | None, int] = {spec: index for index, spec in enumerate([None, *ordered])}
        self.tiers = sorted({spec.tier for spec in ordered})  # those that have a domain
        self.names = ["", *(spec.name for spec in ordered)]
        self.tier_of = [self.tiers[-1] + 1 if self.tiers else 1, *(spec.tier for spec in ordered)]
        self.tier_named = {spec.tier_name: spec.tier for spec in ordered if spec.tier_name}  # the lowest comes last
        self.lineages: list[tuple[int, ...]] = [(ROOT,)]  # each domain and its ancestors, lowest first
        for spec in ordered:
            self.lineages.append((len(self.lineages), *self.lineages[self.index_of[spec.parent]]))
        self.none = len(self.names)
        # By depth, then by domain: its ancestor at that depth, which may be itself.
        self.ancestor_at = np.full((max(map(len, self.lineages)), self.none), self.none, np.int64)
        # By place in `tiers`, then by domain: the highest of it and its ancestors at or below that tier.
        self.highest_within = np.full((len(self.tiers), self.none), self.none, np.int64)
        place = {tier: index for index, tier in enumerate(self.tiers)}
        for domain, lineage in enumerate(self.lineages):
            self.ancestor_at[: len(lineage), domain] = lineage[::-1]
            for ancestor in lineage[:-1]:
                self.highest_within[place[self.tier_of[ancestor]] :, domain] = ancestor

    @cached_property
    def paths(self) -> list[tuple[str, ...]]:
        """By domain, the names of its ancestors from below the root, and its own."""
        return [tuple(self.names[domain] for domain in lineage[-2::-1]) for lineage in self.lineages]

    def depth(self, domain: int) -> int:
        return len(self.lineages[domain]) - 1

    def at_or_under(self, domain: int) -> Mask:
        """By domain."""
        inside: Mask = self.ancestor_at[self.depth(domain)] == domain
        return inside

    def sums(self, leaves: Integers, values: Floats | None = None) -> Floats:
        """By domain, the sum of the values in it and under it; without values, the count. The last is 0."""
        direct = np.bincount(leaves, values, self.none)
        sums = np.bincount(self.ancestor_at.ravel(), np.tile(direct, len(self.ancestor_at)), self.none + 1)
        sums[self.none] = 0
        return sums  # type: ignore[return-value]  # floats, since there are weights

    def closeness(self, peer_leaves: Integers) -> Floats:
        """By tier, lowest first, then by domain: the peers that a node directly in the domain has that near."""
        return self.sums(peer_leaves)[self.highest_within]

    def common_ancestor(self, domains: Iterable[int]) -> int:
        first, *others = (self.lineages[domain] for domain in set(domains))
        return next(ancestor for ancestor in first if all(ancestor in other for other in others))
