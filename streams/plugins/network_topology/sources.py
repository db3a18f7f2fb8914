"""The two ways to describe a network: Volcano's HyperNodes, and labels on nodes."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol

from streams.model.base.limits import MOST_TIERS
from streams.model.base.selectors.objects import LabelSelector
from streams.model.kinds.node.objects import Node
from streams.model.kinds.topology.objects import HyperNode
from streams.plugins.network_topology.args import Tier
from streams.plugins.network_topology.patterns import PatternSets
from streams.plugins.network_topology.tree import DomainSpec, Tree


class Source(Hashable, Protocol):
    def leaf_of(self, node: Node) -> DomainSpec | None:
        """The node's lowest domain."""

    def tree(self, leaves: frozenset[DomainSpec]) -> Tree:
        """Given the leaves that have a node."""


@lru_cache(maxsize=8)
def _tree_above(leaves: frozenset[DomainSpec]) -> Tree:
    specs: set[DomainSpec] = set()
    for leaf in leaves:
        spec: DomainSpec | None = leaf
        while spec and spec not in specs:
            specs.add(spec)
            spec = spec.parent
    return Tree(specs)


class NodeLabels:
    def __init__(self, tiers: Sequence[Tier]) -> None:
        self._tiers = tiers

    def leaf_of(self, node: Node) -> DomainSpec | None:
        leaf, values = None, []
        for number, tier in reversed(list(enumerate(self._tiers, start=1))):
            values.append(node.labels.get(tier.node_label, ""))
            if values[-1]:
                leaf = DomainSpec("/".join(values), number, tier.name, leaf)
        return leaf

    def tree(self, leaves: frozenset[DomainSpec]) -> Tree:
        return _tree_above(leaves)


class HyperNodes:
    """A bad link is left out with a warning, so that one typo cannot stop other domains from being used."""

    def __init__(self, objects: Collection[HyperNode], warn: Callable[[str], None]) -> None:
        self._warn = warn
        tiers = sorted({hyper_node.tier for hyper_node in objects})
        if len(tiers) > MOST_TIERS:
            warn(f"HyperNodes above tier {tiers[MOST_TIERS - 1]} are ignored: there can be {MOST_TIERS} tiers at most")
            objects = [hyper_node for hyper_node in objects if hyper_node.tier < tiers[MOST_TIERS]]
        ordered = sorted(objects, key=lambda hyper_node: (hyper_node.tier, hyper_node.name))
        parents = self._parents(ordered)
        self._specs: dict[str, DomainSpec] = {}
        for hyper_node in reversed(ordered):
            parent = self._specs.get(parents.get(hyper_node.name, ""))
            self._specs[hyper_node.name] = DomainSpec(hyper_node.name, hyper_node.tier, hyper_node.tier_name, parent)
        self._tree = Tree(self._specs.values())
        self._claims = _NodeClaims(ordered)

    def _parents(self, ordered: list[HyperNode]) -> dict[str, str]:
        tier_of = {hyper_node.name: hyper_node.tier for hyper_node in ordered}
        parents: dict[str, str] = {}
        for parent in ordered:
            for path in parent.ignored_members:
                self._warn(f"HyperNode {parent.name}: {path} is ignored: a HyperNode member needs exactMatch")
            for child in parent.children:
                if child not in tier_of:
                    continue
                if tier_of[child] >= parent.tier:
                    self._warn(f"HyperNode {parent.name}: member {child} is ignored: its tier is not lower")
                elif parents.setdefault(child, parent.name) != parent.name:
                    self._warn(f"HyperNode {parent.name}: member {child} belongs to {parents[child]}")
        return parents

    def leaf_of(self, node: Node) -> DomainSpec | None:
        claimants = sorted(
            {self._specs[name] for name in self._claims.on(node)}, key=lambda spec: (spec.tier, spec.name)
        )
        for loser in claimants[1:]:
            self._warn(f"HyperNode {loser.name}: some of its nodes belong to {claimants[0].name}")
        return claimants[0] if claimants else None

    def tree(self, leaves: frozenset[DomainSpec]) -> Tree:
        return self._tree


class _NodeClaims:
    """Indexed, since testing every node against every HyperNode takes seconds in a large cluster."""

    def __init__(self, hyper_nodes: list[HyperNode]) -> None:
        self._by_name: dict[str, list[str]] = {}
        self._by_pattern: dict[str, list[str]] = {}
        self._by_label: dict[Hashable, list[tuple[LabelSelector, str]]] = {}  # under None if it needs no one label
        for hyper_node in hyper_nodes:
            for name in hyper_node.node_names:
                self._by_name.setdefault(name, []).append(hyper_node.name)
            for pattern in hyper_node.node_patterns:
                self._by_pattern.setdefault(pattern, []).append(hyper_node.name)
            for selector in hyper_node.node_selectors:
                for label in selector.needed_labels() or (None,):
                    self._by_label.setdefault(label, []).append((selector, hyper_node.name))
        self._patterns = PatternSets(self._by_pattern)

    def on(self, node: Node) -> Iterator[str]:
        yield from self._by_name.get(node.name, ())
        if self._by_pattern:
            for pattern in self._patterns.found_in(node.name):
                yield from self._by_pattern[pattern]
        if self._by_label:
            for label in (None, *node.labels.items()):
                yield from (name for selector, name in self._by_label.get(label, ()) if selector.matches(node.labels))
