"""Volcano's Queues: which of them count, what they come to as quotas, and which one a pod names."""

import math

from tests.twins.membership import named_gang
from tests.twins.objects import allocatable, annotation, dig, is_volcanos, labels_of
from tests.twins.units import amounts

QUEUE_ANNOTATION, QUEUE_LABEL = "scheduling.volcano.sh/queue-name", "volcano.sh/queue-name"


def queues_in_force(world, taken_names):
    left = {name: each for name, each in world.objects["Queue"].items() if name not in ("root", *taken_names)}
    is_as_installed = left.keys() == {"default"} and not dig(left["default"], "spec", "capability")
    return {} if is_as_installed else left


def declared(queue):
    """Its capability, what it deserves, and its guarantee."""
    paths = (["capability"], ["deserved"], ["guarantee", "resource"])
    return [amounts(dig(queue, "spec", *path)) for path in paths]


def governed(world, queues):
    lists = [*map(allocatable, world.nodes.values()), *(each for queue in queues for each in declared(queue))]
    return sorted({resource for listed in lists for resource in listed} - {"pods"})


def quota_fields(queue, resources):
    capability, deserved, guarantee = declared(queue)
    limits = {name: most for name, most in capability.items() if most or name not in ("cpu", "memory")}
    ceiling = {name: limits.get(name, math.inf) for name in resources}
    promised = [name for name in resources if name in deserved | guarantee]
    return {
        "max": ceiling,
        "min": {name: min(max(deserved.get(name, 0), guarantee.get(name, 0)), ceiling[name]) for name in promised},
        "floor": {name: min(guarantee.get(name, 0), ceiling[name]) for name in promised},
        "weights": dict.fromkeys(resources, dig(queue, "spec", "weight") or 1),
        "priority": dig(queue, "spec", "priority", default=0),
        "is_reclaimable": dig(queue, "spec", "reclaimable", default=True),
        "is_open": dig(queue, "status", "state", default="") in ("", "Open"),
    }


def queue_of(world, pod):
    group = world.objects["PodGroup"].get(named_gang(pod))
    if group and is_volcanos(group):
        return queue_of_group(group)
    return annotation(pod.json, QUEUE_ANNOTATION) or labels_of(pod.json).get(QUEUE_LABEL)


def queue_of_group(group):
    return dig(group, "spec", "queue") or "default"
