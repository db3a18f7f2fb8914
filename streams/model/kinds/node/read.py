"""Builds a Node, and a Report from either kind of metric."""

from sys import intern

import msgspec
from msgspec.structs import replace

from streams.model.base.fields import (
    DEFAULT_NAMESPACE,
    read_amounts,
    read_duration,
    read_embedded,
    read_embedded_amounts,
    read_metadata,
    read_time,
    share_labels,
)
from streams.model.base.gpu_names import GPU_LABELS
from streams.model.base.meta import Int64, Wire
from streams.model.base.objects import Amounts
from streams.model.base.times import SECOND_US, parse_duration
from streams.model.kinds.kind import Kind
from streams.model.kinds.node import wire
from streams.model.kinds.node.objects import Node, PodUsage, Report, Taint, UsageThresholds
from streams.model.kinds.node.reservation import RESERVATION, without_reservation

_RAW_ALLOCATABLE = "node.koordinator.sh/raw-allocatable"
_USAGE_THRESHOLDS = "scheduling.koordinator.sh/usage-thresholds"
_NODE_ANNOTATIONS = frozenset({_RAW_ALLOCATABLE, _USAGE_THRESHOLDS, RESERVATION})

_SHORTEST_WINDOW_US = 60 * SECOND_US

_Percents = dict[str, Int64] | None


class _AggregatedThresholds(Wire, frozen=True):
    usage_thresholds: _Percents = None
    usage_aggregation_type: str | None = None
    usage_aggregated_duration: str | None = None


class _Thresholds(Wire, frozen=True):
    usage_thresholds: _Percents = None
    prod_usage_thresholds: _Percents = None
    aggregated_usage: _AggregatedThresholds | None = None


_THRESHOLDS = msgspec.json.Decoder(_Thresholds)


def slim_node(node: wire.Node) -> wire.Node:
    if node.status.allocatable is None:
        return node
    return replace(node, status=replace(node.status, capacity={}))


def build_node(node: wire.Node) -> Node:
    status, annotations = node.status, node.metadata.annotations
    allocatable: Amounts
    if status.allocatable is None:
        allocatable = read_amounts(status.capacity, "status.capacity")
    else:
        allocatable = read_amounts(status.allocatable, "status.allocatable")
    if RESERVATION in annotations:
        allocatable = without_reservation(allocatable, annotations[RESERVATION])
    return Node(
        **read_metadata(node.metadata, namespaced=False),
        labels=share_labels(node.metadata.labels),
        allocatable=allocatable,
        raw_allocatable=read_embedded_amounts(annotations.get(_RAW_ALLOCATABLE, "{}")) or {},
        unschedulable=node.spec.unschedulable,
        taints=tuple(Taint(taint.key, taint.value, taint.effect) for taint in node.spec.taints),
        image_bytes={intern(name): image.size_bytes for image in status.images for name in image.names},
        declared_features=frozenset(map(intern, status.declared_features)),
        usage_thresholds=_read_thresholds(annotations[_USAGE_THRESHOLDS]) if _USAGE_THRESHOLDS in annotations else None,
    )


def build_koordlet_report(metric: wire.NodeMetric) -> Report:
    node = metric.status.node_metric or wire.NodeUsage()
    usage = read_amounts(node.node_usage.resources, "status.nodeMetric.nodeUsage.resources")
    return Report(
        **read_metadata(metric.metadata, namespaced=False),
        from_metrics_server=False,
        updated_us=read_time(metric.status.update_time, "status.updateTime"),
        interval_us=metric.spec.metric_collect_policy.report_interval_seconds * SECOND_US,
        usage=usage if metric.status.node_metric else None,
        system_usage=read_amounts(node.system_usage.resources, "status.nodeMetric.systemUsage.resources"),
        aggregates=_read_aggregates(node.aggregated_node_usages),
        pods=_read_pod_usages(metric.status.pods_metric),
    )


def build_metrics_server_report(metrics: wire.NodeMetrics) -> Report:
    return Report(
        **read_metadata(metrics.metadata, namespaced=False),
        from_metrics_server=True,
        updated_us=read_time(metrics.timestamp, "timestamp"),
        interval_us=max(read_duration(metrics.window, "window"), _SHORTEST_WINDOW_US),
        usage=None if metrics.usage is None else read_amounts(metrics.usage, "usage"),
        system_usage={},
        aggregates={},
        pods={},
    )


def _read_thresholds(text: str) -> UsageThresholds | None:
    """None if any part of the annotation is malformed."""
    given = read_embedded(text, _THRESHOLDS)
    if given is None:
        return None
    aggregated = given.aggregated_usage or _AggregatedThresholds()
    try:
        duration = aggregated.usage_aggregated_duration
        duration_us = 0 if duration is None else parse_duration(duration)
    except ValueError:
        return None
    whole, prod = _by_resource(given.usage_thresholds), _by_resource(given.prod_usage_thresholds)
    if not (aggregated.usage_thresholds and aggregated.usage_aggregation_type):
        return UsageThresholds(whole, prod)
    percents = _by_resource(aggregated.usage_thresholds)
    return UsageThresholds(whole, prod, percents, aggregated.usage_aggregation_type, duration_us)


def _by_resource(percents: _Percents) -> tuple[tuple[str, int], ...]:
    return tuple(sorted((percents or {}).items()))


def _read_aggregates(entries: tuple[wire.AggregatedUsage, ...]) -> dict[tuple[str, int], Amounts]:
    aggregates: dict[tuple[str, int], Amounts] = {}
    for index, entry in enumerate(entries):
        path = f"status.nodeMetric.aggregatedNodeUsages[{index}]"
        duration_us = read_duration(entry.duration, f"{path}.duration")
        for aggregation_type, usage in entry.usage.items():
            if amounts := read_amounts(usage.resources, f"{path}.usage.{aggregation_type}.resources"):
                aggregates[aggregation_type, duration_us] = amounts
    return aggregates


def _read_pod_usages(entries: tuple[wire.PodMetric, ...]) -> dict[str, PodUsage]:
    return {
        f"{entry.namespace or DEFAULT_NAMESPACE}/{entry.name}": PodUsage(amounts, entry.priority == "koord-prod")
        for index, entry in enumerate(entries)
        if (amounts := read_amounts(entry.pod_usage.resources, f"status.podsMetric[{index}].podUsage.resources"))
    }


NODE = Kind(
    wire.Node,
    ("v1",),
    build_node,
    plural="nodes",
    topic="nodes",
    required=True,
    annotations=_NODE_ANNOTATIONS,
    labels=GPU_LABELS,
    slim=slim_node,
)
NODE_METRIC = Kind(
    wire.NodeMetric, ("slo.koordinator.sh/v1alpha1",), build_koordlet_report, plural="nodemetrics", topic="node-metrics"
)
NODE_METRICS = Kind(
    wire.NodeMetrics,
    ("metrics.k8s.io/v1beta1",),
    build_metrics_server_report,
    plural="nodes",
    topic="node-metrics",
    watchable=False,
    stored_as="NodeMetric",
)
