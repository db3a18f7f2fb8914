"""Priorities, given outright or through classes that come, change and go."""

from tests.properties.story import Feature

CLASSES = ("low", "high", "usual")
# Some lie in the bands that give a pod its load-aware class.
VALUES = (-5, 0, 100, 3500, 5500, 7500, 9500)


def set_class(story):
    fields = {"value": story.choice(VALUES), "globalDefault": story.chance(0.3)}
    fields |= story.some({"preemptionPolicy": "Never"}, 0.2)
    metadata = {"name": story.choice(CLASSES)}
    yield story.revised({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, **fields})


def delete_class(story):
    for known in story.one_of(story.world.objects["PriorityClass"].values()):
        yield story.deletion(known)


def give_priority(story, pod):
    pod["spec"]["priority"] = story.choice(VALUES)


def name_class(story, pod):
    pod["spec"]["priorityClassName"] = story.pick(*CLASSES, "system-node-critical")


FEATURE = Feature(
    opening=(set_class,),
    moves={set_class: 3, delete_class: 1},
    pod_traits={give_priority: 0.25, name_class: 0.35},
)
