from tests.twins.objects import dig
from tests.twins.rejection import Rejection
from tests.twins.selectors import tolerates

NAME = "NodeUnschedulable"
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def reject(world, pod, node, args):
    if dig(node, "spec", "unschedulable") and not tolerates(pod.json, CORDON):
        return Rejection(["node(s) were unschedulable"], resolvable=False)
    return None
