"""The largest volume of each class that its driver says it can make for each node."""

import numpy as np

from streams.engine.base.columns import Integers, clamp_room
from streams.engine.cluster.cluster import Cluster
from streams.model.base.selectors.objects import LabelSelector, NodeSelector, NodeSelectorTerm
from streams.model.kinds.storage.objects import CSIStorageCapacity
from streams.plugins.volume_binding.reach import Reach

_NO_ROOM = -1


class _OfClass:
    def __init__(self, reports: list[CSIStorageCapacity], reach: Reach) -> None:
        self.reach = reach
        self.place_of = {report.key: place for place, report in enumerate(reports)}
        self.sizes_bytes = np.array([_size_bytes(report) for report in reports], np.int64)
        self.pairs = reach.pairs([_as_node_selector(report.topology) for report in reports])


class Capacities:
    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._reports = cluster.all(CSIStorageCapacity)
        self._by_class: dict[str, _OfClass] = {}

    def on_report(self, old: CSIStorageCapacity | None, new: CSIStorageCapacity | None) -> None:
        """Most changes are a new figure, one after each volume that is made."""
        if old and new and (old.storage_class, old.topology) == (new.storage_class, new.topology):
            if of_class := self._by_class.get(new.storage_class):
                of_class.sizes_bytes[of_class.place_of[new.key]] = _size_bytes(new)
            return
        for report in filter(None, (old, new)):
            self._by_class.pop(report.storage_class, None)

    def largest_bytes(self, storage_class: str, reach: Reach) -> Integers:
        of_class = self._by_class.get(storage_class)
        if of_class is None or of_class.reach is not reach:
            reports = [report for report in self._reports.values() if report.storage_class == storage_class]
            of_class = self._by_class[storage_class] = _OfClass(reports, reach)
        largest = np.full(self._nodes.capacity, _NO_ROOM)
        np.maximum.at(largest, of_class.pairs.slots, of_class.sizes_bytes[of_class.pairs.selectors])
        return largest


def _size_bytes(report: CSIStorageCapacity) -> int:
    return _NO_ROOM if report.largest_volume_bytes is None else clamp_room(report.largest_volume_bytes)


def _as_node_selector(topology: LabelSelector | None) -> NodeSelector | None:
    """An absent label selector matches nothing, and an empty one everything. With node selectors it is the reverse."""
    if topology is None:
        return ()
    return (NodeSelectorTerm(topology.requirements),) if topology.requirements else None
