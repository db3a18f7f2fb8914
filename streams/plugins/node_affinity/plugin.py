"""NodeAffinity: a pod's `nodeSelector` and node affinity, and the affinity that a profile adds."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats
from streams.engine.placement.checks import Filter, RelativeScorer, SelectorFilter, ShareOfBest
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.model.base.selectors.objects import NodeSelectorTerm
from streams.plugins.shared.matching import nodes_in_selector, nodes_in_term, nodes_selected_by


class NodeAffinity(Plugin, Rule):
    name = "NodeAffinity"
    reads = ("node_selector", "node_affinity")

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        filters = []
        added = self.args_for(pod).added_affinity
        if added and added.required is not None:
            message = "node(s) didn't match scheduler-enforced node affinity"
            filters.append(SelectorFilter(self.name, message, ~nodes_in_selector(self.nodes, added.required)))
        if (selected := nodes_selected_by(self.nodes, pod.object.shape)) is not None:
            filters.append(SelectorFilter(self.name, "node(s) didn't match Pod's node affinity/selector", ~selected))
        return filters

    def scorer(self, pod: PodState) -> RelativeScorer | None:
        own, added = pod.object.shape.node_affinity, self.args_for(pod).added_affinity
        terms = (own.preferred if own else ()) + (added.preferred if added else ())
        return ShareOfBest(self.nodes.memo((self.name, terms), lambda: self._weights(terms))) if terms else None

    def _weights(self, terms: Sequence[tuple[int, NodeSelectorTerm]]) -> Floats:
        raw = np.zeros(self.nodes.capacity)
        for weight, term in terms:
            raw += float(weight) * nodes_in_term(self.nodes, term)
        return raw
