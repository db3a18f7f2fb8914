"""Nodes that have just failed a pod go last for a while, so that one bad node does not draw pod after pod."""

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.base.timers import Timers
from streams.engine.cluster.store import Store
from streams.engine.state.nodes import NodeTable
from streams.model.base.times import SECOND_US

_LAST_FOR_US = 300 * SECOND_US
_NOTES = "failed-node/"


class FailedNodes:
    def __init__(self, nodes: NodeTable, store: Store) -> None:
        self._nodes = nodes
        self._store = store
        self.timers = Timers()
        self.names: set[str] = set()
        latest_us = store.clock.now_us + _LAST_FOR_US  # a broker's clock may have been ahead
        for name, note in store.notes_under(_NOTES).items():
            self._set(name, min(note["untilUs"], latest_us))

    def add(self, name: str) -> None:
        self._set(name, self._store.clock.now_us + _LAST_FOR_US)

    def forget_old(self) -> None:
        for name in self.timers.take_due(self._store.clock.now_us):
            self._set(name, None)

    def others_first(self, feasible: Mask) -> Mask:
        """The feasible nodes that have not failed, or all of them if each has."""
        others = feasible.copy()
        others[[node.slot for node in map(self._nodes.known, self.names) if node]] = False
        return others if np.any(others) else feasible

    def _set(self, name: str, until_us: int | None) -> None:
        self._store.put_note(_NOTES + name, None if until_us is None else {"untilUs": until_us})
        self.timers.set(name, until_us)
        (self.names.discard if until_us is None else self.names.add)(name)
