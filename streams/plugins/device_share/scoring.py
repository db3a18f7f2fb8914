"""The scores. LeastWaste keeps a node's free CPU and memory in step with its free GPUs, and spares untouched nodes."""

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values, at_least, at_most, floor
from streams.engine.placement.checks import RelativeScorer
from streams.engine.state.nodes import NodeTable
from streams.model.base.limits import MIB
from streams.model.base.objects import Amounts
from streams.plugins.device_share.ask import WHOLE
from streams.plugins.device_share.fit import Demand, Fit
from streams.plugins.device_share.mix import Mix, MixSums
from streams.plugins.device_share.outlook import Outlook, Outlooks

_BOOKED = float(Fit.BOOKED)
_MOST_PERCENT_FED = 10_000.0


class MeanRoom(RelativeScorer):
    """LeastAllocated and MostAllocated."""

    def __init__(self, outlooks: Outlooks, demand: Demand) -> None:
        self._outlooks, self._demand = outlooks, demand

    def score_among(self, feasible: Mask) -> Values:
        outlook = self._outlooks.of(self._demand)
        scores = outlook.mean_room if self._demand.args.strategy == "LeastAllocated" else WHOLE - outlook.mean_room
        return scores * (outlook.fit == _BOOKED)


class LeastWaste(RelativeScorer):
    def __init__(self, nodes: NodeTable, outlooks: Outlooks, sums: MixSums, demand: Demand, requests: Amounts) -> None:
        self._nodes, self._outlooks, self._sums, self._demand = nodes, outlooks, sums, demand
        # Like the outlook's, a row without the pod and one with it.
        self._millicores, self._memory_bytes = (
            np.array([[0], [requests.get(name, 0)]], np.float64) for name in ("cpu", "memory")
        )
        self._mix: Mix | None = None  # at the last call
        self._costs: Floats | None = None  # kept only once the mix has lasted from one call to the next
        self._seen_touches = 0

    def score_among(self, feasible: Mask) -> Values | None:
        outlook = self._outlooks.of(self._demand)
        managed = feasible & (outlook.fit == _BOOKED)
        costs = self._fresh_costs(outlook)
        if not len(among := costs[managed]):
            return None
        least, most = among.min(), among.max()
        scores = floor(99 * (most - costs) / (most - least)) if most > least else 99.0
        if len(among) == np.count_nonzero(feasible):
            return scores
        return np.where(managed, scores, 0.0 if self._demand.ask.count else 100.0)

    def _fresh_costs(self, outlook: Outlook) -> Floats:
        nodes, mix, costs = self._nodes, self._sums.mix(), self._costs
        stale = nodes.touched_since(self._seen_touches)
        if costs is None or mix != self._mix or stale is None or len(stale) > nodes.capacity // 4:
            costs = self._work_out(outlook, mix, ALL)
        elif stale:
            slots = np.array(stale)
            costs[slots] = self._work_out(outlook, mix, slots)
        self._costs = costs if mix == self._mix else None
        self._mix, self._seen_touches = mix, nodes.touch_count
        return costs

    def _work_out(self, outlook: Outlook, mix: Mix, at: At) -> Floats:
        """By how much the pod would add to each node's waste."""
        usage, room = self._nodes.usage, outlook.useful_room[:, at]
        by_cpu, by_memory = percent_fed(
            mix, usage("cpu").spare[at] - self._millicores, usage("memory").spare[at] - self._memory_bytes
        )
        # GPUs that would lack CPU or memory.
        waste = floor(100 * (_squared_excess(room, by_cpu) + _squared_excess(room, by_memory)) / (room + 50))
        # CPU that would lack GPUs.
        waste += floor(33 * _squared_excess(by_cpu, room) / (by_cpu + 50))
        # An untouched node is worth the more, the larger it is and the more pods want several GPUs.
        waste -= floor(np.square(outlook.untouched_gpus[:, at] * by_cpu) * (25 + mix.several_percent) / 1_000_000)
        waste += outlook.split[:, at]
        costs: Floats = waste[1] - waste[0]
        return costs


def percent_fed(mix: Mix, millicores: Floats, memory_bytes: Floats) -> tuple[Floats, Floats]:
    """How many percent of GPUs this much free CPU, and this much free memory, would keep busy."""
    by_cpu = at_least(floor(millicores / float(mix.millicores_per_percent)), 0.0)
    by_memory = at_least(floor(memory_bytes / float(MIB * mix.mebibytes_per_percent)), 0.0)
    return at_most(by_cpu, _MOST_PERCENT_FED), by_memory


def _squared_excess(more: Floats, less: Floats) -> Floats:
    excess: Floats = at_least(more - less, 0.0)
    excess *= excess
    return excess
