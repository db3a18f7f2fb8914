"""One pod's turn: its quota, every filter on every node, then every score."""

import re
from collections import Counter

from tests.twins import (
    balanced_allocation,
    device_share,
    dynamic_resources,
    image_locality,
    load_aware,
    node_affinity,
    node_declared_features,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_affinity,
    quota,
    reach,
    taint_toleration,
    topology_spread,
    unsupported,
    volume_binding,
)
from tests.twins.objects import name_of
from tests.twins.profile import args_of, is_on, profile_for, weight_of
from tests.twins.rejection import Prose, refused
from tests.twins.units import duration_us

# In the order of the filters.
TWINS = [
    node_unschedulable,
    taint_toleration,
    node_affinity,
    node_declared_features,
    node_ports,
    node_resources_fit,
    balanced_allocation,
    image_locality,
    node_volume_limits,
    volume_binding,
    topology_spread,
    pod_affinity,
    dynamic_resources,
    device_share,
    load_aware,
]


def decide(world, pod, *, within=None, pick=None):
    """The fields of the Decision that the pod should get now, with `reasons` sorted by plugin and message.

    A unit may keep it `within` some nodes, and `pick` among the feasible ones in place of the scores.
    """
    if pod.backoff_until_us > world.now_us:
        reason = {"plugin": "DefaultBinder", "message": Prose(naming=[pod.refusal_message])}
        return refused([reason], "BindRefused", resolvable=False)
    if early := early_refusal(world, pod):
        return early
    names = sorted(world.nodes if within is None else within)
    if pod.hold and pod.hold.node in names and may_take_held_node(world, pod):
        return scheduled(world, pod, pod.hold.node)
    rejections = {name: dict(rejections_of(world, pod, world.nodes[name])) for name in names}
    nodes = {name: {"rejectedBy": list(found)} for name, found in rejections.items() if found}
    if feasible := [name for name, found in rejections.items() if not found]:
        nodes |= scores_of(world, pod, feasible)
        return scheduled(world, pod, winner(world, {name: nodes[name]["total"] for name in feasible}, pick), nodes)
    if busy := last_resorts(world, pod, names):
        args = args_of(profile_for(world.config, pod.json), load_aware.NAME)
        scores = load_aware.score(world, pod, [world.nodes[name] for name in busy], args)
        return scheduled(world, pod, winner(world, dict(zip(busy, scores, strict=True)), pick), nodes)
    return refusal([next(iter(found.items())) for found in rejections.values()]) | {"node": None, "nodes": nodes}


def may_take_held_node(world, pod):
    """An exclusive hold whose victims are gone comes before the other holds of its node."""
    is_first = pod.hold.is_exclusive and not world.victims_left(pod.hold)
    others = world.holders_against(pod, pod.hold.node) if is_first else []
    lifted = {other: other.hold for other in others if other.hold and not other.hold.is_exclusive}
    for other in lifted:
        other.hold = None
    try:
        return passes(world, pod, pod.hold.node)
    finally:
        for other, hold in lifted.items():
            other.hold = hold


def scheduled(world, pod, node, nodes=None):
    optional = {"nodes": nodes, "volumes": volume_binding.entries(world, pod, world.nodes[node])}
    for twin in (dynamic_resources, device_share):
        optional |= twin.fields(world, pod, world.nodes[node])
    outcome = {"status": "Scheduled", "node": node, "reasons": [], "waitReason": None}
    return outcome | {field: value for field, value in optional.items() if value}


def winner(world, totals, pick):
    names = [name for name in totals if world.last_until_us.get(name, 0) <= world.now_us] or list(totals)
    return pick(names) if pick else min(names, key=lambda name: (-totals[name], name))


def last_resorts(world, pod, names):
    """The nodes that only a threshold rejects, for a pod that has waited long enough to ignore them."""
    profile = profile_for(world.config, pod.json)
    after = args_of(profile, load_aware.NAME).get("ignoreThresholdsAfter", "-1s")
    if after.startswith("-") or world.waited_us(pod) < duration_us(after):
        return []
    return [name for name in names if passes(world, pod, name, heeds_thresholds=False)]


def early_refusal(world, pod):
    faults = [(it.NAME, message) for it in (dynamic_resources, device_share) if (message := it.fault(world, pod))]
    faults += unsupported.faults(pod)
    if is_on(profile_for(world.config, pod.json), volume_binding.NAME, "filter"):
        faults[:0] = [(volume_binding.NAME, message)] if (message := volume_binding.fault(world, pod)) else []
    for plugin, message in faults:
        is_unsupported = plugin not in (volume_binding.NAME, dynamic_resources.NAME) or re.search(
            "does not (read|write)", str(message)
        )
        reason = {"plugin": plugin, "nodes": len(world.nodes), "message": message}
        return refused([reason], "Unsupported" if is_unsupported else "Unschedulable", resolvable=False)
    return quota.refusal(world, pod)


def passes(world, pod, name, *, heeds_thresholds=True):
    node, holders = world.nodes[name], world.holders_against(pod, name)
    heeds_thresholds = heeds_thresholds and not (pod.hold and pod.hold.node == name)

    def is_rejected():
        return any(heeds_thresholds or not is_by_threshold(found) for _, found in plain_rejections(world, pod, node))

    if is_rejected():
        return False
    with world.moved(holders, name):
        return not (holders and is_rejected())


def is_by_threshold(rejection):
    return rejection.messages[0].endswith("usage exceed threshold")


def is_only_too_busy(world, pod, name):
    """Whether a threshold rejects a node that has room for the pod's requests."""
    found = dict(plain_rejections(world, pod, world.nodes[name]))
    is_busy = any(map(is_by_threshold, found.values())) and not (pod.hold and pod.hold.node == name)
    return is_busy and node_resources_fit.NAME not in found


def is_closed(world, pod, name):
    """To every search. It may take leaving pods as gone, but the pod must not keep their volumes attached."""
    counts_volumes = is_on(profile_for(world.config, pod.json), node_volume_limits.NAME, "filter")
    keeps_slot = counts_volumes and node_volume_limits.keeps_awaited_slot(world, pod, world.nodes[name])
    return keeps_slot or is_only_too_busy(world, pod, name)


def is_resolvable(world, pod, name):
    return all(rejection.resolvable for _, rejection in rejections_of(world, pod, world.nodes[name])[:1])


def rejections_of(world, pod, node):
    """Holders take up resources at once; other filters see them only on a node that passes so far."""
    found, holders = dict(plain_rejections(world, pod, node)), world.holders_against(pod, name_of(node))
    if holders:
        with world.moved(holders, name_of(node)):
            beside = dict(plain_rejections(world, pod, node))
        if node_resources_fit.NAME in beside:
            found.setdefault(node_resources_fit.NAME, beside[node_resources_fit.NAME])
        found = found or dict(list(beside.items())[:1])
    return [(twin.NAME, found[twin.NAME]) for twin in TWINS if twin.NAME in found]


def plain_rejections(world, pod, node):
    profile = profile_for(world.config, pod.json)
    for twin in TWINS:
        is_asked = hasattr(twin, "reject") and is_on(profile, twin.NAME, "filter")
        if is_asked and (
            rejection := twin.reject(world, pod, node, args_of(profile, twin.NAME))
            or reach.reject(world, pod, node, twin.NAME)
        ):
            yield twin.NAME, rejection


def scores_of(world, pod, feasible):
    profile = profile_for(world.config, pod.json)
    nodes = {name: {"scores": {}, "total": 0} for name in feasible}
    for twin in TWINS:
        if not hasattr(twin, "score") or not is_on(profile, twin.NAME, "score"):
            continue
        scores = twin.score(world, pod, [world.nodes[name] for name in feasible], args_of(profile, twin.NAME))
        for name, score in zip(feasible, scores, strict=True) if scores else ():
            nodes[name]["scores"][twin.NAME] = score
            nodes[name]["total"] += score * weight_of(profile, twin.NAME)
    return nodes


def refusal(first_rejections):
    counts = Counter((plugin, message) for plugin, rejection in first_rejections for message in rejection.messages)
    texts = sorted(f"{count} {message}" for (_, message), count in counts.items())
    summary = f"0/{len(first_rejections)} nodes are available: {', '.join(texts)}."
    resolvable = any(rejection.resolvable for _, rejection in first_rejections)
    return {
        "status": "Unschedulable" if resolvable else "UnschedulableAndUnresolvable",
        "waitReason": "Unschedulable",
        "message": summary if first_rejections else "no nodes available to schedule pods",
        "reasons": [{"plugin": plugin, "nodes": n, "message": text} for (plugin, text), n in sorted(counts.items())],
    }
