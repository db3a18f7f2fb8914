import math

from tests.twins.node_affinity import PREFERRED, REQUIRED
from tests.twins.objects import dig, labels_of
from tests.twins.rejection import Rejection
from tests.twins.selectors import selector_of, selects

NAME = "InterPodAffinity"
AFFINITY, ANTI_AFFINITY = "podAffinity", "podAntiAffinity"


def reject(world, pod, node, args):
    others = pods_with_nodes(world)
    if not affinity_holds(world, pod, node, others):
        return Rejection(["node(s) didn't match pod affinity rules"], resolvable=False)
    if any(repels(world, pod, other, node, there) for other, there in others):
        return Rejection(["node(s) didn't match pod anti-affinity rules"], resolvable=True)
    if any(repels(world, other, pod, node, there) for other, there in others):
        return Rejection(["node(s) didn't satisfy existing pods anti-affinity rules"], resolvable=True)
    return None


def affinity_holds(world, pod, node, others):
    required = terms(pod, AFFINITY, REQUIRED)
    if not all(term["topologyKey"] in labels_of(node) for term in required):
        return False
    homes = [there for other, there in others if all(matches(world, term, pod, other) for term in required)]
    if all(any(is_near(term, node, there) for there in homes) for term in required):
        return True
    is_first = not any(term["topologyKey"] in labels_of(there) for term in required for there in homes)
    return is_first and all(matches(world, term, pod, pod) for term in required)


def repels(world, owner, other, node, there):
    return any(
        is_near(term, node, there) and matches(world, term, owner, other)
        for term in terms(owner, ANTI_AFFINITY, REQUIRED)
    )


def score(world, pod, nodes, args):
    if args.get("ignorePreferredTermsOfExistingPods") and not preferences(pod):
        return None
    pulls = list(pulls_on(world, pod, args.get("hardPodAffinityWeight", 1)))
    if not pulls:
        return None
    raws = [sum(weight for weight, term, there in pulls if is_near(term, node, there)) for node in nodes]
    low, high = min(raws), max(raws)
    return [math.trunc(100 * ((raw - low) / (high - low))) if high > low else 0 for raw in raws]


def pulls_on(world, pod, hard_weight):
    """Each weight that is added, with its term and the node of the other pod."""
    for other, there in pods_with_nodes(world):
        hard = [(hard_weight, term) for term in terms(other, AFFINITY, REQUIRED) if hard_weight]
        for owner, target, weighted in ((pod, other, preferences(pod)), (other, pod, preferences(other) + hard)):
            for weight, term in weighted:
                if term["topologyKey"] in labels_of(there) and matches(world, term, owner, target):
                    yield weight, term, there


def preferences(pod):
    return [
        (sign * entry["weight"], entry["podAffinityTerm"])
        for side, sign in ((AFFINITY, 1), (ANTI_AFFINITY, -1))
        for entry in terms(pod, side, PREFERRED)
    ]


def terms(pod, side, strength):
    return dig(pod.json, "spec", "affinity", side, strength, default=[])


def pods_with_nodes(world):
    return [(pod, world.nodes[pod.node]) for pod in world.pods.values() if pod.node in world.nodes]


def is_near(term, node, other_node):
    value = labels_of(node).get(term["topologyKey"])
    return value is not None and value == labels_of(other_node).get(term["topologyKey"])


def matches(world, term, owner, other):
    listed, selector = term.get("namespaces") or [], term.get("namespaceSelector")
    if not listed and selector is None:
        listed = [owner.namespace]
    namespace = world.objects["Namespace"].get(other.namespace, {})
    labels = labels_of(namespace) | {"kubernetes.io/metadata.name": other.namespace}
    is_in_reach = other.namespace in listed or selects(selector, labels)
    return is_in_reach and selects(selector_of(term, owner.json), labels_of(other.json))
