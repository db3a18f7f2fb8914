"""Koordinator's Devices, and pods with shares of them."""

import json

from streams.demo.device_manifests import gpu_device, gpu_totals
from tests.properties.features.binder import bound_to, held_pods
from tests.properties.features.pods import instance, live_pods
from tests.properties.features.storage.supply import node_names
from tests.properties.features.storage.workloads import small_template, withdraw_some
from tests.scenario import pod_group
from tests.twins.device_share import (
    ALLOCATED,
    BYTES,
    CORE,
    GPU,
    HINT,
    ISOLATION,
    MODEL,
    PARTITIONS,
    PLAIN,
    RATIO,
    SHARED,
    VENDOR,
    allocation_of,
    gpu_requests,
)
from tests.twins.membership import KEYS


def list_totals(story, node):
    """Mostly more than its Device has, so that single GPUs decide."""
    count = story.pick(2, 8, 8, 8)
    node["status"]["allocatable"] |= gpu_totals(count) | {PLAIN[0]: str(count)}


def restrict_node(story, node):
    node["metadata"]["labels"] |= story.pick({PARTITIONS: "Honor"}, {VENDOR: "v", MODEL: "m"}, {ISOLATION: "hami"})


def new_device(story, name):
    made = gpu_device(name, story.pick(0, 1, 2, 2, 2, 3, 4), story.pick(10, 16))
    made["metadata"]["labels"] = story.some({PARTITIONS: "Honor"}, 0.05)
    for gpu in made["spec"]["devices"]:
        gpu |= story.some({"health": False, "id": ""}, 0.1)
    made["spec"]["devices"].append({"type": "rdma", "minor": 0})
    story.shuffle(made["spec"]["devices"])
    return story.revised(made)


def first_devices(story):
    """Sometimes none, so that the plugin is still dormant when the first comes."""
    if story.chance(0.85):
        yield from (new_device(story, name) for name in story.some(node_names(story), 0.9))


def set_device(story):
    yield new_device(story, story.choice(node_names(story)))


def delete_device(story):
    for known in story.one_of(story.world.objects["Device"].values()):
        yield story.deletion(known)


def set_limits(pod, limits):
    pod["spec"]["containers"][0]["resources"]["limits"] = {name: str(amount) for name, amount in limits.items()}


def ask(story, pod):
    percent = story.pick(10, 25, 30, 50, 50, 60, 100)
    others = [{PLAIN[0]: story.pick(1, 1, 2)}, {GPU: 200}, {CORE: 40, RATIO: percent}, {BYTES: "5Gi", CORE: 20}]
    set_limits(pod, story.pick(*[{GPU: percent}] * 5, *others, {RATIO: 2 * percent, SHARED: 2}))
    pod["metadata"]["labels"] |= story.some({ISOLATION: "hami"}, 0.04)


def ask_oddly(story, pod):
    set_limits(pod, story.pick({GPU: 150}, {CORE: 50}, {GPU: 50, PLAIN[0]: 1}, {RATIO: 50, BYTES: "1Gi"}, {GPU: 50}))
    pod["metadata"].setdefault("annotations", {}).update(story.some({HINT: "{}"}))


def gpu_template(story):
    template = small_template(story)
    ask(story, template)
    return template


def add_workload(story):
    yield from withdraw_some(story)
    template = gpu_template(story)
    for _ in range(story.pick(1, 2, 3)):
        yield instance(story, template)


def submit_gang(story):
    yield from withdraw_some(story)
    name, size, template = f"job-{story.serial()}", story.pick(2, 3), gpu_template(story)
    group = pod_group(name, size - story.pick(0, 0, 1))
    group["metadata"]["namespace"] = template["metadata"]["namespace"]
    template["metadata"]["labels"][KEYS[0][1]] = name
    yield story.revised(group)
    yield from (instance(story, template) for _ in range(size))


def annotate(pod, text):
    pod["metadata"].setdefault("annotations", {})[ALLOCATED] = text
    return pod


def bind_with_annotations(story):
    for pod in story.some([pod for pod in held_pods(story) if pod.devices], 0.8):
        yield annotate(bound_to(story, pod, pod.node), pod.decision["annotations"][ALLOCATED])


def rewrite_annotation(story):
    """Mostly of a pod whose GPUs are unknown. It may be unbound, and the text malformed."""
    asking = [pod for pod in live_pods(story) if gpu_requests(pod)]
    for pod in story.one_of([pod for pod in asking if pod.bound and not allocation_of(pod)] * 5 + asking):
        percent = story.pick("20", "0.05k", 100)
        text = json.dumps({"gpu": [{"minor": story.pick(0, 1, 7), "resources": {CORE: percent, RATIO: percent}}]})
        yield annotate(story.revised(pod.json), text if story.chance(0.9) else text[:-1])


def arguments(story):
    strategy = {"type": story.pick("LeastWaste", "LeastWaste", "LeastAllocated", "MostAllocated")}
    return {"scoringStrategy": strategy, "gpuShareUnsupportedModels": story.some([{"vendor": "v", "model": "m"}])}


MOVES = {
    add_workload: 16,
    submit_gang: 4,
    bind_with_annotations: 20,
    rewrite_annotation: 10,
    set_device: 5,
    delete_device: 1.5,
    withdraw_some: 4,
}
