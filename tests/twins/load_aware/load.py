"""A node's load in each view, one resource at a time."""

from typing import NamedTuple

from tests.twins.load_aware.estimate import class_of, deadline_us, estimate, json_object
from tests.twins.objects import allocatable, annotation
from tests.twins.units import amounts


class View(NamedTuple):
    name: str  # whole, aggregated or prod
    aggregation: str = ""
    duration_us: int = 0


def total(node, resource):
    try:
        raw = amounts(json_object(annotation(node, "node.koordinator.sh/raw-allocatable")))
    except ValueError:
        raw = {}
    return (allocatable(node) | raw).get(resource, 0)


def load(world, node, report, view, resource, args):
    pods = world.pods_loading(node)
    if view.name == "prod":
        system = report.system.get(resource, 0) if args.get("prodUsageIncludeSys") else 0
        prod_pods = [pod for pod in pods if class_of(world, pod) == "prod"]
        return system + sum(prod_load(world, pod, report, resource, args) for pod in prod_pods)
    base = report.usage if view.name == "whole" else aggregate(report, view)
    if base is None:
        return sum(estimate(world, pod, resource, args) for pod in pods)
    return base.get(resource, 0) + sum(extra(world, pod, report, resource, args) for pod in pods)


def relief(world, node, report, view, resource, args):
    """What the pods that are supposed gone take out of the filter's view."""
    gone = [pod for pod in world.pods_loading(node) if pod.node is None]
    if view.name == "prod":
        return sum(prod_load(world, pod, report, resource, args) for pod in gone if class_of(world, pod) == "prod")
    if report.aggregates is None or (view.name == "aggregated" and aggregate(report, view) is None):
        return sum(estimate(world, pod, resource, args) for pod in gone)
    return sum(used(pod, report, resource) + extra(world, pod, report, resource, args) for pod in gone)


def aggregate(report, view):
    if report.aggregates is None:
        return report.usage
    by_duration = {span: usage for (kind, span), usage in report.aggregates.items() if kind == view.aggregation}
    if view.duration_us:
        return by_duration.get(view.duration_us)
    return by_duration[max(by_duration)] if by_duration else report.usage


def prod_load(world, pod, report, resource, args):
    if pod.key in report.listed and report.listed[pod.key].prod:
        return used(pod, report, resource) + extra(world, pod, report, resource, args)
    return estimate(world, pod, resource, args)


def extra(world, pod, report, resource, args):
    if is_settled(pod, report, args):
        return 0
    return max(0, estimate(world, pod, resource, args) - used(pod, report, resource))


def used(pod, report, resource):
    return report.listed[pod.key].usage.get(resource, 0) if pod.key in report.listed else 0


def is_settled(pod, report, args):
    deadline = deadline_us(pod, args)
    return (
        pod.key in report.listed
        and pod.load_time_us <= report.updated_us - report.interval_us
        and (deadline is None or deadline <= report.updated_us)
    )
