import math

from tests.twins.node_affinity import pod_selects
from tests.twins.objects import dig, labels_of
from tests.twins.rejection import Rejection
from tests.twins.selectors import is_empty, selector_of, selects, untolerated_taints

NAME = "PodTopologySpread"
HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
MESSAGE = "node(s) didn't match pod topology spread constraints"
SPREAD_OWNERS = [("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("v1", "ReplicationController")]
SYSTEM_DEFAULTS = [
    {"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "ScheduleAnyway", "keyIsOptional": True}
    for key, skew in ((HOSTNAME, 3), (ZONE, 5))
]


def reject(world, pod, node, args):
    constraints = constraints_of(world, pod, args, "DoNotSchedule")
    for constraint in constraints:
        value = labels_of(node).get(constraint["topologyKey"])
        if value is None:
            return Rejection([f"{MESSAGE} (missing required label)"], resolvable=False)
        counts = domain_counts(world, pod, constraint, constraints)
        least = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        if counts.get(value, 0) + matches(constraint, pod, pod) - least > constraint["maxSkew"]:
            return Rejection([MESSAGE], resolvable=True)
    return None


def score(world, pod, nodes, args):
    constraints = constraints_of(world, pod, args, "ScheduleAnyway")
    if not constraints:
        return None
    scored = [node for node in nodes if has_keys(node, constraints)]
    raws = [raw_score(world, pod, node, scored, constraints) if node in scored else None for node in nodes]
    low, high = (extreme((raw for raw in raws if raw is not None), default=0) for extreme in (min, max))
    return [0 if raw is None else 100 * (high + low - raw) // high if high else 100 for raw in raws]


def raw_score(world, pod, node, scored, constraints):
    total = 0.0
    for constraint in constraints:
        key = constraint["topologyKey"]
        if key not in labels_of(node):
            continue
        if key == HOSTNAME:
            size, count = len(scored), count_on(world, pod, node, constraint)
        else:
            size = len({labels_of(each).get(key, "") for each in scored})
            count = domain_counts(world, pod, constraint, constraints).get(labels_of(node)[key], 0)
        total += count * math.log(size + 2) + (constraint["maxSkew"] - 1)
    return math.floor(total + 0.5)


def constraints_of(world, pod, args, action):
    constraints = dig(pod.json, "spec", "topologySpreadConstraints")
    defaults = args.get("defaultConstraints", []) if args.get("defaultingType") == "List" else SYSTEM_DEFAULTS
    if not constraints and controller_of(pod):
        constraints = [constraint | {"byController": True} for constraint in defaults]
    elif not constraints and (labels := labels_selected_by_services(world, pod)):
        constraints = [constraint | {"labelSelector": {"matchLabels": labels}} for constraint in defaults]
    return [constraint for constraint in constraints or [] if constraint["whenUnsatisfiable"] == action]


def labels_selected_by_services(world, pod):
    labels = {}
    for service in world.objects["Service"].values():
        selector = dig(service, "spec", "selector", default={})
        if service["metadata"]["namespace"] == pod.namespace and selector.items() <= labels_of(pod.json).items():
            labels |= selector
    return labels


def controller_of(pod):
    for owner in dig(pod.json, "metadata", "ownerReferences", default=[]):
        if owner.get("controller") and (owner["apiVersion"], owner["kind"]) in SPREAD_OWNERS:
            return owner["kind"], owner["name"]
    return None


def matches(constraint, pod, other):
    if constraint.get("byController"):
        return controller_of(other) == controller_of(pod)
    return selects(selector_of(constraint, pod.json), labels_of(other.json))


def has_keys(node, constraints):
    return all(each.get("keyIsOptional") or each["topologyKey"] in labels_of(node) for each in constraints)


def domain_counts(world, pod, constraint, constraints):
    counts = {}
    for node in world.nodes.values():
        if has_keys(node, constraints) and is_eligible(pod, node, constraint):
            value = labels_of(node).get(constraint["topologyKey"], "")
            counts[value] = counts.get(value, 0) + count_on(world, pod, node, constraint)
    return counts


def is_eligible(pod, node, constraint):
    if constraint.get("nodeAffinityPolicy") != "Ignore" and not pod_selects(pod.json, node):
        return False
    honors_taints = constraint.get("nodeTaintsPolicy") == "Honor"
    return not (honors_taints and untolerated_taints(pod.json, node, "NoSchedule", "NoExecute"))


def count_on(world, pod, node, constraint):
    if not constraint.get("byController") and is_empty(selector_of(constraint, pod.json)):
        return 0
    return sum(
        other.namespace == pod.namespace and not other.terminating and matches(constraint, pod, other)
        for other in world.pods_on(node)
    )
