from tests.twins.objects import containers, dig, init_containers
from tests.twins.rejection import Rejection

NAME = "NodeDeclaredFeatures"
RESTART_ALL, USER_NAMESPACES = "RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport"


def reject(world, pod, node, args):
    declared = dig(node, "status", "declaredFeatures", default=[])
    if any(feature not in declared for feature in features_used_by(pod.json)):
        return Rejection(["node(s) didn't match Pod's required features"], resolvable=False)
    return None


def features_used_by(pod):
    for container in containers(pod) + init_containers(pod):
        for rule in container.get("restartPolicyRules") or []:
            if rule["action"] == "RestartAllContainers":
                yield RESTART_ALL
    if dig(pod, "spec", "hostNetwork") and dig(pod, "spec", "hostUsers") is False:
        yield USER_NAMESPACES
