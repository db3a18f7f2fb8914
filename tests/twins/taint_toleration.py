from tests.twins.rejection import Rejection
from tests.twins.selectors import untolerated_taints

NAME = "TaintToleration"


def reject(world, pod, node, args):
    if untolerated_taints(pod.json, node, "NoSchedule", "NoExecute"):
        return Rejection(["node(s) had untolerated taint(s)"], resolvable=False)
    return None


def score(world, pod, nodes, args):
    counts = [len(untolerated_taints(pod.json, node, "PreferNoSchedule")) for node in nodes]
    return [100 - 100 * count // max(counts) if max(counts) else 100 for count in counts]
