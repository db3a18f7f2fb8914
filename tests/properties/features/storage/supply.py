"""Storage comes, changes and goes, and binders say what they can write."""

from tests.properties.features.nodes import NAMES, new_node
from tests.properties.features.storage import manifests
from tests.properties.features.storage.manifests import CLAIM, PROVISIONERS, VOLUME, ZONES
from tests.twins.objects import name_of
from tests.twins.topology_spread import HOSTNAME, ZONE

# The numbers do not give the order of names, which breaks ties.
VOLUMES = tuple(f"disk-{number}" for number in range(6, 16))
CAPACITIES = ("c1", "c2", "c3")
KINDS = (CLAIM, CLAIM, VOLUME, VOLUME, "StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity")


def label_node(story, node):
    node["metadata"]["labels"] |= {HOSTNAME: name_of(node), ZONE: story.choice(ZONES)}


def node_names(story):
    return list(story.world.nodes) or NAMES


def enough_nodes(story):
    for name in NAMES[: max(0, 3 - len(story.world.nodes))]:
        yield new_node(story, name)


def first_storage(story):
    yield from (manifests.new_class(story, name) for name in PROVISIONERS)
    yield from (manifests.new_volume(story, name, node_names(story)) for name in story.some(VOLUMES, 0.7))
    yield from (manifests.new_csi_node(story, name) for name in story.some(node_names(story), 0.85))
    yield from (manifests.new_capacity(story, name) for name in story.some(CAPACITIES, 0.7))
    yield from story.some([manifests.new_driver(story)], 0.6)


def set_volume(story):
    yield manifests.new_volume(story, story.choice(VOLUMES), node_names(story))


def set_class(story):
    yield manifests.new_class(story, story.pick(*PROVISIONERS))


def set_capacity(story):
    yield manifests.new_driver(story) if story.chance(0.3) else manifests.new_capacity(story, story.choice(CAPACITIES))


def set_limits(story):
    yield manifests.new_csi_node(story, story.choice(node_names(story)))


def retire_volume(story):
    for known in story.one_of(story.world.objects[VOLUME].values()):
        changed = story.revised(known)
        if story.chance(0.5):
            changed["metadata"]["deletionTimestamp"] = story.ago(0)
        else:
            changed["status"] = {"phase": story.pick("Released", "Failed", "Pending")}
        yield changed


def delete(story):
    for known in story.one_of(story.world.objects[story.choice(KINDS)].values()):
        yield story.deletion(known)


def announce_binder(story):
    writes = story.pick([], ["resourceClaims"], ["volumes"], ["volumes"], ["volumes", "something new"])
    name = story.some({"schedulerName": story.pick("default-scheduler", "batch")}, 0.4)
    yield {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "writes": writes, **name}
    if "volumes" not in writes and story.chance(0.3):
        yield from announce_binder(story)


MOVES = {set_volume: 7, set_class: 2, set_capacity: 4, set_limits: 4, retire_volume: 1, delete: 5, announce_binder: 1.5}
