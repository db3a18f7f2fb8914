"""Chooses one cycle's moves. It leaves the cluster as it found it."""

import traceback
from collections.abc import Iterable
from typing import NamedTuple

from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.plugins.load_aware.rebalance.args import Args
from streams.plugins.load_aware.rebalance.copies import copy_of
from streams.plugins.load_aware.rebalance.eligibility import Eligibility
from streams.plugins.load_aware.rebalance.heat import Heat, Usage
from streams.plugins.load_aware.rebalance.moves import Moves
from streams.plugins.load_aware.rebalance.targets import Targets


class Choice(NamedTuple):
    pod: PodState
    source: NodeState
    target: NodeState
    message: str
    copy: PodState
    weight: Amounts


class Planner:
    def __init__(
        self, placer: Placer, args: Args, heat: Heat, moves: Moves, eligibility: Eligibility, targets: Targets
    ) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._args = args
        self._heat = heat
        self._moves = moves
        self._eligibility = eligibility
        self._targets = targets
        self._choices: list[Choice] = []
        self._faults: list[str] = []

    def plan(self, sources: Iterable[NodeState]) -> list[Choice]:
        """The hottest go first."""
        by_heat = {
            (-max(each.points_over for each in self._heat.usages(node.name)), node.name): node for node in sources
        }
        try:
            for _, source in sorted(by_heat.items()):
                self._cool(source)
        finally:
            for choice in self._choices:
                self._cluster.nominees.remove_foreign(choice.copy)
                self._heat.count_weight(choice.copy, choice.target, choice.weight, -1)
        self._cluster.warnings += self._faults
        return self._choices

    def limit_reached(self, source: NodeState) -> str | None:
        if len(self._moves.recent_us) + len(self._choices) >= self._args.max_evictions_per_minute:
            return "the last minute has had as many moves as maxEvictionsPerMinute allows"
        sources = [move.source for move in self._moves.open] + [choice.source.name for choice in self._choices]
        if sources.count(source.name) >= self._args.max_migrating_per_node:
            return "the node has as many open moves as maxMigratingPerNode allows"
        return None

    def target_for(self, pod: PodState, use: Amounts) -> NodeState | str:
        """Or why there is none. A plugin's fault keeps only this pod from moving."""
        try:
            return self._targets.find(self._placer, pod, self._copy(pod), self._heat.weight(pod, use))
        except Exception as error:
            self._faults.append(f"no target could be sought for pod {pod.key}:\n{traceback.format_exc()}")
            return f"Moorline failed to seek a target for it: {type(error).__name__}: {error}"

    def _cool(self, source: NodeState) -> None:
        if not self._may_move_from(source):
            return
        reported = left = self._heat.usages(source.name)
        uses = self._heat.uses(source)
        while (hot := next((each for each in left if each.is_hot), None)) and self._may_move_from(source):
            if (found := self._first_with_a_target(uses, hot)) is None:
                return
            pod, target = found
            use = uses.pop(pod)
            message = f"moved to {target.name}, since on {source.name} {reported[left.index(hot)]}"
            self._choose(Choice(pod, source, target, message, self._copy(pod), self._heat.weight(pod, use)))
            left = [each._replace(used=each.used - use[each.resource]) for each in left]

    def _may_move_from(self, source: NodeState) -> bool:
        return not (self.limit_reached(source) or self._targets.lack())

    def _first_with_a_target(self, uses: dict[PodState, Amounts], hot: Usage) -> tuple[PodState, NodeState] | None:
        for pod in self._in_order(uses, hot):
            if isinstance(target := self.target_for(pod, uses[pod]), NodeState):
                return pod, target
        return None

    def _in_order(self, uses: dict[PodState, Amounts], hot: Usage) -> Iterable[PodState]:
        """Of pods that rank alike: the smallest that is enough, or else the largest."""

        def order(pod: PodState) -> tuple[int, int, bool, int, str, str]:
            use, spec = uses[pod][hot.resource], pod.object
            is_short = use < hot.excess
            return (
                pod.priority,
                spec.shape.eviction_cost,
                is_short,
                -use if is_short else use,
                spec.namespace,
                spec.name,
            )

        chosen = [choice.pod for choice in self._choices]
        using = sorted((pod for pod, use in uses.items() if use[hot.resource]), key=order)
        return (pod for pod in using if not any(self._eligibility.obstacles(pod, chosen)))

    def _choose(self, choice: Choice) -> None:
        """For the later moves of the cycle, the copy holds the target and adds its weight to the load there."""
        self._cluster.nominees.add_foreign(choice.copy, choice.target.name)
        self._heat.count_weight(choice.copy, choice.target, choice.weight, 1)
        self._targets.add_load(choice.target, choice.weight)
        self._choices.append(choice)

    def _copy(self, pod: PodState) -> PodState:
        return copy_of(self._cluster, pod.object, pod.priority, self._cluster.now_us)
