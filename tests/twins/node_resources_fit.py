import math
from fractions import Fraction
from itertools import pairwise

from tests.twins.allocation import DEFAULT_RESOURCES, allocations
from tests.twins.objects import allocatable, name_of
from tests.twins.rejection import Rejection
from tests.twins.requests import add, padded_request_of_newcomer

NAME = "NodeResourcesFit"


def reject(world, pod, node, args):
    pods, holders = world.pods_on(node), world.holders_against(pod, name_of(node))
    return shortage(pod, node, pods, args) or (shortage(pod, node, pods + holders, args) if holders else None)


def shortage(pod, node, neighbours, args):
    size, taken = allocatable(node), add(*(other.request for other in neighbours))
    short = [
        resource
        for resource, asked in pod.request.items()
        if asked > 0 and asked > size.get(resource, 0) - taken[resource] and not is_ignored(resource, args)
    ]
    messages = ["Too many pods"] if len(neighbours) + 1 > size.get("pods", 0) else []
    messages += [f"Insufficient {resource}" for resource in short]
    if not messages:
        return None
    return Rejection(messages, resolvable=all(pod.request[resource] <= size.get(resource, 0) for resource in short))


def is_ignored(resource, args):
    if resource == "koordinator.sh/gpu.shared":
        return True
    if "/" not in resource or "kubernetes.io/" in resource:
        return False
    group = resource.split("/")[0]
    return resource in args.get("ignoredResources", []) or group in args.get("ignoredResourceGroups", [])


def score(world, pod, nodes, args):
    return [score_node(world, pod, node, args.get("scoringStrategy") or {"type": "LeastAllocated"}) for node in nodes]


def score_node(world, pod, node, strategy):
    taken = add(*(other.padded_request for other in world.pods_on(node)))
    resources = strategy.get("resources") or DEFAULT_RESOURCES
    parts = [
        (weight, score_resource(strategy, requested, size))
        for weight, requested, size in allocations(resources, node, padded_request_of_newcomer(pod.json), taken)
    ]
    if strategy["type"] == "RequestedToCapacityRatio":
        return math.floor(weighted_mean([(weight, value) for weight, value in parts if value > 0]) + Fraction(1, 2))
    return math.floor(weighted_mean(parts))


def weighted_mean(parts):
    return Fraction(sum(weight * value for weight, value in parts), sum(weight for weight, _ in parts) or 1)


def score_resource(strategy, requested, size):
    if strategy["type"] == "LeastAllocated":
        return 100 * (size - requested) // size
    utilization = 100 * requested // size
    if strategy["type"] == "MostAllocated":
        return utilization
    return shape_at(strategy["requestedToCapacityRatio"]["shape"], utilization)


def shape_at(shape, utilization):
    points = [(point.get("utilization", 0), 10 * point.get("score", 0)) for point in shape]
    if utilization <= points[0][0]:
        return points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        if utilization <= x1:
            return y0 + math.trunc(Fraction((y1 - y0) * (utilization - x0), x1 - x0))
    return points[-1][1]
