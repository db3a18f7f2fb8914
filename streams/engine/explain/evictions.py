"""Evictions, for `why`: what a victim was told, and why a waiting pod has none."""

from collections.abc import Iterator
from typing import Any

from streams.engine.groups.lookup import group_of, waited_us
from streams.engine.placement.checks import Bounds
from streams.engine.placement.outcomes import Failure, Plan
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import PATIENCE_FOR_ENDING_US, Preemption
from streams.engine.preemption.preemptor import Obstacle, Preemptor
from streams.engine.state.entities import PodState
from streams.model.base.times import format_time

Json = dict[str, Any]


def as_victim(pod: PodState) -> Json:
    """Of a pod on a node."""
    departure, progress = pod.departure, pod.progress
    if departure and departure.reason and pod.node:
        sent = {"id": departure.eviction, "time": format_time(departure.since_us), "node": pod.node.name}
        return {"eviction": sent | {"reason": departure.reason, "message": departure.message, "for": departure.for_pod}}
    if progress and progress.spared_until_us is not None:
        return {"spared": {"until": format_time(progress.spared_until_us), "message": progress.spared_for or None}}
    return {}


def why_no_victims(placer: Placer, pod: PodState, bounds: Bounds) -> list[Json]:
    """For an Unschedulable pod. `plugin` is None for what binds every search."""
    return [
        {"plugin": plugin, "message": each.message}
        | ({"pods": each.pods, "example": each.example} if each.pods else {})
        for plugin, each in _obstacles(placer, pod, bounds)
    ]


def _obstacles(placer: Placer, pod: PodState, bounds: Bounds) -> Iterator[tuple[str | None, Obstacle]]:
    cluster, preemption, group = placer.cluster, Preemption(placer), group_of(placer.cluster, pod)
    if not pod.may_preempt:
        yield None, Obstacle("its preemptionPolicy is Never")
        return
    for_group = group.preempts_by_priority(pod) if group and not group.need().is_met() else None
    outcome = placer.find(pod, bounds)
    if not isinstance(outcome, Failure):
        if for_group is None:
            return
        outcome = Failure(
            "Unschedulable", "", resolvable_nodes=cluster.nodes.present, bounds=bounds
        )  # as a later member
    fellows = frozenset(group.placed if group else ())
    if for_group is None:
        for plugin in preemption.plugins_for(pod):
            if plan := plugin.find_victims(preemption.search(pod, outcome, fellows, for_group=None)):
                yield plugin.name, _not_yet(placer, pod, plan)
                return
    search = preemption.search(pod, outcome, fellows, for_group=for_group)
    for plugin in cluster.plugins.overriding(Preemptor.obstacles):
        yield from ((plugin.name, obstacle) for obstacle in plugin.obstacles(search, for_group))


def _not_yet(placer: Placer, pod: PodState, plan: Plan) -> Obstacle:
    cluster = placer.cluster
    is_patient = cluster.terminating and waited_us(cluster, pod) < PATIENCE_FOR_ENDING_US
    delay = "it waits up to a minute for pods that are about to end" if is_patient else "none has been evicted yet"
    return Obstacle(f"victims would make room on {plan.node.name}, but {delay}")
