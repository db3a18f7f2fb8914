"""What a hold keeps beyond room on its node: its pod's anti-affinity and spread, and its victims' volumes."""

from tests.twins import node_volume_limits, pod_affinity, topology_spread
from tests.twins.objects import dig, labels_of
from tests.twins.profile import args_of, profile_for
from tests.twins.rejection import Rejection


def reject(world, pod, node, plugin):
    if plugin == pod_affinity.NAME:
        holders = [(other, world.nodes[held]) for other, held in world.holders_binding(pod)]
        if any(pod_affinity.repels(world, pod, other, node, there) for other, there in holders):
            return Rejection(["node(s) didn't match pod anti-affinity rules"], resolvable=True)
        if any(pod_affinity.repels(world, other, pod, node, there) for other, there in holders):
            return Rejection(["node(s) didn't satisfy existing pods anti-affinity rules"], resolvable=True)
    if plugin == topology_spread.NAME and any(
        breaks_spread(world, pod, node, other, world.nodes[held]) for other, held in list(world.holders_binding(pod))
    ):
        return Rejection([topology_spread.MESSAGE], resolvable=True)
    if plugin == node_volume_limits.NAME and node_volume_limits.keeps_awaited_slot(world, pod, node):
        return Rejection([node_volume_limits.MESSAGE], resolvable=True)
    return None


def breaks_spread(world, pod, node, holder, held):
    profile = profile_for(world.config, holder.json)
    if profile is None and not dig(holder.json, "spec", "topologySpreadConstraints"):
        return False
    constraints = topology_spread.constraints_of(
        world, holder, args_of(profile or {}, topology_spread.NAME), "DoNotSchedule"
    )
    leaving = [other for other in world.pods.values() if other.eviction and other.node]
    for constraint in constraints:
        key = constraint["topologyKey"]
        both_count = all(
            topology_spread.has_keys(each, constraints) and topology_spread.is_eligible(holder, each, constraint)
            for each in (node, held)
        )
        if not both_count or labels_of(node)[key] != labels_of(held)[key]:
            continue
        with world.moved(leaving, None):
            before = topology_spread.domain_counts(world, holder, constraint, constraints)
            with world.moved([pod], node["metadata"]["name"]):
                counts = topology_spread.domain_counts(world, holder, constraint, constraints)
                with world.moved([holder], held["metadata"]["name"]):
                    with_holder = topology_spread.domain_counts(world, holder, constraint, constraints)
        least = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        if counts != before and with_holder[labels_of(held)[key]] - least > constraint["maxSkew"]:
            return True
    return False
