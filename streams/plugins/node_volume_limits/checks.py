"""The filter for one driver's limit."""

import numpy as np

from streams.engine.base.columns import At, Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, Remedy
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.cloud_disks import Attachable
from streams.model.kinds.storage.objects import CSINode
from streams.plugins.node_volume_limits.attached import Attached
from streams.plugins.node_volume_limits.volumes import volumes_of


class WithinLimit(Filter):
    message = "node(s) exceed max volume count"
    remedy = Remedy.EVICTION

    def __init__(
        self, plugin: str, cluster: Cluster, attached: Attached, driver: str, volumes: set[Attachable]
    ) -> None:
        self.plugin = plugin
        self._cluster, self._attached, self._driver, self._volumes = cluster, attached, driver, volumes

    def rejects(self, at: At) -> Values:
        return self.room()[at] < 0

    def room(self) -> Floats:
        """A node that is over its limit still takes a pod that brings no new volume."""
        nodes = self._cluster.nodes
        new = np.full(nodes.capacity, float(len(self._volumes)))
        for volume in self._volumes:
            for node in filter(None, map(nodes.known, self._attached.by_pods.get(volume, ()))):
                new[node.slot] -= 1
        return np.where(new > 0, self._attached.spare(self._driver) - new, np.inf)

    def weight(self, other: PodState) -> int:
        """At most so many slots go with a victim, or come with a nominee. Another pod may share its volumes."""
        shape = other.object.shape
        if not (shape.claims or shape.attachables):
            return 0
        volumes = [each for each in volumes_of(self._cluster, shape) - self._volumes if each.driver == self._driver]
        if other.node:
            return sum(other.node.name not in self._attached.by_attachments.get(each, ()) for each in volumes)
        nominated = self._cluster.nominees.node_of.get(other)
        return sum(not (nominated and self._attached.is_on(each, nominated.name)) for each in volumes)

    def weighed_nodes(self) -> Mask:
        limited: Mask = self._cluster.nodes.present & np.isfinite(self._attached.spare(self._driver))
        return limited

    def describe(self, node: NodeState) -> str:
        limit = self._cluster.all(CSINode)[node.name].limits[self._driver]
        return f"would have {limit - int(self.room()[node.slot])} volumes of {self._driver}, and its limit is {limit}"
