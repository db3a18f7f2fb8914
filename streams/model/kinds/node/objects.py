"""A node, and what its metrics agent reports of it."""

from collections.abc import Mapping

from msgspec import Struct

from streams.model.base.objects import Amounts, Object
from streams.model.base.selectors.objects import Labels


class Taint(Struct, frozen=True):
    key: str
    value: str
    effect: str


class UsageThresholds(Struct, frozen=True, cache_hash=True):
    """A node's own thresholds, in percent by resource. An empty part leaves the configured one in force."""

    whole: tuple[tuple[str, int], ...] = ()
    prod: tuple[tuple[str, int], ...] = ()
    aggregated: tuple[tuple[str, int], ...] = ()
    aggregation_type: str = ""
    aggregation_duration_us: int = 0


class Node(Object, frozen=True, kw_only=True):
    kind = "Node"

    labels: Labels
    allocatable: Amounts  # `status.allocatable`, or else `status.capacity`; less Koordinator's node reservation
    raw_allocatable: Amounts  # the sizes before amplification, where the node states them
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    image_bytes: Mapping[str, int]  # by each of an image's names
    declared_features: frozenset[str] = frozenset()
    usage_thresholds: UsageThresholds | None = None


class PodUsage(Struct, frozen=True, gc=False):
    usage: Amounts
    prod: bool


class Report(Object, frozen=True, kw_only=True):
    """Koordinator's NodeMetric or metrics-server's NodeMetrics. A node has one report, of either kind."""

    kind = "NodeMetric"

    from_metrics_server: bool
    updated_us: int | None
    interval_us: int
    usage: Amounts | None  # None if the report is blank
    system_usage: Amounts
    aggregates: Mapping[tuple[str, int], Amounts]  # by type and duration in microseconds; none is empty
    pods: Mapping[str, PodUsage]  # by `namespace/name`; none is empty
