"""The cool nodes of one cycle, and the best of them for a pod's replacement."""

from collections.abc import Iterable, Mapping

import numpy as np

from streams.engine.base.columns import Floats, Mask
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.trial import Trial
from streams.engine.placement.checks import Bounds, TemporaryFilter
from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.plugins.load_aware.rebalance.args import NAME, Args
from streams.plugins.load_aware.rebalance.columns import LoadColumns
from streams.plugins.load_aware.rebalance.streaks import Streaks


class Targets:
    def __init__(
        self, cluster: Cluster, args: Args, columns: LoadColumns, streaks: Streaks, moving: Iterable[str]
    ) -> None:
        self._cluster = cluster
        self._args = args
        columns.catch_up()
        self._loads, self._totals = columns.loads.copy(), columns.totals
        self._may_be_cool = columns.judged() & ~self._named([*moving, *streaks.settling()])
        self._was_source = self._named(streaks.recent_sources())
        self._survey()

    def add_load(self, node: NodeState, weight: Amounts) -> None:
        self._loads[:, node.slot] += self._by_resource(weight)[:, 0]
        self._survey()

    def lack(self) -> str | None:
        """Why no pod at all has a target."""
        if not self.cool_count:
            return "no node is cool"
        if self.cool_count <= self._args.number_of_nodes:
            return f"the {self.cool_count:,} cool nodes are not more than numberOfNodes"
        return None if self._candidates.any() else "every cool node has had a pod moved off it within the cooldown"

    def find(self, placer: Placer, pod: PodState, copy: PodState, weight: Amounts) -> NodeState | str:
        """The target, or why there is none."""
        if lack := self.lack():
            return lack
        fitting = self._candidates & np.all(100 * self._by_resource(weight) <= self._room_below_high, axis=0)
        if not fitting.any():
            return "it would take every cool node above the high threshold"
        with Trial(self._cluster) as trial:
            trial.suppose_gone(pod)
            outcome = self._best_among(fitting, placer, copy)
        return outcome.node if isinstance(outcome, Placement) else f"no cool node would take it: {outcome.message}"

    def _survey(self) -> None:
        cool = self._may_be_cool & np.all(self._room_below(self._args.low_thresholds) >= 0, axis=0)
        self.cool_count = int(np.count_nonzero(cool))
        self._candidates = cool & ~self._was_source
        self._room_below_high = self._room_below(self._args.high_thresholds)

    def _room_below(self, percents: Mapping[str, int]) -> Floats:
        """Times 100, so that it stays whole. A resource that a node lacks is not tested."""
        return np.where(self._totals == 0, np.inf, self._by_resource(percents) * self._totals - 100 * self._loads)

    def _by_resource(self, amounts: Mapping[str, int]) -> Floats:
        return np.array([[amounts[resource]] for resource in self._args.high_thresholds], np.float64)

    def _named(self, node_names: Iterable[str]) -> Mask:
        nodes = self._cluster.nodes
        named = np.zeros(nodes.capacity, np.bool_)
        named[[node.slot for name in node_names if (node := nodes.known(name))]] = True
        return named

    def _best_among(self, fitting: Mask, placer: Placer, copy: PodState) -> Placement | Failure:
        """Each node with a nominee costs a trial, so those are made only if the best node has to be given up."""
        too_warm = TemporaryFilter(NAME, "node(s) were not cool enough for it", ~fitting)
        outcome = placer.find(copy, Bounds((too_warm,)))
        if not (isinstance(outcome, Placement) and self._is_needed_by_nominees(outcome.node, placer, copy)):
            return outcome
        nominated = {node for node in self._cluster.nominees.node_of.values() if fitting[node.slot]}
        needed = self._named(node.name for node in nominated if self._is_needed_by_nominees(node, placer, copy))
        return placer.find(copy, Bounds((too_warm, TemporaryFilter(NAME, "node(s) were held for other pods", needed))))

    def _is_needed_by_nominees(self, node: NodeState, placer: Placer, copy: PodState) -> bool:
        """A move must not take the room of a nominee that it outranks, or that one's evictions would be in vain."""
        binding = self._cluster.nominees.against(copy, node)
        with Trial(self._cluster) as trial:
            for nominee in [each for each in node.nominees.values() if each not in binding]:
                trial.suppose_on(nominee, node)
            return bool(trial.mark) and not placer.passes(copy, node)
