"""TaintToleration."""

from collections.abc import Sequence

from streams.engine.placement.checks import Filter, FixedFilter, FixedScorer, RelativeScorer, Scorer, ShareOfBest
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.plugins.shared.matching import nodes_tainted_against, untolerated_taints

_NO_TAINTS_TO_AVOID = FixedScorer(100.0)


class TaintToleration(Plugin, Rule):
    name = "TaintToleration"
    reads = ("tolerations",)

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        tainted = nodes_tainted_against(self.nodes, pod.object.shape.tolerations)
        return () if tainted is None else (FixedFilter(self.name, "node(s) had untolerated taint(s)", tainted),)

    def scorer(self, pod: PodState) -> Scorer | RelativeScorer:
        counts = untolerated_taints(self.nodes, pod.object.shape.tolerations, ("PreferNoSchedule",))
        return _NO_TAINTS_TO_AVOID if counts is None else ShareOfBest(counts, reverse=True)
