import math

from tests.twins.allocation import DEFAULT_RESOURCES, allocations
from tests.twins.requests import add

NAME = "NodeResourcesBalancedAllocation"


def score(world, pod, nodes, args):
    resources = args.get("resources") or DEFAULT_RESOURCES
    if not any(pod.request[entry["name"]] for entry in resources):
        return None
    return [score_node(world, pod, node, resources) for node in nodes]


def score_node(world, pod, node, resources):
    taken = add(*(other.request for other in world.pods_on(node)))
    shares = [requested / size for _, requested, size in allocations(resources, node, pod.request, taken)]
    return math.trunc((1 - deviation(shares)) * 100)


def deviation(shares):
    if len(shares) < 2:
        return 0
    if len(shares) == 2:
        return abs((shares[0] - shares[1]) / 2)
    mean = sum_in_order(shares) / len(shares)
    return math.sqrt(sum_in_order((share - mean) * (share - mean) for share in shares) / len(shares))


def sum_in_order(values):
    """Since Python 3.12 `sum` compensates for rounding, which Go does not."""
    total = 0.0
    for value in values:
        total += value
    return total
