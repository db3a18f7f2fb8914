"""Numbers that plugins keep for each node."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from streams.engine.base.columns import Floats
from streams.engine.state.entities import NO_SLOT
from streams.engine.state.nodes import Categories, NodeTable

K = TypeVar("K", bound=Hashable)

_MOST_COLUMNS = 1024


def sum_near(counts: Floats, domains: Categories) -> Floats:
    """For each node, the sum over the nodes with the same value. 0 for a node with none."""
    sums = np.bincount(domains.ids, counts, minlength=1)
    sums[0] = 0
    near: Floats = sums.take(domains.ids)  # type: ignore[assignment]  # floats, since there are weights
    return near


class NodeSums(Generic[K]):
    """Exact sums by key and node. A key gets a live column only once somebody asks for it."""

    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.by_key: dict[K, dict[int, int]] = {}  # by slot; no sum is 0 and no key is empty
        self._columns: dict[K, Floats] = {}
        nodes.resizables.add(self)

    def add(self, key: K, slot: int, amount: int) -> None:
        if slot == NO_SLOT or not amount:
            return
        sums = self.by_key.get(key)
        if sums is None:
            sums = self.by_key[key] = {}
        total = sums[slot] = sums.get(slot, 0) + amount
        if not total:
            del sums[slot]
            if not sums:
                del self.by_key[key]
        if key in self._columns:
            self._columns[key][slot] = total

    def column(self, key: K) -> Floats:
        """Ask anew for each use: once there are very many columns, the oldest is no longer kept up."""
        column = self._columns.get(key)
        if column is None:
            if len(self._columns) >= _MOST_COLUMNS:
                del self._columns[next(iter(self._columns))]
            column = self._columns[key] = np.zeros(self._nodes.capacity)
            if sums := self.by_key.get(key):
                column[list(sums)] = list(sums.values())
        return column

    def resize(self) -> None:
        self._columns.clear()
