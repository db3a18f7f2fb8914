"""Volcano's Queues, alone or among ElasticQuotas, and the pods and PodGroups that name them."""

from streams.demo.manifests import queue
from tests.properties.features.gangs import NAMES as GANGS
from tests.properties.features.gangs import NAMESPACES, mark
from tests.properties.features.pods import instance, new_template
from tests.properties.features.resources import GPU
from tests.properties.story import Feature
from tests.scenario import volcano_group
from tests.twins.quota.queues import QUEUE_ANNOTATION, QUEUE_LABEL
from tests.twins.quota.tree import PREFIX

PARENT, LEAVES = "lab", ("default", "research", "prod")
ODD = ("root", "org", "team-x")  # the last two may be ElasticQuotas too


def some_amounts(story, *cpu):
    return story.some({"cpu": story.choice(cpu)}, 0.9) | story.some({"memory": story.pick("0", "6Gi"), GPU: "1"}, 0.2)


def new_queue(story, name):
    parents = [each for each in ("", "root", PARENT, PARENT, PARENT, story.pick("org", "nowhere")) if each != name]
    spec = {
        "capability": some_amounts(story, "0", "3", "8", "40"),
        "deserved": some_amounts(story, "1", "2", "4", "6"),
        "weight": story.pick(0, 1, 3),
        "priority": story.pick(0, 1, 5),
        "parent": story.choice(parents),
    }
    rare = {"guarantee": {"resource": some_amounts(story, "1", "4")}, "reclaimable": story.chance(0.3)}
    state = story.pick("Closed", "Closing") if story.chance(0.1) else story.pick("", "Open")
    return story.revised(queue(name, **story.some(spec, 0.55), **story.some(rare, 0.25)) | {"status": {"state": state}})


def first_queues(story):
    yield from (new_queue(story, name) for name in story.some([PARENT, *LEAVES], 0.9))


def set_queue(story):
    yield new_queue(story, story.pick(PARENT, *LEAVES, *LEAVES, story.choice(ODD)))


def delete_queues(story):
    yield from map(story.deletion, story.some(list(story.world.objects["Queue"].values()), story.pick(0.3, 0.3, 0.9)))


def any_queue(story):
    return story.pick(PARENT, "unknown", "", *ODD) if story.chance(0.15) else story.choice(LEAVES)


def name_a_queue(story, pod):
    pod["metadata"]["labels"].pop(PREFIX + "name", None)
    mark(pod, *story.pick(("annotations", QUEUE_ANNOTATION), ("labels", QUEUE_LABEL)), any_queue(story))


def submit_job(story):
    """Its PodGroup comes alone at first, or moves the members that there are to another queue."""
    name, template, size = story.choice(GANGS), new_template(story), story.pick(1, 2, 3)
    group = volcano_group(name, size, queue=any_queue(story))
    group["metadata"]["namespace"] = template["metadata"]["namespace"] = story.choice(NAMESPACES)
    yield story.revised(group | story.some({"status": {"phase": "Inqueue"}}))
    template["metadata"]["labels"].pop(PREFIX + "name", None)
    mark(template, "annotations", "scheduling.k8s.io/group-name", name)
    for _ in range(story.pick(0, size)):
        yield instance(story, template)


def await_pods(story):
    for name in story.some(LEAVES):
        yield story.revised(volcano_group(f"for-{name}", 1, queue=name))


def write_phase(story):
    for known in story.one_of(story.world.objects["PodGroup"].values()):
        yield story.revised(known | {"status": {"phase": story.pick("", "Inqueue", "Running")}})


FEATURE = Feature(
    opening=(first_queues, await_pods),
    moves={set_queue: 6, delete_queues: 1, submit_job: 5, write_phase: 1},
    pod_traits={name_a_queue: 0.55},
)
