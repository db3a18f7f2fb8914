"""The labels and annotations that name a pod's gang."""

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


def key_used(pod):
    return next((key for key in KEYS if dig(pod.json, "metadata", *key)), None)


def named_gang(pod):
    key = key_used(pod)
    return key and f"{pod.namespace}/{dig(pod.json, 'metadata', *key)}"
