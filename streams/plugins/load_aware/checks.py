"""LoadAwareScheduling's filters and score for one pod."""

from collections.abc import Iterable, Sequence

import numpy as np

from streams.engine.base.columns import At, Floats, Mask, Values, at_least, floor
from streams.engine.placement.checks import Filter, Remedy, Scorer
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.units import with_unit
from streams.plugins.load_aware.estimate import Estimate
from streams.plugins.load_aware.ledger import ClassColumns, Ledger
from streams.plugins.load_aware.thresholds import choose_thresholds, load_percent

NAME = "LoadAwareScheduling"


class ReportIsFresh(Filter):
    plugin = NAME
    remedy = Remedy.WAITING
    message = "node(s) nodeMetric expired"

    def __init__(self, ledger: Ledger, estimate: Estimate) -> None:
        self._columns = ledger.by_class[estimate.prod]

    def rejects(self, at: At) -> Values:
        return self._columns.unchecked[at]

    def describe(self, node: NodeState) -> str:
        return "has an expired NodeMetric"


class UnderThresholds(Filter):
    __slots__ = ("_amounts", "_columns", "_estimate", "_ledger")

    plugin = NAME
    remedy = Remedy.RELIEF

    def __init__(self, ledger: Ledger, estimate: Estimate) -> None:
        self._ledger = ledger
        self._columns = ledger.by_class[estimate.prod]
        self._estimate = estimate
        self._amounts = list(map(float, estimate.amounts))

    def rejects(self, at: At) -> Values:
        if not self._ledger.cells:
            return False
        headroom, amounts = self._columns.headroom, self._amounts
        if type(at) is int:
            for index, amount in enumerate(amounts):  # noqa: SIM110 - runs for every replica
                if headroom[index].item(at) < amount:
                    return True
            return False
        rejected = headroom[0][at] < amounts[0]
        for index in range(1, len(amounts)):
            rejected |= headroom[index][at] < amounts[index]
        return rejected

    def messages(self, rejected: Mask) -> Iterable[tuple[str, int]]:
        columns = self._columns
        for resource, headroom, amount in zip(self._ledger.resources, columns.headroom, self._amounts, strict=True):
            over = rejected & (headroom < amount)
            rejected = rejected ^ over
            aggregated = int(np.count_nonzero(over & columns.aggregated))
            yield f"node(s) {resource} usage exceed threshold", int(np.count_nonzero(over)) - aggregated
            yield f"node(s) {resource} aggregated usage exceed threshold", aggregated

    def gaps(self) -> Values:
        parts = zip(self._columns.headroom, self._amounts, self._ledger.divisors, strict=True)
        return sum(np.clip((amount - headroom) / total, 0, 1) for headroom, amount, total in parts)

    def describe(self, node: NodeState) -> str:
        ledger, load = self._ledger, self._ledger.loads[node.name]
        assert node.object is not None
        thresholds = choose_thresholds(node.object, ledger.args, ledger.resources, prod=self._estimate.prod)
        index = next(i for i, amount in enumerate(self._amounts) if self._columns.headroom[i][node.slot] < amount)
        resource, own = ledger.resources[index], self._estimate.amounts[index]
        base, sums, _ = load.filtered_reading(thresholds)
        percent = load_percent(base.get(resource, 0) + sums[index] + own, load.total(resource))
        text = f"is at {percent}% {resource} against {thresholds.percent[resource]}%"
        if sums is not load.whole.sums:
            return f"{text}, of which {load_percent(own, load.total(resource))}% is estimated for this pod"
        others = sum(load.is_estimated(pod, ledger.estimate(pod), index) for pod in node.pods.values())
        pods = f"this pod and {others} other new pod{'s' if others > 1 else ''}" if others else "this pod"
        return f"{text}, of which {load_percent(sums[index] + own, load.total(resource))}% is estimated for {pods}"

    def advice(self, rejected: Mask) -> str:
        columns = self._columns
        too_large = [
            rejected & (ceiling < amount) for ceiling, amount in zip(columns.ceilings, self._amounts, strict=True)
        ]
        if np.any(rejected & ~np.logical_or.reduce(too_large)):
            return ""  # some node would take the pod once it is less busy
        index = next(index for index, nodes in enumerate(too_large) if nodes.any())
        resource = self._ledger.resources[index]
        settings = " and ".join(sorted({columns.settings[slot] for slot in np.flatnonzero(too_large[index]).tolist()}))
        return (
            f"The pod's own {resource} estimate, {with_unit(resource, int(self._amounts[index]))}, is over the "
            f"threshold, so only a nearly idle node takes it: "
            f"raise {resource} in {settings}, or lower it in estimatedScalingFactors."
        )

    def most_copies(self) -> Values | None:
        """A nearly idle node has no bound."""
        pairs = zip(self._columns.headroom, self._amounts, strict=True)
        limits = [
            np.floor(headroom / amount) for headroom, amount in pairs if amount
        ]  # a nearly idle node has no bound
        return np.min(limits, axis=0) if limits and self._ledger.cells else None

    def parts(self) -> Sequence[Filter]:
        indexes = range(len(self._amounts)) if self._ledger.cells else ()
        return [_OneResource(self._ledger, self._columns, index, self._amounts[index]) for index in indexes]


class _OneResource(Filter):
    """One resource's threshold, as preemption weighs it."""

    plugin = NAME
    remedy = Remedy.RELIEF

    def __init__(self, ledger: Ledger, columns: ClassColumns, index: int, amount: float) -> None:
        self._ledger, self._columns, self._index, self._amount = ledger, columns, index, amount

    def room(self) -> Floats:
        room: Floats = self._columns.headroom[self._index] - np.minimum(
            self._columns.idle_from[self._index], self._amount
        )
        return room

    def weight(self, other: PodState) -> int:
        if other.node is None:  # a nominee brings no load yet
            return 0
        shares = self._ledger.loads[other.node.name].shares(other, self._ledger.estimate(other), self._index)
        return shares[self._columns.views[other.node.slot]]

    def weighed_nodes(self) -> Mask:
        return self.room() < 0


class LeastLoaded(Scorer):
    __slots__ = ("_amounts", "_ledger", "_spare")

    def __init__(self, ledger: Ledger, estimate: Estimate) -> None:
        self._ledger = ledger
        self._spare = ledger.by_class[estimate.prod].spare
        self._amounts = estimate.amounts

    def score(self, at: At) -> Values:
        ledger = self._ledger
        if not ledger.cells:
            return 0.0
        dominant_weight = ledger.args.dominant_resource_weight
        total: Values = None
        least: Values = 100.0
        for index, weight in ledger.scored:
            free = at_least(self._spare[index][at] - float(self._amounts[index]), 0.0)
            free *= 100.0
            free /= ledger.divisors[index][at]
            free = floor(free)
            if dominant_weight:
                least = np.minimum(least, free)
            if weight != 1:
                free *= weight
            if total is None:
                total = free
            else:
                total += free
        if dominant_weight:
            total += dominant_weight * least
        total /= ledger.weight_sum
        return floor(total)

    def score_one(self, slot: int) -> float:
        ledger = self._ledger
        if not ledger.cells:
            return 0.0
        total, least = 0.0, 100.0
        for index, weight in ledger.scored:
            left = self._spare[index].item(slot) - self._amounts[index]
            free = left * 100.0 / ledger.divisors[index].item(slot) // 1.0 if left > 0.0 else 0.0
            total += free * weight
            if free < least:
                least = free
        return (total + ledger.args.dominant_resource_weight * least) / ledger.weight_sum // 1.0
