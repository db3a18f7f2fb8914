"""Asks a cluster's plugins about its groups."""

from collections.abc import Callable
from typing import TypeVar

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.anywhere import ANYWHERE
from streams.engine.groups.protocols import Group, Grouper, Layout, PlacedGang
from streams.engine.state.entities import PodState
from streams.engine.state.policy import Profile

Answer = TypeVar("Answer")


def group_of(cluster: Cluster, pod: PodState) -> Group | None:
    if pod.object.membership:
        for plugin in cluster.plugins.overriding(Grouper.group_of):
            if group := plugin.group_of(pod):
                return group
    return None


def once_for_each_group(cluster: Cluster, ask: Callable[[PodState], Answer]) -> Callable[[PodState], Answer]:
    """For a question about a pod's group, with no turn in between. Each member with its own claim is a cohort."""
    answers: dict[tuple[Group, Profile | None], Answer] = {}

    def ask_once(pod: PodState) -> Answer:
        if (group := group_of(cluster, pod)) is None:
            return ask(pod)
        if (key := (group, pod.profile)) not in answers:
            answers[key] = ask(pod)
        return answers[key]

    return ask_once


def all_groups(cluster: Cluster) -> list[Group]:
    return [group for plugin in cluster.plugins.overriding(Grouper.groups) for group in plugin.groups()]


def gang_named(cluster: Cluster, name: str) -> PlacedGang | None:
    gangs = (plugin.gang_named(name) for plugin in cluster.plugins.overriding(Grouper.gang_named))
    return next(filter(None, gangs), None)


def layout_of(cluster: Cluster, group: Group, first: PodState) -> Layout:
    layouts = (plugin.layout_of(group, first) for plugin in cluster.plugins.overriding(Grouper.layout_of))
    return next(filter(None, layouts), ANYWHERE)


def grouper_names(cluster: Cluster) -> frozenset[str]:
    """A reason from one of these speaks of one member or one domain, not of all that could help."""
    return frozenset(plugin.name for plugin in cluster.plugins if isinstance(plugin, Grouper))


def waited_us(cluster: Cluster, pod: PodState) -> int:
    """A member has waited as long as any of its group."""
    group = group_of(cluster, pod)
    return cluster.now_us - group.waiting_since_us if group else cluster.waits.waited_us(pod)
