"""Numbers that plugins keep for each node."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from streams.engine.columns import Floats
from streams.engine.nodes import NO_SLOT, NodeState, NodeTable
from streams.engine.pods import PodState

K = TypeVar("K", bound=Hashable)

_MOST_COLUMNS = 1024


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
        """Ask anew for each use: a column that has not been asked for lately may no longer be kept up."""
        column = self._columns.get(key)
        if column is None:
            if len(self._columns) >= _MOST_COLUMNS:
                del self._columns[next(iter(self._columns))]
            column = self._columns[key] = np.zeros(self._nodes.capacity)
            if sums := self.by_key.get(key):
                column[list(sums)] = list(sums.values())
        return column

    def pods_near(self, keys: Iterable[K]) -> Iterable[PodState]:
        """The pods of every node that has a sum for one of the keys."""
        nodes: set[NodeState] = {self._nodes.at(slot) for key in keys for slot in self.by_key.get(key, ())}
        return (pod for node in nodes for pod in node.pods.values())

    def resize(self) -> None:
        self._columns.clear()
