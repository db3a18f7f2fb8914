"""One node's load: its report, plus what the report cannot reflect yet."""

from typing import NamedTuple

from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import Node, Report
from streams.plugins.load_aware.args import Args
from streams.plugins.load_aware.estimate import Estimate, warm_until_us
from streams.plugins.load_aware.thresholds import Thresholds

_UNLISTED: Amounts = {}
_WHOLE, _ESTIMATED, _PROD = range(3)


class Reading(NamedTuple):
    """One way to read a node's load: a reported base, plus sums that follow the node's pods."""

    base: Amounts
    sums: list[int]  # for each tracked resource; live
    view: int = _WHOLE  # the place of its share in `NodeLoad.shares`


class NodeLoad:
    """Exists while the node is known and has a report that is not blank."""

    def __init__(self, node: Node, report: Report, args: Args, resources: tuple[str, ...]) -> None:
        assert report.usage is not None
        self.report = report
        self._node = node
        self._args = args
        self._resources = resources
        self._extra = [0] * len(resources)  # estimated beyond the reported use, for unsettled pods
        self._estimated = [0] * len(resources)
        self._prod = [0] * len(resources)
        self.gone = [[0] * len(resources) for _ in range(3)]  # by view: the shares of the pods that are supposed gone
        self.whole = Reading(report.usage, self._extra)

    def total(self, resource: str) -> int:
        node = self._node
        return node.raw_allocatable.get(resource, node.allocatable.get(resource, 0))

    def count(self, pod: PodState, estimate: Estimate, sign: int) -> None:
        entry = self.report.pods.get(pod.key)
        listed = entry is not None or (self.report.from_metrics_server and bool(pod.object.node_name))
        settled = listed and self._is_old_enough(pod)
        usage = entry.usage if entry else _UNLISTED
        for index, amount in enumerate(estimate.amounts):
            used = usage.get(self._resources[index], 0)
            extra = 0 if settled or amount < used else amount - used
            self._extra[index] += sign * extra
            self._estimated[index] += sign * amount
            if estimate.prod:
                self._prod[index] += sign * (used + extra if entry and entry.prod else amount)

    def shares(self, pod: PodState, estimate: Estimate, index: int) -> tuple[int, int, int]:
        """In each view, how much of one resource's load would leave with the pod."""
        entry, amount = self.report.pods.get(pod.key), estimate.amounts[index]
        whole = amount  # with no entry, the estimate is all that is known of it
        if entry:
            used = entry.usage.get(self._resources[index], 0)
            whole = used if self._is_old_enough(pod) else max(used, amount)
        return whole, amount, (whole if entry and entry.prod else amount) if estimate.prod else 0

    def suppose(self, pod: PodState, estimate: Estimate, sign: int) -> None:
        for index in range(len(self._resources)):
            for gone, share in zip(self.gone, self.shares(pod, estimate, index), strict=True):
                gone[index] -= sign * share

    def is_estimated(self, pod: PodState, estimate: Estimate, index: int) -> bool:
        """Whether the pod adds anything to the reported use of one resource."""
        before = self._extra[index]
        self.count(pod, estimate, -1)
        adds = self._extra[index] != before
        self.count(pod, estimate, 1)
        return adds

    def _is_old_enough(self, pod: PodState) -> bool:
        updated_us = self.report.updated_us
        if updated_us is None or pod.load_time_us > updated_us - self.report.interval_us:
            return False
        deadline_us = warm_until_us(pod, self._args)
        return deadline_us is None or deadline_us <= updated_us

    def filtered_reading(self, thresholds: Thresholds) -> Reading:
        if thresholds.aggregation:
            return self._aggregated_reading(*thresholds.aggregation)
        return self._prod_reading() if thresholds.prod else self.whole

    def scored_reading(self, *, prod: bool) -> Reading:
        aggregated = self._args.aggregated
        if prod and self._args.score_according_prod_usage:
            return self._prod_reading()
        if aggregated.score_aggregation_type:
            return self._aggregated_reading(aggregated.score_aggregation_type, aggregated.score_aggregated_duration_us)
        return self.whole

    def _prod_reading(self) -> Reading:
        return Reading(self.report.system_usage if self._args.prod_usage_include_sys else _UNLISTED, self._prod, _PROD)

    def _aggregated_reading(self, aggregation_type: str, duration_us: int) -> Reading:
        aggregates = self.report.aggregates
        if self.report.from_metrics_server:
            return self.whole
        if not duration_us:
            durations = [duration for of_type, duration in aggregates if of_type == aggregation_type]
            return Reading(aggregates[aggregation_type, max(durations)], self._extra) if durations else self.whole
        if (aggregation_type, duration_us) in aggregates:
            return Reading(aggregates[aggregation_type, duration_us], self._extra)
        return Reading(_UNLISTED, self._estimated, _ESTIMATED)
