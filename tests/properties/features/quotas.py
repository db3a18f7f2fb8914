"""Quotas in a tree that is often broken, and pods that find theirs by label or namespace."""

from tests.properties.features.load import annotate
from tests.properties.features.pods import live_pods
from tests.properties.features.resources import GPU
from tests.properties.story import Feature
from tests.twins.quota.tree import DEFAULT, PREFIX, ROOT, SYSTEM

PARENTS = ("org", "dept")
LEAVES = ("a", "team-x", "team-y")  # "a" is a namespace too
NAMESPACES = ("a", "a-b", "default")
# Each resource's mins, then its maxes. The last is the largest that Koordinator writes.
AMOUNTS = {
    "cpu": (("0", "1", "1501m", "3"), ("3", "7", "20", "1844674407370955161")),
    "memory": (("1Gi", "3G", "4Gi"), ("4Gi", "9Gi", "1Ti")),
    GPU: (("0", "1"), ("1", "4")),
}


def limits(story):
    governed = story.some(["cpu"], 0.9) + story.some(["memory"], 0.6) + story.some([GPU], 0.3)
    return {
        "min": {resource: story.choice(AMOUNTS[resource][0]) for resource in story.some(governed, 0.7)},
        "max": {resource: story.choice(AMOUNTS[resource][1]) for resource in governed},
    }


def new_quota(story, name, namespace="a"):
    version = story.pick("scheduling.sigs.k8s.io", "scheduling.sigs.k8s.io", "scheduling.x-k8s.io") + "/v1alpha1"
    metadata = {"name": name, "namespace": namespace, "labels": {}}
    metadata |= story.some({"creationTimestamp": story.ago(0, 0, 600)}, 0.8)
    made = {"apiVersion": version, "kind": "ElasticQuota", "metadata": metadata, "spec": limits(story)}
    metadata["labels"][PREFIX + "is-parent"] = "true" if (name in PARENTS) != story.chance(0.04) else "false"
    return story.revised(story.decorate(made, [{hang: 0.8, keep_min: 0.2, weigh: 0.4, serve: 0.25}]))


def hang(story, quota):
    name = quota["metadata"]["name"]
    usual = {"org": ["", ROOT], "dept": ["org", "org", ""]}.get(name, [*PARENTS, ROOT])
    odd = [other for other in (*PARENTS, "team-x", "nowhere", DEFAULT) if other != name]
    if name != ROOT:
        quota["metadata"]["labels"][PREFIX + "parent"] = story.choice(odd if story.chance(0.08) else usual)


def keep_min(story, quota):
    quota["metadata"]["labels"][PREFIX + "allow-lent-resource"] = story.pick("false", "false", "true", "False")


def weigh(story, quota):
    weights = story.some({resource: story.pick("0", "1", "1", "7") for resource in AMOUNTS}, 0.7)
    annotate(quota, PREFIX + "shared-weight", story.pick(weights, weights, ""))


def serve(story, quota):
    annotate(quota, PREFIX + "namespaces", story.pick(story.some(NAMESPACES), story.some(NAMESPACES), ""))


def set_limits(story, quota):
    quota["spec"] = limits(story)


def first_quotas(story):
    for name in story.some(PARENTS + LEAVES, 0.93):
        yield new_quota(story, name)


def add_or_replace(story):
    name = story.choice([*PARENTS, *LEAVES] * 2 + [DEFAULT, SYSTEM, ROOT])
    yield new_quota(story, name, story.pick("a", "a", "a-b"))


def change(story):
    for known in story.one_of(story.world.objects["ElasticQuota"].values()):
        changed = story.revised(known)
        story.pick(hang, hang, keep_min, weigh, serve, set_limits, set_limits)(story, changed)
        yield changed


def delete(story):
    for known in story.one_of(story.world.objects["ElasticQuota"].values()):
        yield story.deletion(known)
        if story.chance(0.3):
            yield new_quota(story, known["metadata"]["name"], known["metadata"]["namespace"])


def name_a_quota(story, pod):
    odd = story.pick("org", "unknown", "", DEFAULT, SYSTEM, SYSTEM)
    pod["metadata"]["labels"][PREFIX + "name"] = odd if story.chance(0.15) else story.choice(LEAVES)


def protect(story, pod):
    pod["metadata"]["labels"][PREFIX + "preemptible"] = story.pick("false", "false", "true")


def move_pod(story):
    for known in story.one_of(live_pods(story)):
        changed = story.revised(known.json)
        name_a_quota(story, changed)
        yield changed


def quota_args(story):
    choices = {
        "enableRuntimeQuota": story.chance(0.5),
        "enableMinQuotaScale": False,
        "enableCheckParentQuota": True,
        "lendIdleAfter": story.pick("0s", "30s", "-1s"),
        "defaultQuotaGroupMax": limits(story)["max"],
        "systemQuotaGroupMax": limits(story)["max"],
    }
    return story.some(choices, 0.35)


FEATURE = Feature(
    opening=(first_quotas,),
    moves={add_or_replace: 4, change: 6, delete: 2, move_pod: 3},
    pod_traits={name_a_quota: 0.6, protect: 0.15},
    arguments={"ElasticQuota": quota_args},
)
