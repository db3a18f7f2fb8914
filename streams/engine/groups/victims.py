"""The units in which victims are taken: a gang gives its surplus members, or goes whole."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import gang_named
from streams.engine.groups.protocols import PlacedGang
from streams.engine.state.entities import PodState


class Loss(IntEnum):
    """Among items of one priority, the lowest goes first."""

    SURPLUS = 0
    LONE = 1
    DAEMON = 2  # a DaemonSet's pod can run nowhere else
    WHOLE_GANG = 3


class Item(NamedTuple):
    """Pods that are taken away, and put back, together."""

    loss: Loss
    pod: PodState  # one of them that was among the candidates
    top: PodState  # the one that it ranks as
    pods: Sequence[PodState]
    surplus: Sequence[PodState] = ()  # the other members of a whole gang, which are victims if it is


def lone_item(pod: PodState) -> Item:
    return Item(Loss.DAEMON if pod.object.shape.daemon_set else Loss.LONE, pod, pod, (pod,))


def list_items(
    cluster: Cluster,
    candidates: Iterable[PodState],
    may_take: Callable[[PodState], bool],
    rank: Callable[[PodState], Any],
) -> list[Item]:
    """`rank` sorts the most important pod first. The items come in no particular order."""
    items: list[Item] = []
    by_gang: dict[str, list[PodState]] = {}
    for pod in filter(may_take, candidates):
        if pod.object.membership:
            by_gang.setdefault(pod.object.membership.gang, []).append(pod)
        else:
            items.append(lone_item(pod))
    for name, pods in by_gang.items():
        gang = gang_named(cluster, name)
        if gang and gang.minimum:
            items += _items_of_gang(gang, sorted(pods, key=rank, reverse=True), may_take, rank)
        else:
            items += map(lone_item, pods)
    return items


def _items_of_gang(
    gang: PlacedGang, pods: list[PodState], may_take: Callable[[PodState], bool], rank: Callable[[PodState], Any]
) -> list[Item]:
    """`pods` come least important first."""
    staying = dict.fromkeys(member for member in gang.members if member.node and not member.is_leaving)
    by_task = Counter(map(_task_of, staying)) if gang.task_minimums else Counter()
    items, surplus, needed = [], [], []
    for pod in pods:
        task = _task_of(pod)
        if pod.object.terminating or pod.is_leaving:
            items.append(Item(Loss.SURPLUS, pod, pod, (pod,)))
        elif pod not in staying:  # its profile has no gangs
            items.append(lone_item(pod))
        elif len(staying) > gang.minimum and (
            task not in gang.task_minimums or by_task[task] > gang.task_minimums[task]
        ):
            del staying[pod]
            by_task[task] -= 1
            surplus.append(pod)
            items.append(Item(Loss.SURPLUS, pod, pod, (pod,)))
        else:
            needed.append(pod)
    if needed and all(map(may_take, staying)):
        items.append(Item(Loss.WHOLE_GANG, needed[0], min(staying, key=rank), sorted(staying, key=rank), surplus))
    return items


def _task_of(member: PodState) -> str:
    return member.object.membership.task if member.object.membership else ""


def harm(items: Iterable[Item]) -> tuple[int, int, int]:
    """Compares plans of one top priority: whole gangs, DaemonSets' pods, and whether any victim is not surplus."""
    losses = [item.loss for item in items]
    return losses.count(Loss.WHOLE_GANG), losses.count(Loss.DAEMON), int(any(losses))
