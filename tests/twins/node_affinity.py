from tests.twins.objects import dig, labels_of
from tests.twins.rejection import Rejection
from tests.twins.selectors import node_selector_holds, term_holds

NAME = "NodeAffinity"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def reject(world, pod, node, args):
    enforced = dig(args, "addedAffinity", REQUIRED)
    if enforced is not None and not node_selector_holds(enforced, node):
        return Rejection(["node(s) didn't match scheduler-enforced node affinity"], resolvable=False)
    if not pod_selects(pod.json, node):
        return Rejection(["node(s) didn't match Pod's node affinity/selector"], resolvable=False)
    return None


def pod_selects(pod, node):
    required = dig(pod, "spec", "affinity", "nodeAffinity", REQUIRED)
    pairs = dig(pod, "spec", "nodeSelector", default={})
    return pairs.items() <= labels_of(node).items() and (required is None or node_selector_holds(required, node))


def score(world, pod, nodes, args):
    own = dig(pod.json, "spec", "affinity", "nodeAffinity", PREFERRED, default=[])
    terms = own + dig(args, "addedAffinity", PREFERRED, default=[])
    if not terms:
        return None
    sums = [sum(term["weight"] for term in terms if term_holds(term["preference"], node)) for node in nodes]
    return [100 * value // max(sums) if max(sums) else 0 for value in sums]
