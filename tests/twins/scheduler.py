"""One pod's turn: its quota, every filter on every node, then every score."""

from collections import Counter

from tests.twins import (
    balanced_allocation,
    image_locality,
    load_aware,
    node_affinity,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    pod_affinity,
    quota,
    taint_toleration,
    topology_spread,
    unsupported,
    volume_binding,
)
from tests.twins.objects import name_of
from tests.twins.profile import args_of, is_on, profile_for, weight_of
from tests.twins.rejection import Prose, refused

# In the order of the filters.
TWINS = [
    node_unschedulable,
    taint_toleration,
    node_affinity,
    node_ports,
    node_resources_fit,
    balanced_allocation,
    image_locality,
    volume_binding,
    topology_spread,
    pod_affinity,
    load_aware,
]


def decide(world, pod):
    """The fields of the Decision that the pod should get now, with `reasons` sorted by plugin and message."""
    if pod.backoff_until_us > world.now_us:
        return refused([{"plugin": "DefaultBinder", "message": Prose(naming=[pod.refusal_message])}], resolvable=False)
    if early := early_refusal(world, pod):
        return early
    rejections = {name: dict(rejections_of(world, pod, node)) for name, node in sorted(world.nodes.items())}
    nodes = {name: {"rejectedBy": list(found)} for name, found in rejections.items() if found}
    feasible = [name for name, found in rejections.items() if not found]
    if not feasible:
        return refusal([next(iter(found.items())) for found in rejections.values()]) | {"node": None, "nodes": nodes}
    if pod.hold and pod.hold.node in feasible:
        return {"status": "Scheduled", "node": pod.hold.node, "reasons": []}
    nodes |= scores_of(world, pod, feasible)
    winner = min(feasible, key=lambda name: (-nodes[name]["total"], name))
    return {"status": "Scheduled", "node": winner, "reasons": [], "nodes": nodes}


def early_refusal(world, pod):
    faults = list(unsupported.faults(pod))
    if is_on(profile_for(world.config, pod.json), volume_binding.NAME, "filter"):
        faults[:0] = [(volume_binding.NAME, message)] if (message := volume_binding.fault(world, pod)) else []
    for plugin, message in faults:
        return refused([{"plugin": plugin, "nodes": len(world.nodes), "message": message}], resolvable=False)
    return quota.refusal(world, pod)


def feasible_nodes(world, pod):
    if early_refusal(world, pod):
        return []
    return [name for name, node in world.nodes.items() if not any(rejections_of(world, pod, node))]


def passes(world, pod, name):
    node, holders = world.nodes[name], world.holders_against(pod, name)
    if any(plain_rejections(world, pod, node)):
        return False
    with world.moved(holders, name):
        return not (holders and any(plain_rejections(world, pod, node)))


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
        if is_asked and (rejection := twin.reject(world, pod, node, args_of(profile, twin.NAME))):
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
        "message": summary if first_rejections else "no nodes available to schedule pods",
        "reasons": [{"plugin": plugin, "nodes": n, "message": text} for (plugin, text), n in sorted(counts.items())],
    }
