"""The nodes that each of many selectors reaches. Local volumes and their capacities bring one for every node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Integers
from streams.engine.state.nodes import NodeTable
from streams.model.base.selectors.objects import LabelSelector, NodeSelector, NodeSelectorTerm
from streams.model.kinds.node.objects import Node
from streams.plugins.shared.matching import nodes_in_term

# Up to this many nodes, testing each is quicker than a mask over all.
_MOST_NODES_ONE_BY_ONE = 16


class Pairs(NamedTuple):
    """Each selector, by its place in a list, with each node that it reaches."""

    selectors: Integers
    slots: Integers


class Reach:
    """It stands until a node comes, goes or changes a label that one of the selectors reads."""

    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self._by_label: dict[str, dict[str, list[tuple[int, Node]]]] = {}
        self._keys_read: set[str] = set()

    def survives_relabel(self, keys: set[str]) -> bool:
        """Whether the pairs that it has found still hold, now that these labels of a node have changed."""
        self._by_label.clear()
        return self._keys_read.isdisjoint(keys)

    def pairs(self, selectors: Sequence[NodeSelector | None]) -> Pairs:
        """None reaches every node."""
        found = [self._slots(selector) for selector in selectors]
        slots = np.fromiter((slot for each in found for slot in each), np.int64)
        return Pairs(np.repeat(np.arange(len(found)), [len(each) for each in found]), slots)

    def _slots(self, selector: NodeSelector | None) -> set[int]:
        if selector is None:
            return {node.slot for node in self._nodes}
        return {slot for term in selector for slot in self._slots_in(term)}

    def _slots_in(self, term: NodeSelectorTerm) -> list[int]:
        self._keys_read.update(each.key for each in term.on_labels)
        choices = (
            [self._having(each.key).get(value, ()) for value in each.values]
            for each in term.on_labels
            if each.operator == "In"
        )
        for groups in choices:
            if sum(map(len, groups)) <= _MOST_NODES_ONE_BY_ONE:
                whole = LabelSelector(term.on_labels)
                return [slot for group in groups for slot, node in group if whole.matches(node.labels)]
        slots: list[int] = np.flatnonzero(nodes_in_term(self._nodes, term)).tolist()
        return slots

    def _having(self, key: str) -> dict[str, list[tuple[int, Node]]]:
        if key not in self._by_label:
            by_value = self._by_label[key] = {}
            for state in self._nodes:
                if state.object and key in state.object.labels:
                    by_value.setdefault(state.object.labels[key], []).append((state.slot, state.object))
        return self._by_label[key]
