"""NodeDeclaredFeatures: a pod goes only to a kubelet that has declared the features that the pod uses."""

from collections.abc import Sequence

import numpy as np

from streams.engine.placement.checks import Filter, FixedFilter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState


class NodeDeclaredFeatures(Plugin, Rule):
    name = "NodeDeclaredFeatures"
    reads = ("required_features",)

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        required = pod.object.shape.required_features
        if not required:
            return ()
        features = self.nodes.categories(self.name, lambda node: node.declared_features)
        lacking = features.map(lambda declared: not set(required).issubset(declared or ()), np.bool_)
        return (FixedFilter(self.name, "node(s) didn't match Pod's required features", lacking),)
