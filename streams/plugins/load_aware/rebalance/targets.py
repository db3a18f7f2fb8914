"""The cool nodes of one cycle, and the best of them for a pod's replacement."""

from collections.abc import Container

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.trial import Trial
from streams.engine.placement.checks import Bounds, TemporaryFilter
from streams.engine.placement.outcomes import Placement
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.plugins.load_aware.rebalance.args import NAME, Args
from streams.plugins.load_aware.rebalance.heat import Heat
from streams.plugins.load_aware.rebalance.streaks import Streaks


class Targets:
    """Each array has a row for each resource with a threshold, and a column for each slot."""

    def __init__(self, cluster: Cluster, args: Args, heat: Heat, streaks: Streaks, moving: Container[str]) -> None:
        self._cluster = cluster
        self._args = args
        self._resources = list(args.high_thresholds)
        self._high, self._low = (
            np.array([[percents[resource]] for resource in self._resources])
            for percents in (args.high_thresholds, args.low_thresholds)
        )
        self._loads, self._totals = np.zeros((2, len(self._resources), cluster.nodes.capacity))
        self._is_judged, self._was_source = np.zeros((2, cluster.nodes.capacity), np.bool_)
        for node in cluster.nodes:
            load, row = heat.fresh_load(node.name), streaks.row(node.name)
            is_settling = node.name in moving or row.moves_ended_us is not None
            if load and not is_settling and node.object and args.node_selector.matches(node.object.labels):
                self._is_judged[node.slot], self._was_source[node.slot] = True, row.moved_from_us is not None
                for index, resource in enumerate(self._resources):
                    self._loads[index, node.slot] = heat.whole_load(load, resource)
                    self._totals[index, node.slot] = load.total(resource)

    @property
    def cool_count(self) -> int:
        return int(np.count_nonzero(self._within(self._low, {})))

    def add_load(self, node: NodeState, weight: Amounts) -> None:
        self._loads[:, node.slot] += [weight[resource] for resource in self._resources]

    def find(self, placer: Placer, pod: PodState, copy: PodState, weight: Amounts) -> NodeState | str:
        """The target, or why there is none."""
        if (cool_count := self.cool_count) <= self._args.number_of_nodes:
            return f"the {cool_count:,} cool nodes are not more than numberOfNodes" if cool_count else "no node is cool"
        cool = self._within(self._low, {}) & ~self._was_source
        if not cool.any():
            return "every cool node has had a pod moved off it within the cooldown"
        if not (fitting := cool & self._within(self._high, weight)).any():
            return "it would take every cool node above the high threshold"
        with Trial(self._cluster) as trial:
            trial.suppose_gone(pod)
            filters = (
                TemporaryFilter(NAME, "node(s) were not cool enough for it", ~fitting),
                TemporaryFilter(NAME, "node(s) were held for other pods", self._taken_from_nominees(placer, copy)),
            )
            outcome = placer.find(copy, Bounds(filters))
        return outcome.node if isinstance(outcome, Placement) else f"no cool node would take it: {outcome.message}"

    def _within(self, percents: np.ndarray, weight: Amounts) -> Mask:
        loads = self._loads + [[weight.get(resource, 0)] for resource in self._resources]
        within: Mask = np.all((100 * loads <= percents * self._totals) | (self._totals == 0), axis=0)
        return within & self._is_judged

    def _taken_from_nominees(self, placer: Placer, copy: PodState) -> Mask:
        """A move must not take the room of a nominee that it outranks, or that one's evictions would be in vain."""
        nominees, taken = self._cluster.nominees, np.zeros(self._cluster.nodes.capacity, np.bool_)
        for node in set(nominees.node_of.values()):
            binding = nominees.against(copy, node)
            with Trial(self._cluster) as trial:
                for nominee in [each for each in node.nominees.values() if each not in binding]:
                    trial.suppose_on(nominee, node)
                taken[node.slot] = trial.mark and not placer.passes(copy, node)
        return taken
