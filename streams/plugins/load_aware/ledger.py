"""The load of every node under one set of arguments, as columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Floats, Mask
from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.nodes import extended
from streams.model.base.times import SECOND_US
from streams.model.kinds.node.objects import Report
from streams.model.kinds.pod.objects import Shape
from streams.plugins.load_aware.args import Args
from streams.plugins.load_aware.estimate import Estimate, estimate
from streams.plugins.load_aware.node_load import NodeLoad
from streams.plugins.load_aware.thresholds import Thresholds, choose_thresholds, highest_idle_load, highest_passing_load

_MOST_ESTIMATES = 4096


class ClassColumns:
    """For prod pods, or for all others. A list has one column for each tracked resource."""

    def __init__(self, resource_count: int) -> None:
        self.headroom: list[Floats] = [np.zeros(0) for _ in range(resource_count)]  # what the filter would let in
        self.ceilings: list[Floats] = [np.zeros(0) for _ in range(resource_count)]  # the same, on an idle node
        self.idle_from: list[Floats] = [np.zeros(0) for _ in range(resource_count)]  # a headroom that lets any pod in
        self.views: dict[int, int] = {}  # by slot: the `Reading.view` that the filter takes
        self.settings: dict[int, str] = {}  # by slot: where the thresholds come from
        self.spare: list[Floats] = [np.zeros(0) for _ in range(resource_count)]  # the total less the scored load
        self.aggregated: Mask = np.zeros(0, np.bool_)  # the filter reads aggregated usage
        self.unchecked: Mask = np.zeros(0, np.bool_)  # there are thresholds, but the report has expired

    def resize(self, capacity: int) -> None:
        # In place, because cells refer to the lists.
        self.headroom[:] = [extended(column, capacity, np.inf) for column in self.headroom]
        self.ceilings = [extended(column, capacity, np.inf) for column in self.ceilings]
        self.idle_from = [extended(column, capacity, np.inf) for column in self.idle_from]
        self.spare[:] = [extended(column, capacity) for column in self.spare]
        self.aggregated = extended(self.aggregated, capacity)
        self.unchecked = extended(self.unchecked, capacity)


@dataclass(slots=True)
class _Cell:
    """One node's entry in a column: a ceiling, less a sum that follows the node's pods."""

    columns: list[Floats]
    index: int
    ceiling: float
    sums: list[int]
    gone: Sequence[int]
    endless_from: float = np.inf


class Ledger:
    def __init__(self, cluster: Cluster, args: Args) -> None:
        self._cluster = cluster
        self._nodes = cluster.nodes
        self.args = args
        self.resources = args.tracked_resources
        weights = [args.resource_weights.get(resource, 0) for resource in self.resources]
        # The index and weight of each resource that bears on the score.
        self.scored = [
            (index, weight) for index, weight in enumerate(weights) if weight or args.dominant_resource_weight
        ]
        self.weight_sum = sum(weights) + args.dominant_resource_weight
        self.loads: dict[str, NodeLoad] = {}  # by node name
        self.cells: dict[str, list[_Cell]] = {}  # of the nodes whose report is fresh as well
        self.expiries = Timers()
        self.expired: Mask = np.zeros(0, np.bool_)
        self.divisors: list[Floats] = [np.zeros(0) for _ in self.resources]  # each total, or 1 where that is 0
        self.by_class = {prod: ClassColumns(len(self.resources)) for prod in (False, True)}
        if not args.score_according_prod_usage:  # both classes are then scored alike
            self.by_class[True].spare = self.by_class[False].spare
        self._estimates: Cache[tuple[Shape, int], Estimate] = Cache(
            lambda key: estimate(*key, args, self.resources), _MOST_ESTIMATES
        )
        self.resize()
        self._nodes.resizables.add(self)

    def estimate(self, pod: PodState) -> Estimate:
        return self._estimates[pod.object.shape, pod.priority]

    def count(self, pod: PodState, node: NodeState, sign: int) -> None:
        if load := self.loads.get(node.name):
            load.count(pod, self.estimate(pod), sign)
            self._write(node)

    def suppose(self, pod: PodState, node: NodeState, sign: int) -> None:
        if node.name in self.cells:
            self.loads[node.name].suppose(pod, self.estimate(pod), sign)
            self._write(node)

    def refresh(self, node: NodeState, pods: Iterable[PodState]) -> None:
        """After the node or its report has changed, or the report has expired."""
        assert node.object is not None
        self.forget(node.name)
        self._clear(node.slot)
        report = self._cluster.all(Report).get(node.name)
        if report is None:
            return
        expiry_us = None
        if report.updated_us is not None:
            expiry_us = report.updated_us + self.args.node_metric_expiration_seconds * SECOND_US
        fresh = expiry_us is not None and self._cluster.now_us < expiry_us
        self.expired[node.slot] = not fresh
        self.expiries.set(node.name, expiry_us if fresh else None)
        thresholds = {
            prod: choose_thresholds(node.object, self.args, self.resources, prod=prod) for prod in self.by_class
        }
        for prod, columns in self.by_class.items():
            columns.unchecked[node.slot] = not fresh and thresholds[prod].check_any(self.resources)
        if report.usage is None:
            return
        load = self.loads[node.name] = NodeLoad(node.object, report, self.args, self.resources)
        for pod in pods:
            load.count(pod, self.estimate(pod), 1)
        if fresh:
            self.cells[node.name] = self._lay_out(load, thresholds, node.slot)
            self._write(node)

    def forget(self, node_name: str) -> None:
        self.loads.pop(node_name, None)
        self.cells.pop(node_name, None)
        self.expiries.set(node_name, None)

    def resize(self) -> None:
        capacity = self._nodes.capacity
        self.expired = extended(self.expired, capacity)
        self.divisors = [extended(column, capacity, 1) for column in self.divisors]
        for columns in self.by_class.values():
            columns.resize(capacity)

    def _clear(self, slot: int) -> None:
        """A node with no usable report passes, and scores 0."""
        self.expired[slot] = False
        for columns in self.by_class.values():
            columns.unchecked[slot] = False
            for headroom, spare in zip(columns.headroom, columns.spare, strict=True):
                headroom[slot], spare[slot] = np.inf, 0.0
        self._nodes.touch(slot)

    def _lay_out(self, load: NodeLoad, thresholds: dict[bool, Thresholds], slot: int) -> list[_Cell]:
        cells, nobody_gone = [], (0,) * len(self.resources)  # scores give no credit for victims
        for prod, columns in self.by_class.items():
            filtered, scored = load.filtered_reading(thresholds[prod]), load.scored_reading(prod=prod)
            columns.aggregated[slot] = thresholds[prod].aggregation is not None
            columns.settings[slot], columns.views[slot] = thresholds[prod].setting, filtered.view
            for index, resource in enumerate(self.resources):
                total, percent = load.total(resource), thresholds[prod].percent.get(resource, 0)
                self.divisors[index][slot] = max(total, 1)
                most = columns.ceilings[index][slot] = highest_passing_load(total, percent)
                idle_from = most - highest_idle_load(total, percent) if most >= 0 else np.inf
                columns.idle_from[index][slot] = idle_from
                ceiling, gone = most - filtered.base.get(resource, 0), load.gone[filtered.view]
                cells.append(_Cell(columns.headroom, index, ceiling, filtered.sums, gone, idle_from))
                if not prod or self.args.score_according_prod_usage:
                    ceiling = total - scored.base.get(resource, 0)
                    cells.append(_Cell(columns.spare, index, ceiling, scored.sums, nobody_gone))
        return cells

    def _write(self, node: NodeState) -> None:
        slot = node.slot
        for cell in self.cells.get(node.name, ()):
            index = cell.index
            room = cell.ceiling - cell.sums[index] + cell.gone[index]
            cell.columns[index][slot] = room if room < cell.endless_from else np.inf
