"""The JSON of a Node, and of the two kinds of report on its load."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.meta import Count, Duration, Int64, Quantities, StoredManifest, TaintEffect, Text, Time, Wire


class Taint(Wire, frozen=True):
    key: Text = ""
    value: Text = ""
    effect: TaintEffect = ""


class NodeSpec(Wire, frozen=True):
    unschedulable: bool = False
    taints: Annotated[tuple[Taint, ...], Meta(max_length=limits.MOST_TAINTS)] = ()


class ContainerImage(Wire, frozen=True):
    names: tuple[Text, ...] = ()
    size_bytes: Int64 = 0


class NodeStatus(Wire, frozen=True):
    allocatable: Quantities | None = None
    capacity: Quantities = {}
    images: tuple[ContainerImage, ...] = ()
    declared_features: Annotated[tuple[Text, ...], Meta(max_length=limits.MOST_DECLARED_FEATURES)] = ()


class Node(StoredManifest, frozen=True, kw_only=True):
    """A machine that can run pods."""

    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Usage(Wire, frozen=True):
    resources: Quantities = {}


class AggregatedUsage(Wire, frozen=True):
    duration: Duration = "0"
    usage: dict[str, Usage] = {}


class NodeUsage(Wire, frozen=True):
    node_usage: Usage = Usage()
    system_usage: Usage = Usage()
    aggregated_node_usages: tuple[AggregatedUsage, ...] = ()


class PodMetric(Wire, frozen=True):
    namespace: Text = ""
    name: Text = ""
    priority: Text = ""
    pod_usage: Usage = Usage()


class NodeMetricStatus(Wire, frozen=True):
    update_time: Time | None = None
    node_metric: NodeUsage | None = None
    pods_metric: tuple[PodMetric, ...] = ()


class MetricCollectPolicy(Wire, frozen=True):
    report_interval_seconds: Count = 60


class NodeMetricSpec(Wire, frozen=True):
    metric_collect_policy: MetricCollectPolicy = MetricCollectPolicy()


class NodeMetric(StoredManifest, frozen=True, kw_only=True):
    """A node's load, as Koordinator's koordlet reports it."""

    spec: NodeMetricSpec = NodeMetricSpec()
    status: NodeMetricStatus = NodeMetricStatus()


class NodeMetrics(StoredManifest, frozen=True, kw_only=True):
    """A node's load, as metrics-server reports it."""

    timestamp: Time | None = None
    window: Duration = "0"
    usage: Quantities | None = None
