"""How one demand would fare on every node, as columns that follow the nodes that change."""

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Floats
from streams.engine.state.nodes import NodeTable
from streams.plugins.device_share.ask import WHOLE
from streams.plugins.device_share.fit import Demand, Fit, NodeGpus, judge, less, shortfall, taken_from
from streams.plugins.device_share.ledger import Ledger

_MOST_OUTLOOKS = 128
_MOST_NODE_STATES = 1024  # for one outlook
_ROW_COUNT = 9
_SPLITS = [room * (WHOLE - room) // 5 for room in range(WHOLE + 1)]


class Outlook:
    """The last three have a row for the node as it is, and one for the node with the pod."""

    fit: Floats
    shortfall: Floats  # the percent of GPUs that must come free, at least
    mean_room: Floats  # with the pod
    useful_room: Floats
    split: Floats  # grows with each GPU that is partly booked, and most at a half
    untouched_gpus: Floats  # 0 unless all are

    def __init__(self, nodes: NodeTable, ledger: Ledger, demand: Demand, least_useful_room: int) -> None:
        self._nodes, self._ledger, self._demand = nodes, ledger, demand
        self._useful = [room if room >= least_useful_room else 0 for room in range(WHOLE + 1)]
        self._columns: Cache[NodeGpus, tuple[int, ...]] = Cache(self._work_out, _MOST_NODE_STATES)
        self._seen_touches = 0
        self._set_table(np.zeros((_ROW_COUNT, 0)))

    def _set_table(self, table: Floats) -> None:
        self._table = table
        self.fit, self.shortfall, self.mean_room = table[:3]
        self.useful_room, self.split, self.untouched_gpus = table[3::3], table[4::3], table[5::3]

    def refresh(self) -> None:
        nodes, gpus_of = self._nodes, self._ledger.gpus_of
        stale = nodes.touched_since(self._seen_touches)
        if stale is None or self._table.shape[1] != nodes.capacity:
            columns = [self._columns[gpus_of(node) if node else NodeGpus()] for node in nodes.by_slot]
            self._set_table(np.array(columns, np.float64).reshape(-1, _ROW_COUNT).T.copy())
        else:
            for slot in set(stale):
                if node := nodes.by_slot[slot]:
                    self._table[:, slot] = self._columns[gpus_of(node)]
        self._seen_touches = nodes.touch_count

    def _work_out(self, node: NodeGpus) -> tuple[int, ...]:
        ask = self._demand.ask
        if ask.count:
            fit, chosen = judge(node, self._demand)
        else:
            fit, chosen = Fit.BOOKED if node.is_managed else Fit.LEFT_TO_KUBELET, []
        if fit is not Fit.BOOKED:
            lacks = sum(sorted(shortfall(gpu, ask) for gpu in node.free)[: ask.count]) if fit is Fit.TOO_FULL else 1
            return fit, lacks, *(0,) * (_ROW_COUNT - 2)
        rooms = [gpu.room for gpu in node.free]
        total, useful, split = sum(rooms), sum([self._useful[it] for it in rooms]), sum([_SPLITS[it] for it in rooms])
        before = useful, split, len(rooms) if total == WHOLE * len(rooms) else 0
        for gpu in chosen:
            room = less(gpu, taken_from(gpu, ask)).room
            total += room - gpu.room
            useful += self._useful[room] - self._useful[gpu.room]
            split += _SPLITS[room] - _SPLITS[gpu.room]
        after = useful, split, len(rooms) if total == WHOLE * len(rooms) else 0
        return fit, 0, total // max(1, len(rooms)), *before, *after


class Outlooks:
    def __init__(self, nodes: NodeTable, ledger: Ledger) -> None:
        self._mix_sums = ledger.mix_sums
        self._kept: Cache[tuple[Demand, int], Outlook] = Cache(lambda key: Outlook(nodes, ledger, *key), _MOST_OUTLOOKS)

    def of(self, demand: Demand) -> Outlook:
        """As things stand."""
        outlook = self._kept[demand, self._mix_sums.mix().least_useful_room]
        outlook.refresh()
        return outlook
