"""The volumes on each node: those of its pods, and those that are still attached."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from streams.engine.base.columns import Floats
from streams.engine.cluster.cluster import Cluster
from streams.model.base.cloud_disks import Attachable
from streams.model.kinds.storage.objects import CSINode

Users = dict[Attachable, dict[str, int]]  # how many have each volume, by node name; never 0, and never empty


class Attached:
    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._csi_nodes = cluster.all(CSINode)
        self.by_pods: Users = {}
        self.by_attachments: Users = {}
        self._used: Counter[tuple[str, str]] = Counter()  # by driver and node name
        self._spare: dict[str, Floats] = {}  # by driver
        self.limited_drivers = Counter(driver for each in self._csi_nodes.values() for driver in each.limits)

    def is_limited(self, driver: str) -> bool:
        return driver in self.limited_drivers

    def count(self, users: Users, volumes: Iterable[Attachable], node_name: str, sign: int) -> None:
        """`users` is one of the two maps."""
        for volume in volumes:
            was_there = self.is_on(volume, node_name)
            by_node = users.setdefault(volume, {})
            by_node[node_name] = by_node.get(node_name, 0) + sign
            if not by_node[node_name]:
                del by_node[node_name]
            if not by_node:
                del users[volume]
            if self.is_on(volume, node_name) != was_there:
                self._used[volume.driver, node_name] += sign
                if not self._used[volume.driver, node_name]:
                    del self._used[volume.driver, node_name]
                self._update(volume.driver, node_name)

    def is_on(self, volume: Attachable, node_name: str) -> bool:
        return node_name in self.by_pods.get(volume, ()) or node_name in self.by_attachments.get(volume, ())

    def spare(self, driver: str) -> Floats:
        """How many more volumes each node can take. Infinity is no limit."""
        if driver not in self._spare:
            self._spare[driver] = self._nodes.column(lambda node: self._spare_on(driver, node.name), np.float64)
        return self._spare[driver]

    def on_limits(self, old: CSINode | None, new: CSINode | None) -> None:
        self.limited_drivers += Counter(list(new.limits if new else ()))
        self.limited_drivers -= Counter(list(old.limits if old else ()))
        for csi_node in filter(None, (old, new)):
            for driver in csi_node.limits:
                self._update(driver, csi_node.name)

    def forget_nodes(self) -> None:
        self._spare.clear()

    def _update(self, driver: str, node_name: str) -> None:
        if driver in self._spare and (node := self._nodes.known(node_name)):
            self._spare[driver][node.slot] = self._spare_on(driver, node_name)

    def _spare_on(self, driver: str, node_name: str) -> float:
        csi_node = self._csi_nodes.get(node_name)
        return (csi_node.limits.get(driver, np.inf) if csi_node else np.inf) - self._used[driver, node_name]
