"""The filter and the score."""

import math

from tests.twins.load_aware.estimate import class_of, estimate, json_object
from tests.twins.load_aware.load import View, load, relief, total
from tests.twins.load_aware.report import is_expired, report_of
from tests.twins.objects import annotation, dig
from tests.twins.rejection import Rejection
from tests.twins.units import duration_us

NAME = "LoadAwareScheduling"


def reject(world, pod, node, args):
    if any(owner["kind"] == "DaemonSet" for owner in dig(pod.json, "metadata", "ownerReferences", default=[])):
        return None
    thresholds, view = choose_thresholds(world, pod, node, args)
    report = report_of(world, node)
    if not any(thresholds.values()) or report is None:
        return None
    if is_expired(world, report, args):
        strict = not args.get("enableScheduleWhenNodeMetricsExpired", True)
        closed = strict and args.get("filterExpiredNodeMetrics", True)
        return Rejection(["node(s) nodeMetric expired"], resolvable=True) if closed else None
    if report.usage is None:
        return None
    for resource, threshold in sorted(thresholds.items()):
        if not threshold or not total(node, resource) or resource not in tracked_resources(args):
            continue
        before = load(world, node, report, view, resource, args) - relief(world, node, report, view, resource, args)
        busy, is_idle = before + estimate(world, pod, resource, args), 500 * before <= threshold * total(node, resource)
        if not (is_idle and threshold > 0) and math.floor(busy / total(node, resource) * 100 + 0.5) > threshold:
            usage = "aggregated usage" if view.name == "aggregated" else "usage"
            return Rejection([f"node(s) {resource} {usage} exceed threshold"], resolvable=True)
    return None


def choose_thresholds(world, pod, node, args):
    custom = custom_thresholds(node)
    prod = custom.get("prodUsageThresholds") or args.get("prodUsageThresholds") or {}
    if any(prod.get(resource) for resource in tracked_resources(args)) and class_of(world, pod) == "prod":
        return prod, View("prod")
    for part in (custom.get("aggregatedUsage") or {}, args.get("aggregated") or {}):
        if part.get("usageThresholds") and part.get("usageAggregationType"):
            span_us = duration_us(part.get("usageAggregatedDuration"))
            return part["usageThresholds"], View("aggregated", part["usageAggregationType"], span_us)
    return custom.get("usageThresholds") or args.get("usageThresholds") or {"cpu": 65, "memory": 95}, View("whole")


def custom_thresholds(node):
    custom = json_object(annotation(node, "scheduling.koordinator.sh/usage-thresholds"))
    well_typed = all(type(value) is int for thresholds in threshold_maps(custom) for value in thresholds.values())
    return custom if well_typed else {}


def threshold_maps(holder):
    aggregated = holder.get("aggregated") or holder.get("aggregatedUsage") or {}
    found = holder.get("usageThresholds"), holder.get("prodUsageThresholds"), aggregated.get("usageThresholds")
    return [thresholds for thresholds in found if thresholds]


def tracked_resources(args):
    others = (args.get(name) or () for name in ("resourceWeights", "estimatedScalingFactors", "supportedResources"))
    return {"cpu", "memory"}.union(*threshold_maps(args), *others)


def score(world, pod, nodes, args):
    return [score_node(world, pod, node, args) for node in nodes]


def score_node(world, pod, node, args):
    report = report_of(world, node)
    if report is None or report.usage is None or is_expired(world, report, args):
        return 0
    view, free = choose_score_view(world, pod, args), {}
    for resource in tracked_resources(args):
        size = total(node, resource)
        busy = load(world, node, report, view, resource, args) + estimate(world, pod, resource, args)
        free[resource] = (size - busy) * 100 // size if size and busy <= size else 0
    dominant = args.get("dominantResourceWeight", 0)
    weights = args.get("resourceWeights") or ({} if dominant else {"cpu": 1, "memory": 1})
    weighted = sum(weight * free[resource] for resource, weight in weights.items()) + dominant * min(free.values())
    return weighted // (sum(weights.values()) + dominant)


def choose_score_view(world, pod, args):
    if args.get("scoreAccordingProdUsage") and class_of(world, pod) == "prod":
        return View("prod")
    if aggregation := dig(args, "aggregated", "scoreAggregationType"):
        return View("aggregated", aggregation, duration_us(dig(args, "aggregated", "scoreAggregatedDuration")))
    return View("whole")
