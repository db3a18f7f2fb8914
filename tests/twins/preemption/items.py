"""Surplus members, lone pods and whole gangs."""

from typing import NamedTuple

from tests.twins.gang.definition import define, gang_of, state_of, task_of
from tests.twins.objects import dig

SURPLUS, LONE, DAEMON, WHOLE = range(4)


class Item(NamedTuple):
    kind: int
    pods: list  # the most important first
    surplus: list


def lone(pod):
    is_daemon = any(owner["kind"] == "DaemonSet" for owner in dig(pod.json, "metadata", "ownerReferences", default=[]))
    return Item(DAEMON if is_daemon else LONE, [pod], [])


def items_of(world, scope, may_take, rank, real):
    """`rank` sorts the most important first. `real` is the world with nobody supposed gone."""
    items, candidates = [], sorted(filter(may_take, scope), key=rank, reverse=True)
    for name in {gang_of(world, pod) for pod in candidates}:
        own = [pod for pod in candidates if gang_of(world, pod) == name]
        members = [pod for pod in real.pods.values() if name and gang_of(real, pod) == name and state_of(real, pod)]
        definition = define(real, name, members) if name else None
        if definition and definition.minimum:
            staying = [world.pods[pod.key] for pod in members if pod.node and not pod.eviction]
            items += items_of_gang(definition, staying, own, may_take, rank)
        else:
            items += map(lone, own)
    return items


def items_of_gang(definition, staying, own, may_take, rank):
    surplus = []
    for pod in own:
        rest = [other for other in staying if other is not pod and other not in surplus]
        of_task = sum(task_of(other) == task_of(pod) for other in rest)
        if pod not in staying:
            yield Item(SURPLUS, [pod], [])
        elif definition.goes_whole:
            continue
        elif len(rest) >= definition.minimum and of_task >= definition.task_minimums.get(task_of(pod), 0):
            surplus.append(pod)
            yield Item(SURPLUS, [pod], [])
    whole = [pod for pod in staying if pod not in surplus]
    if any(pod in whole for pod in own) and all(map(may_take, whole)):
        yield Item(WHOLE, sorted(whole, key=rank), surplus)


def harm(items):
    kinds = [item.kind for item in items]
    return kinds.count(WHOLE), kinds.count(DAEMON), any(kinds)


def pods_of(items):
    return list({pod.key: pod for item in items for pod in (*item.pods, *item.surplus)}.values())
