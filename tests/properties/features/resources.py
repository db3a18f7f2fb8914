"""Every way to ask for resources, and every way to score them."""

import json

from tests.properties.story import Feature
from tests.twins.objects import NODE_RESERVATION

GPU = "example.com/gpu"
RESOURCES = ["cpu", "memory", "ephemeral-storage", GPU]


def quantities(story):
    cpu = story.pick("0", "250m", 0.5, "15e-1", "1000001n")
    return story.some({"cpu": cpu, "memory": story.pick("0", "300Mi", "1G", "2.5Gi")}, 0.6)


def requirements(story):
    requests = quantities(story)
    return story.some({"requests": requests, "limits": story.some({"cpu": "2", "memory": "3Gi"})}, 0.7)


def vary_main_container(story, pod):
    pod["spec"]["containers"][0]["resources"] = requirements(story)


def add_container(story, pod):
    pod["spec"]["containers"][1:] = [{"name": "second", "image": "db:1", "resources": requirements(story)}]


def add_init_containers(story, pod):
    pod["spec"]["initContainers"] = [
        {"name": f"init-{i}", "image": "app", "resources": requirements(story)}
        | story.some({"restartPolicy": "Always"})
        for i in range(story.randint(1, 3))
    ]


def ask_at_pod_level(story, pod):
    pod["spec"]["resources"] = requirements(story)


def add_overhead(story, pod):
    pod["spec"]["overhead"] = story.some({"cpu": "50m", "memory": "64Mi"}, 0.7)


def ask_for_more_kinds(story, pod):
    extras = story.some({GPU: story.pick("1", "2"), "ephemeral-storage": "4Gi", "hugepages-2Mi": "512Mi"})
    resources = pod["spec"]["containers"][0]["resources"]
    resources["limits"] = resources.get("limits", {}) | extras


def actual_resources(story):
    return {"resources": {"requests": quantities(story)}, "allocatedResources": quantities(story)}


def be_resizing_at_pod_level(story, pod):
    ask_at_pod_level(story, pod)
    be_resizing(story, pod)


def be_resizing(story, pod):
    pod["status"]["containerStatuses"] = [{"name": "main", **story.some(actual_resources(story), 0.8)}]
    if "resources" in pod["spec"] or story.chance(0.3):
        pod["status"] |= story.some(actual_resources(story), 0.8)
    pending = {"type": "PodResizePending", "status": "True", "reason": story.pick("Infeasible", "Deferred")}
    pod["status"]["conditions"] = story.some([pending])


def offer_more_kinds(story, node):
    extras = {GPU: story.pick("0", "2", "4"), "ephemeral-storage": "10Gi", "hugepages-2Mi": "1Gi"}
    node["status"]["allocatable"] |= story.some(extras, 0.7)


def reserve(story, node):
    resources = {"cpu": story.pick("500m", 1, "9"), "memory": "1Gi", GPU: "1", "kubernetes.io/batch-cpu": "1000"}
    reservation = {"resources": story.some(resources)}
    reservation |= story.some({"reservedCPUs": story.pick("0", "0-1,1", "3,0", "", "all")}, 0.3)
    reservation |= story.some({"applyPolicy": story.pick("", "Default", "ReservedCPUsOnly")}, 0.3)
    text = json.dumps(reservation)
    node["metadata"].setdefault("annotations", {})[NODE_RESERVATION] = text if story.chance(0.9) else text[:-1]


def lack_a_resource(story, node):
    node["status"]["allocatable"].pop(story.pick("cpu", "memory", "pods"), None)


def fit_args(story):
    strategy = {"type": story.pick("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")}
    if names := story.some(RESOURCES, 0.6):
        strategy["resources"] = [{"name": name, "weight": story.pick(1, 2, 7)} for name in names]
    if strategy["type"] == "RequestedToCapacityRatio":
        utilizations = sorted(story.sample(range(101), story.randint(1, 4)))
        shape = [{"utilization": each, "score": story.randint(0, 10)} for each in utilizations]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    ignored = {"ignoredResources": [GPU, "cpu"], "ignoredResourceGroups": ["example.com"]}
    return {"scoringStrategy": strategy} | story.some(ignored, 0.15)


def balance_args(story):
    return {"resources": [{"name": name, "weight": 1} for name in story.sample(RESOURCES, story.randint(1, 4))]}


FEATURE = Feature(
    node_traits={offer_more_kinds: 0.6, reserve: 0.15, lack_a_resource: 0.03},
    pod_traits={
        vary_main_container: 0.35,
        add_container: 0.2,
        add_init_containers: 0.2,
        ask_at_pod_level: 0.15,
        add_overhead: 0.15,
        ask_for_more_kinds: 0.2,
        be_resizing: 0.1,
        be_resizing_at_pod_level: 0.04,
    },
    arguments={"NodeResourcesFit": fit_args, "NodeResourcesBalancedAllocation": balance_args},
)
