"""The scores. LeastWaste keeps a node's free CPU and memory in step with its free GPUs, and spares untouched nodes."""

import numpy as np

from streams.engine.base.columns import Floats, Mask, Values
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

    def score_among(self, feasible: Mask) -> Values | None:
        outlook = self._outlooks.of(self._demand)
        managed = feasible & (outlook.fit == _BOOKED)
        if not managed.any():
            return None
        costs = self._costs(outlook)
        among = costs[managed]
        least, most = among.min(), among.max()
        scores = np.floor(99 * (most - costs) / (most - least)) if most > least else 99.0
        return np.where(managed, scores, 0.0 if self._demand.ask.count else 100.0)

    def _costs(self, outlook: Outlook) -> Floats:
        mix, usage = self._sums.mix(), self._nodes.usage
        by_cpu, by_memory = percent_fed(
            mix, usage("cpu").spare - self._millicores, usage("memory").spare - self._memory_bytes
        )
        room = outlook.useful_room
        waste = outlook.split.copy()
        # GPUs that would lack CPU or memory.
        waste += np.floor(100 * (_squared_excess(room, by_cpu) + _squared_excess(room, by_memory)) / (room + 50))
        # CPU that would lack GPUs.
        waste += np.floor(33 * _squared_excess(by_cpu, room) / (by_cpu + 50))
        # An untouched node is worth the more, the larger it is and the more pods want several GPUs.
        waste -= np.floor(np.square(outlook.untouched_gpus * by_cpu) * (25 + mix.several_percent) / 1_000_000)
        costs: Floats = waste[1] - waste[0]
        return costs


def percent_fed(mix: Mix, millicores: Floats, memory_bytes: Floats) -> tuple[Floats, Floats]:
    """How many percent of GPUs this much free CPU, and this much free memory, would keep busy."""
    by_cpu = np.floor(millicores / float(mix.millicores_per_percent)).clip(0.0, _MOST_PERCENT_FED)
    by_memory = np.floor(memory_bytes / float(MIB * mix.mebibytes_per_percent)).clip(0.0, np.inf)
    return by_cpu, by_memory


def _squared_excess(more: Floats, less: Floats) -> Floats:
    excess: Floats = (more - less).clip(0.0, np.inf)
    excess *= excess
    return excess
