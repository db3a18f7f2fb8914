"""A tree with the cluster's present nodes in it."""

from collections.abc import Iterable, Sequence

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Floats, Integers, Mask
from streams.engine.placement.checks import FixedFilter
from streams.engine.state.entities import NO_SLOT, PodState
from streams.engine.state.nodes import NodeTable
from streams.plugins.network_topology.sources import Source
from streams.plugins.network_topology.tree import ROOT

NAME = "NetworkTopology"
OUTSIDE = "node(s) outside the allowed network domain"


class Network:
    """It stands until a Node or a HyperNode changes."""

    def __init__(self, nodes: NodeTable, source: Source) -> None:
        self.nodes = nodes
        leaves = nodes.categories(source, source.leaf_of)
        in_use = np.flatnonzero(np.bincount(leaves.ids)).tolist()
        self.tree = tree = source.tree(frozenset(leaves.values[index] for index in in_use if index))
        self.leaf_of: Integers = leaves.map(lambda spec: tree.index_of.get(spec, ROOT), np.int64)  # by slot
        self._has_nodes: Mask = self.sums(nodes.present.astype(np.float64))[: tree.none] > 0
        self._outside: Cache[int, FixedFilter] = Cache(lambda domain: self._outside_all([domain]), 1024)
        self._domains: Cache[tuple[int, int | None], Integers] = Cache(lambda key: self._list_domains(*key), 1024)

    def sums(self, values: Floats) -> Floats:
        """By domain, the sum over its nodes."""
        return self.tree.sums(self.leaf_of, values)

    def outside(self, domains: Sequence[int]) -> FixedFilter:
        return self._outside[domains[0]] if len(domains) == 1 else self._outside_all(domains)

    def _outside_all(self, domains: Sequence[int]) -> FixedFilter:
        inside = np.asarray(np.isin(self.tree.ancestor_at, domains).any(axis=0))
        return FixedFilter(NAME, OUTSIDE, ~inside[self.leaf_of])

    def domains_under(self, top: int, highest_tier: int | None) -> Integers:
        """Those with a node, `top` included. A limit on the tier also leaves out the root."""
        return self._domains[top, highest_tier]

    def _list_domains(self, top: int, highest_tier: int | None) -> Integers:
        chosen = self._has_nodes & self.tree.at_or_under(top)
        if highest_tier is None:
            chosen[top] = True
        else:
            chosen &= np.array([tier <= highest_tier for tier in self.tree.tier_of])
            chosen[ROOT] = False
        return np.flatnonzero(chosen)

    def leaves_of(self, pods: Iterable[PodState]) -> Integers:
        """Pods on unknown nodes are left out."""
        return self.leaf_of[[pod.node.slot for pod in pods if pod.node and pod.node.slot != NO_SLOT]]

    def anchor_of(self, pods: Iterable[PodState]) -> int | None:
        """The lowest domain that holds them all. It is never stored, so it is right after any restart or change."""
        leaves = self.leaves_of(pods).tolist()
        return self.tree.common_ancestor(leaves) if leaves else None
