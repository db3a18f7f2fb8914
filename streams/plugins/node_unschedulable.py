"""NodeUnschedulable: cordoned nodes, and nodes with a pod that could not be read."""

from collections.abc import Sequence

import numpy as np

from streams.engine.placement.checks import Filter, FixedFilter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.model.base.tolerations import CORDON_KEY, tolerates
from streams.model.kinds.node.objects import Taint

_CORDON = Taint(CORDON_KEY, "", "NoSchedule")


class NodeUnschedulable(Plugin, Rule):
    name = "NodeUnschedulable"
    reads = ("tolerations",)

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        tolerations = pod.object.shape.tolerations
        return self.nodes.memo((self.name, tolerations), lambda: self._filters(tolerates(tolerations, _CORDON)))

    def _filters(self, tolerates_cordon: bool) -> list[Filter]:
        filters: list[Filter] = []
        cordoned = self.nodes.categories("cordoned", lambda node: node.unschedulable or None).ids > 0
        if cordoned.any() and not tolerates_cordon:
            filters.append(FixedFilter(self.name, "node(s) were unschedulable", cordoned))
        if self.cluster.closed_nodes:
            closed = self.nodes.column(lambda node: node.name in self.cluster.closed_nodes, np.bool_)
            filters.append(FixedFilter(self.name, "node(s) had a pod that Moorline could not read", closed))
        return filters
