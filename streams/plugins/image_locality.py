"""ImageLocality: prefer nodes that already have the pod's images."""

import numpy as np

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import FixedScorer, Scorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.kinds.node.objects import Node

_LEAST_BYTES = 23 << 20
_MOST_BYTES_PER_CONTAINER = 1000 << 20
_NO_IMAGE_ANYWHERE = FixedScorer(0.0)


class ImageLocality(Plugin, Listener, Rule):
    name = "ImageLocality"
    reads = ("images",)
    watches = (Node.kind,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._bytes_by_node: dict[str, dict[NodeState, int]] = {}  # for each image
        self._states: dict[str, NodeState] = {}
        for node in cluster.all(Node).values():
            self.on_object(None, node)

    def on_object(self, old: Node | None, new: Node | None) -> None:
        if old:
            state = self._states.pop(old.name)
            for image in old.image_bytes:
                del self._bytes_by_node[image][state]
                if not self._bytes_by_node[image]:
                    del self._bytes_by_node[image]
        if new:
            state = self._states[new.name] = self.nodes.by_name[new.name]
            for image, size_bytes in new.image_bytes.items():
                self._bytes_by_node.setdefault(image, {})[state] = size_bytes

    def scorer(self, pod: PodState) -> Scorer:
        images = pod.object.shape.images
        if self._bytes_by_node.keys().isdisjoint(images):
            return _NO_IMAGE_ANYWHERE
        return self.nodes.memo((self.name, images), lambda: self._score(images))

    def _score(self, images: tuple[str, ...]) -> Scorer:
        total_bytes = np.zeros(self.nodes.capacity)
        for image in images:
            if having := self._bytes_by_node.get(image):
                # A rare image counts for less, or its few nodes would draw every such pod.
                spread = len(having) / self.nodes.count
                sizes = np.array(list(having.values()), np.float64)
                total_bytes[[node.slot for node in having]] += np.trunc(sizes * spread)
        most_bytes = _MOST_BYTES_PER_CONTAINER * len(images)
        clamped = total_bytes.clip(_LEAST_BYTES, most_bytes)
        return FixedScorer(np.floor(100 * (clamped - _LEAST_BYTES) / (most_bytes - _LEAST_BYTES)))
