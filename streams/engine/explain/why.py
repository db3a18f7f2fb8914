"""What can be said of one pod as things stand, as JSON. Asking changes nothing but caches."""

from collections import Counter
from typing import Any

import numpy as np

from streams.engine.base.columns import ALL
from streams.engine.cluster.queue import turn_order
from streams.engine.explain.evictions import as_victim, why_no_victims
from streams.engine.groups.lookup import group_of, layout_of, waited_us
from streams.engine.groups.protocols import WHOLE_CLUSTER
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.assessment import Assessment
from streams.engine.placement.checks import UNBOUNDED, Bounds, Refusal, SelectorFilter
from streams.engine.placement.lender import lender_of
from streams.engine.placement.placer import Placer
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState
from streams.model.base.times import format_time

Json = dict[str, Any]

_NEAREST_MISSES = 5
_MOST_VICTIMS_NAMED = 20


def describe_pod(placer: Placer, pod: PodState) -> Json:
    cluster = placer.cluster
    answer: Json = {
        "cluster": cluster.name,
        "time": format_time(cluster.now_us),
        "pod": {"namespace": pod.object.namespace, "name": pod.object.name, "uid": pod.object.uid},
        "schedulerName": pod.object.shape.scheduler_name,
        "priority": pod.priority,
        "state": _state(pod),
    }
    if controller := pod.object.identity.controller:
        answer["controller"] = {"kind": controller.kind, "name": controller.name}
    for plugin in cluster.plugins.overriding(Plugin.facts):
        answer |= plugin.facts(pod)
    if pod.node:
        answer |= {"node": pod.node.name, "since": format_time(pod.load_time_us), "leaving": pod.is_leaving}
        answer |= as_victim(pod)
    elif pod.object.node_name:
        answer["node"] = pod.object.node_name
    elif pod.pending:
        group = group_of(cluster, pod)
        with cluster.nominees.lifted(group.pending if group else [pod]):
            answer |= _wait(placer, pod) | _obstacles(placer, pod)
            if pod.last_decision and pod.last_decision.finds_idle_room:
                answer["lending"] = _lending(placer, pod)
    return answer


def _state(pod: PodState) -> str:
    spec = pod.object
    states = {
        "finished": spec.finished,
        "bound": spec.node_name,
        "placed": pod.decision_id,
        "waiting": pod.pending,
        "terminating": spec.terminating,
        "otherScheduler": pod.profile is None,
    }
    return next((state for state, applies in states.items() if applies), "gated")


def _wait(placer: Placer, pod: PodState) -> Json:
    pending, ranking = [other for other in placer.cluster.pods.values() if other.pending], placer.cluster.ranking()
    order = turn_order(pod, ranking)
    since_us = pod.waiting_since_us
    wait: Json = {
        "status": pod.last_decision.status if pod.last_decision else None,
        "waitReason": pod.last_decision.wait_reason if pod.last_decision else None,
        "since": None if since_us is None else format_time(since_us),
        "queue": {"place": sum(turn_order(other, ranking) <= order for other in pending), "length": len(pending)},
    }
    if pod.nomination:
        wait["hold"] = {
            "node": pod.nomination.node,
            "victims": [key for key, _ in pod.nomination.victims[:_MOST_VICTIMS_NAMED]],
        }
    if pod.backoff_until_us is not None:
        wait["backoffUntil"] = format_time(pod.backoff_until_us)
    if pod.progress and pod.progress.refusals:
        wait["refusedBinds"] = {"count": pod.progress.refusals, "message": pod.progress.refusal_message or None}
    if placer.cluster.clock.evictions_put_off:
        wait["evictionsPutOff"] = True
    if pod.spares_foreign_pods:
        wait["sparesOtherSchedulers"] = True
    return wait


def _lending(placer: Placer, pod: PodState) -> Json:
    """When idle room may be lent to a pod that only a soft limit refuses, and what else stands in the way."""
    cluster, lender = placer.cluster, lender_of(placer.cluster)
    if (after_us := lender.lends_after_us(pod)) is None:
        return {"from": None, "obstacles": []}
    feasible = placer.feasible(pod)
    with lender.lending(placer) as spare_filters:
        obstacles = [refusal.message] if (refusal := placer.admit(pod)) else []
        for check in spare_filters(pod):
            if count := np.count_nonzero(feasible & check.rejects(ALL)):
                obstacles.append(f"{count} {check.message}")
    return {"from": format_time(cluster.now_us - waited_us(cluster, pod) + after_us), "obstacles": obstacles}


def _obstacles(placer: Placer, pod: PodState) -> Json:
    bounds, refusals = _group_obstacles(placer, pod)
    if refusal := placer.admit(pod):
        refusals.append(refusal)
    could_preempt = pod.last_decision is not None and pod.last_decision.status == "Unschedulable"
    no_victims = why_no_victims(placer, pod, bounds) if could_preempt else []
    assessment = placer.assess(pod, bounds)
    return {
        "refusals": [{"plugin": refusal.plugin, "message": refusal.message} for refusal in refusals],
        "nodeCount": assessment.nodes.count,
        "feasibleNodes": int(np.count_nonzero(np.isfinite(assessment.totals))),
        "rejections": _rejections(assessment),
        "nearestMisses": _nearest_misses(assessment),
        "noVictims": no_victims,
    }


def _group_obstacles(placer: Placer, pod: PodState) -> tuple[Bounds, list[Refusal]]:
    group = group_of(placer.cluster, pod)
    if group is None:
        return UNBOUNDED, []
    refusals = list(filter(None, (group.incomplete, group.left_out.get(pod))))
    if not group.incomplete and (lacking := group.lacking_resources(pod)):
        refusals.append(lacking)
    layout = layout_of(placer.cluster, group, pod)
    domains = layout.candidates(None, WHOLE_CLUSTER)
    if isinstance(domains, Refusal):
        return UNBOUNDED, [*refusals, domains]
    if not refusals and not group.need().is_met():
        most = int(UpperBounds(placer).most(group.shapes, layout, domains).max())
        refusals += filter(None, (group.short_of_room(most), layout.confinement(pod)))
    return layout.within(domains.tolist()), refusals


def _rejections(assessment: Assessment) -> list[Json]:
    """Unlike a Decision's reasons, a node counts here for every plugin that rejects it."""
    counts: Counter[tuple[str, str]] = Counter()
    counted: dict[str, Any] = {}
    for check, rejected in assessment.rejections:
        fresh = rejected & ~counted.setdefault(check.plugin, np.zeros_like(rejected))
        counted[check.plugin] |= rejected
        for message, count in check.messages(fresh) if fresh.any() else ():
            counts[check.plugin, message] += count
    return [
        {"plugin": plugin, "nodes": count, "message": message} for (plugin, message), count in counts.items() if count
    ]


def _nearest_misses(assessment: Assessment) -> list[Json]:
    """The rejected nodes with the fewest lasting obstacles, then the fewest of any kind, then the least to make up."""
    nodes = assessment.nodes
    lasting, obstacles, gaps = np.zeros((3, nodes.capacity))
    selected = nodes.present.copy()
    for check, rejected in assessment.rejections:
        if isinstance(check, SelectorFilter):
            selected &= ~rejected
        obstacles += rejected
        lasting += rejected & np.logical_not(check.resolvable_among(rejected))
        gaps += np.where(rejected, check.gaps(), 0.0)
    slots = np.flatnonzero(obstacles * selected)
    nearest = slots[np.lexsort([-nodes.tie_break[slots], gaps[slots], obstacles[slots], lasting[slots]])]
    return [_miss(assessment, slot) for slot in nearest[:_NEAREST_MISSES].tolist()]


def _miss(assessment: Assessment, slot: int) -> Json:
    node = assessment.nodes.at(slot)
    rejecting = [check for check, rejected in assessment.rejections if rejected[slot]]
    # A node that lacks room anyway need not be said to lack it beside its nominees too.
    repeats = [check for check in rejecting if check.requests][1:]
    found = dict.fromkeys((check.plugin, check.describe(node)) for check in rejecting if check not in repeats)
    return {"node": node.name, "obstacles": [{"plugin": plugin, "message": text} for plugin, text in found]}
