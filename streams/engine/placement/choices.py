"""Notes the scores behind placements, so that `why` need not repeat their cycle."""

import traceback
from array import array

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.choice import Choice
from streams.engine.base.columns import Floats
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.assessment import WeightedScores
from streams.engine.placement.views import INFEASIBLE, View
from streams.engine.state.entities import NodeState, PodState

_BEST_NODES = 5
_MOST_KEPT_IN_A_ROW = 1000  # in one cycle or one backlog, since each costs about as much as placing a replica
_MOST_SETS_OF_WEIGHTS = 256

_Weights = tuple[tuple[str, int], ...]


class Choices:
    def __init__(self, cluster: Cluster, *, are_kept: bool) -> None:
        self._cluster = cluster
        self._most = _MOST_KEPT_IN_A_ROW if are_kept else 0
        self._allowance = self._most  # as of the start of the cycle
        self._shared_weights: Cache[_Weights, _Weights] = Cache(lambda weights: weights, _MOST_SETS_OF_WEIGHTS)

    def begin_cycle(self) -> None:
        if not self._cluster.is_behind:
            self._allowance = self._most

    def end_cycle(self) -> None:
        self._allowance -= len(self._cluster.tally.choices)

    def has_room(self, on_trial: int = 0) -> bool:
        """Whether another may be kept, beside those of this many placements that do not stand yet."""
        return len(self._cluster.tally.choices) + on_trial < self._allowance

    def note(
        self, pod: PodState, node: NodeState, view: View, relative: WeightedScores, totals: Floats
    ) -> Choice | None:
        """Before the pod is on the node. `totals` include the `relative` scores."""
        try:
            return self._read(pod, node, view, relative, totals)
        except Exception:  # no Decision may depend on whether its scores are kept
            self._cluster.warnings.append(f"the scores of pod {pod.key} could not be read:\n{traceback.format_exc()}")
            return None

    def _read(self, pod: PodState, node: NodeState, view: View, relative: WeightedScores, totals: Floats) -> Choice:
        cluster, local = self._cluster, view.scorers
        slots = _best_slots(totals, node.slot)
        scores = [scorer.score_one(slot) for _, _, scorer in local for slot in slots]
        for _, _, column in relative:
            scores += map(column.item, slots) if np.ndim(column) else [column] * len(slots)
        best, failed = tuple([cluster.nodes.at(slot).name for slot in slots]), cluster.failed_nodes.names
        return Choice(
            node.name,
            cluster.nodes.count,
            int(np.count_nonzero(totals > INFEASIBLE)),
            best,
            self._shared_weights[tuple([entry[:2] for entry in (*local, *relative)])],
            array("h", map(int, scores)),
            tuple([name for name in best if name in failed]) if failed else (),
            was_held=pod.nomination is not None and pod.nomination.node == node.name,
            moved_from=pod.moved_from,
        )


def _best_slots(totals: Floats, chosen: int) -> list[int]:
    """A node that was held for the pod need not be feasible."""
    rest, slots = totals.copy(), list[int]()
    slot = chosen if rest.item(chosen) > INFEASIBLE else int(rest.argmax())
    while rest.item(slot) > INFEASIBLE and len(slots) < _BEST_NODES:
        slots.append(slot)
        rest[slot] = INFEASIBLE
        slot = int(rest.argmax())
    return slots
