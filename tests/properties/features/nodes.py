"""Nodes come, change and go."""

from tests.properties.story import Feature
from tests.scenario import node

# Neither the order of arrival nor the numbers give the order of names, which breaks ties.
NAMES = ("n2", "n10", "n1", "m", "n3", "z")


def new_node(story, name):
    made = node(name, cpu=story.pick("2", "4", "4", "7900m", 8), memory=story.pick("4Gi", "8Gi", "8Gi", "15e9"))
    made["status"]["allocatable"]["pods"] = story.pick("3", "110", "110", "110")
    return story.revised(story.decorate(made, [feature.node_traits for feature in story.features]))


def first_nodes(story):
    for name in story.sample(NAMES, story.pick(0, 2, 3, 3, 4, 5)):
        yield new_node(story, name)


def add_or_replace(story):
    yield new_node(story, story.choice(NAMES))


def change_one_trait(story):
    traits = [trait for feature in story.features for trait in feature.node_traits]
    for known in story.one_of(story.world.nodes.values()):
        changed = story.revised(known)
        story.choice([*traits, resize, keep])(story, changed)
        yield changed


def resize(story, node):
    node["status"]["allocatable"] |= story.some({"cpu": story.pick("1", "6"), "memory": "6Gi", "pods": "5"})


def keep(story, node):
    node["status"]["conditions"] = [{"type": "Ready", "status": "True", "lastHeartbeatTime": story.ago(0)}]


def delete(story):
    name = story.choice(NAMES)
    yield story.deletion(story.world.nodes.get(name) or node(name))


FEATURE = Feature(opening=(first_nodes,), moves={add_or_replace: 4, change_one_trait: 4, delete: 2})
