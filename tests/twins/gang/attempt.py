"""One attempt: the walks over a unit's pending members. It leaves the world as it found it."""

import re
from collections import Counter
from typing import NamedTuple

from tests.twins.gang.definition import PREFIX, task_of
from tests.twins.objects import age_order, allocatable, annotation

INDEX_KEYS = (PREFIX + "network-topology-index", "batch.kubernetes.io/job-completion-index", "volcano.sh/task-index")


class Attempt(NamedTuple):
    tried: dict  # by pod key, in the order tried: the fields of its Decision as a lone pod
    is_met: bool

    @property
    def placed(self):
        return {key: outcome for key, outcome in self.tried.items() if outcome["node"]}

    @property
    def missed(self):
        return {key: outcome for key, outcome in self.tried.items() if not outcome["node"]}


def attempt(unit, members, walks, try_member):
    """A walk says whether a member is to be tried now. `try_member(world, pod)` decides as for a lone pod."""
    world, tried = unit.world, {}
    for is_wanted in walks:
        for pod in members:
            if pod.key not in tried and is_wanted(pod):
                tried[pod.key] = try_member(world, pod)
                if tried[pod.key]["node"]:
                    pod.place(tried[pod.key], world.now_us)
    made = Attempt(tried, unit.is_met())
    for key in made.placed:
        world.pods[key].unplace()
    return made


def walks_for_need(unit):
    return [
        lambda pod: unit.gang_of(pod).lacks_task(task_of(pod)),
        lambda pod: is_in_needed_partition(unit.gang_of(pod), pod),
        lambda pod: unit.gang_of(pod).lacks_members(),
    ]


def is_in_needed_partition(gang, pod):
    partition = gang.partition_of(pod)
    return partition is not None and not gang.is_ready(partition) and gang.lacks_partitions(partition.policy)


def walk_for_extras(unit, priority):
    return lambda pod: unit.is_met() and unit.world.priority(pod) >= priority


def member_order(world, members):
    return sorted(members, key=lambda pod: (-world.priority(pod), rank(pod)))


def second_order(world, members):
    return sorted(sorted(members, key=rank, reverse=True), key=lambda pod: -world.priority(pod))


def rank(pod):
    extended = sum(amount for resource, amount in pod.request.items() if "/" in resource)
    indexes = [int(text) for key in INDEX_KEYS if re.fullmatch("[0-9]+", text := annotation(pod.json, key) or "")]
    size = -extended, -pod.request["cpu"], -pod.request["memory"]
    return size, not indexes, indexes[:1], age_order(pod.json), pod.key.split("/")


def needed(unit):
    """The members that the need calls for, were each to find a node."""
    members = member_order(unit.world, unit.startable(unit.pending()))
    made = attempt(unit, members, walks_for_need(unit), lambda world, pod: {"node": "somewhere"})
    return [pod for pod in members if pod.key in made.placed] or members[:1]


def fullest(world, pod, names):
    def free(name):
        node = world.nodes[name]
        left = Counter(allocatable(node))
        for other in world.pods_on(node):
            left.subtract(other.request)
        return (
            sum(left[each] for each, asked in pod.request.items() if asked and "/" in each),
            left["cpu"],
            left["memory"],
            name,
        )

    return min(names, key=free)


def differ_in_requests(members):
    return any(+pod.request != +members[0].request for pod in members)
