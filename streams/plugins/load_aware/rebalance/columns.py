"""Every node's whole load, as columns. A cycle with a source reads all of them, and few have changed since the last."""

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.cluster.cluster import Cluster
from streams.plugins.load_aware.ledger import Ledger
from streams.plugins.load_aware.rebalance.args import Args
from streams.plugins.load_aware.rebalance.heat import expiry_us


class LoadColumns:
    """`loads` and `totals` have a row for each resource with a threshold, and a column for each slot."""

    def __init__(self, cluster: Cluster, args: Args, ledger: Ledger) -> None:
        self._cluster = cluster
        self._args = args
        self._ledger = ledger
        self._seen_touches = 0
        self._start_afresh(0)

    def catch_up(self) -> None:
        """Call it before reading."""
        nodes = self._cluster.nodes
        touched = nodes.touched_since(self._seen_touches)
        if touched is None or len(self._expiry_us) != nodes.capacity:
            self._start_afresh(nodes.capacity)
            touched = list(range(nodes.capacity))
        for slot in set(touched):
            self._read(slot)
        self._seen_touches = nodes.touch_count

    def judged(self) -> Mask:
        """The nodes that `nodeSelector` takes, and whose report is neither blank nor expired."""
        return self._cluster.nodes.present & (self._cluster.now_us < self._expiry_us)

    def _start_afresh(self, capacity: int) -> None:
        self.loads, self.totals = np.zeros((2, len(self._args.high_thresholds), capacity))
        self._expiry_us = np.full(capacity, -np.inf)

    def _read(self, slot: int) -> None:
        args, node = self._args, self._cluster.nodes.by_slot[slot]
        self._expiry_us[slot] = -np.inf
        if not (node and node.object and args.node_selector.matches(node.object.labels)):
            return
        load = self._ledger.loads.get(node.name)
        if load is None:
            return
        self._expiry_us[slot] = expiry_us(load.report, args)
        unreported = dict(zip(self._ledger.resources, load.whole.sums, strict=True))
        for index, resource in enumerate(args.high_thresholds):
            self.loads[index, slot] = load.whole.base.get(resource, 0) + unreported.get(resource, 0)
            self.totals[index, slot] = load.total(resource)
