"""The fields, labels and annotations that name a pod's gang."""

from tests.twins.objects import dig

PREFIX = "gang.scheduling.koordinator.sh/"
OLD_PREFIX = "pod-group.scheduling.sigs.k8s.io/"
# The first that a pod carries names its gang.
KEYS = [
    ("labels", "scheduling.x-k8s.io/pod-group"),
    ("labels", "pod-group.scheduling.sigs.k8s.io"),
    ("labels", OLD_PREFIX + "name"),
    ("annotations", PREFIX + "name"),
    ("annotations", "scheduling.k8s.io/group-name"),
    ("annotations", "scheduling.volcano.sh/group-name"),
]


def native_name(pod):
    reference = dig(pod.json, "spec", "workloadRef", default={})
    parts = [reference[field] for field in ("name", "podGroup", "podGroupReplicaKey") if field in reference]
    of_workload = ":".join(parts) if reference.keys() >= {"name", "podGroup"} else None
    return dig(pod.json, "spec", "schedulingGroup", "podGroupName") or of_workload


def key_used(pod):
    return None if native_name(pod) else next((key for key in KEYS if dig(pod.json, "metadata", *key)), None)


def named_gang(pod):
    key = key_used(pod)
    name = dig(pod.json, "metadata", *key) if key else native_name(pod)
    return name and f"{pod.namespace}/{name}"
