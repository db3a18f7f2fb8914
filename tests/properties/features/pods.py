"""Pods come, alone or as replicas, change, finish and go."""

from tests.properties.features.nodes import NAMES
from tests.properties.story import Feature
from tests.scenario import pod


def new_template(story):
    cpu, memory = story.pick("100m", "500m", "1", "1", "1.5", "3"), story.pick("128Mi", "1Gi", "1Gi", "1500M", "3Gi")
    made = pod("template", cpu=cpu, memory=memory)
    # "a" comes before "a-b", but "a/x" after "a-b/x".
    made["metadata"]["namespace"] = story.pick("default", "a", "a-b")
    return story.decorate(made, [feature.pod_traits for feature in story.features])


def instance(story, template, name=None):
    made = story.revised(template)
    serial = story.serial()
    made["metadata"] |= {"name": name or f"p{serial}", "uid": f"uid-{serial}"}
    if story.chance(0.8):
        made["metadata"]["creationTimestamp"] = story.ago(0, 0, 0, 600)
    return made


def unbound(story, known):
    template = story.revised(known.json) | {"status": {}}
    template["spec"].pop("nodeName", None)
    template["metadata"].pop("deletionTimestamp", None)
    return template


def live_pods(story):
    return [each for each in story.world.pods.values() if not each.finished]


def add_replicas(story):
    template = new_template(story)
    for _ in range(story.pick(1, 1, 1, 2, 3, 5)):
        yield instance(story, template)


def scale_up(story):
    """A later pod of a known shape meets whatever the engine cached for that shape."""
    for known in story.one_of(story.world.pods.values()):
        yield instance(story, unbound(story, known))


def add_bound(story):
    made = instance(story, new_template(story))
    made["spec"]["nodeName"] = story.choice(NAMES)
    made["spec"].pop("schedulingGates", None)
    if story.chance(0.7):
        set_condition(story, made, "PodScheduled")
    yield made


def recreate(story):
    """The same name under a new UID, with or without word of the deletion."""
    for known in story.one_of(story.world.pods.values()):
        if story.chance(0.5):
            yield story.deletion(known.json)
        yield instance(story, unbound(story, known), known.json["metadata"]["name"])


def update(story):
    traits = [trait for feature in story.features for trait in feature.pod_traits if trait is not gate]
    for known in story.one_of(live_pods(story)):
        changed = story.revised(known.json)
        story.pick(story.choice(traits), resize, resize, set_condition, set_condition, terminate)(story, changed)
        yield changed


def resize(story, pod):
    pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": story.pick("50m", "2"), "memory": "512Mi"}}


def set_condition(story, pod, kind=None):
    kind = kind or story.pick("PodScheduled", "Initialized", "Initialized", "Ready")
    others = [each for each in pod["status"].get("conditions", []) if each["type"] != kind]
    status = story.pick("True", "True", "True", "False")
    pod["status"]["conditions"] = [
        *others,
        {"type": kind, "status": status, "lastTransitionTime": story.ago(0, 60, 900)},
    ]


def terminate(story, pod):
    pod["metadata"]["deletionTimestamp"] = story.ago(0, 0, -30, -60, 60)


def gate(story, pod):
    pod["spec"]["schedulingGates"] = [{"name": "example.com/wait"}]


def lift_gate(story):
    for known in story.one_of(each for each in live_pods(story) if "schedulingGates" in each.json["spec"]):
        changed = story.revised(known.json)
        del changed["spec"]["schedulingGates"]
        yield changed


def finish(story):
    for known in story.one_of(each for each in live_pods(story) if each.node):
        changed = story.revised(known.json)
        changed["status"]["phase"] = story.pick("Succeeded", "Failed")
        changed["status"] |= story.some({"reason": story.pick("OutOfcpu", "UnexpectedAdmissionError", "Evicted")})
        yield changed


def delete(story):
    for known in story.one_of(story.world.pods.values()):
        yield story.deletion(known.json)


FEATURE = Feature(
    opening=(add_bound, add_replicas),
    moves={add_replicas: 8, scale_up: 5, add_bound: 3, recreate: 2, update: 8, lift_gate: 1, finish: 4, delete: 8},
    pod_traits={gate: 0.05},
)
