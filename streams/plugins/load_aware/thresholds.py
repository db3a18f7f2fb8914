"""Which thresholds hold on a node, and the most load that passes one."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from streams.model.kinds.node.objects import Node
from streams.plugins.load_aware.args import Args

_ANNOTATION = "the node annotation scheduling.koordinator.sh/usage-thresholds"
_NO_LIMIT_FROM_PERCENT = 10**12


class Thresholds(NamedTuple):
    percent: Mapping[str, int]
    setting: str  # what to change, for messages
    prod: bool = False  # they apply to the load of prod pods alone
    aggregation: tuple[str, int] | None = None  # they apply to the aggregate of this type and duration

    def check_any(self, resources: tuple[str, ...]) -> bool:
        return any(self.percent.get(resource) for resource in resources)


def choose_thresholds(node: Node, args: Args, resources: tuple[str, ...], *, prod: bool) -> Thresholds:
    """The one set that the filter applies to a prod pod, or to any other."""
    own, aggregated = node.usage_thresholds, args.aggregated
    for_prod = Thresholds(args.prod_usage_thresholds, "prodUsageThresholds", prod=True)
    if own and own.prod:
        for_prod = Thresholds(dict(own.prod), _ANNOTATION, prod=True)
    if prod and for_prod.check_any(resources):
        return for_prod
    if own and own.aggregated and own.aggregation_type:
        aggregation = (own.aggregation_type, own.aggregation_duration_us)
        return Thresholds(dict(own.aggregated), _ANNOTATION, aggregation=aggregation)
    if aggregated.usage_thresholds and aggregated.usage_aggregation_type:
        aggregation = (aggregated.usage_aggregation_type, aggregated.usage_aggregated_duration_us)
        return Thresholds(aggregated.usage_thresholds, "aggregated.usageThresholds", aggregation=aggregation)
    if own and own.whole:
        return Thresholds(dict(own.whole), _ANNOTATION)
    return Thresholds(args.usage_thresholds, "usageThresholds")


def load_percent(load: int, total: int) -> int:
    return math.floor(load / total * 100 + 0.5)


def highest_idle_load(total: int, threshold_percent: int) -> int:
    """Up to a fifth of its threshold a node is nearly idle, and takes a pod however large its estimate."""
    return total * threshold_percent // 500


@lru_cache(maxsize=4096)
def highest_passing_load(total: int, threshold_percent: int) -> float:
    """Found by bisection on the rounded percentage itself, so that the filter is one exact comparison."""
    if not total or not threshold_percent or threshold_percent > _NO_LIMIT_FROM_PERCENT:
        return math.inf
    if threshold_percent < 0:
        return -math.inf
    passing, failing = total * threshold_percent // 100, total * (threshold_percent + 1) // 100 + 1
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if load_percent(middle, total) > threshold_percent:
            failing = middle
        else:
            passing = middle
    return passing
