"""Classes and pools come, change and go."""

from streams.demo.device_manifests import DRIVER, device, device_class, resource_slice
from tests.properties.features.storage.manifests import ZONES
from tests.properties.features.storage.supply import node_names
from tests.twins.dynamic_resources.devices import NIC_DRIVER
from tests.twins.topology_spread import ZONE

CLASSES = {"gpu": DRIVER, "nic": NIC_DRIVER}
ROOT = "example.com/root"
TAINT = {"key": "hot", "value": "yes", "effect": "NoSchedule"}


def opaque(story):
    return {"opaque": {"driver": DRIVER, "parameters": {"share": story.pick(0.5, "none")}}}


def new_class(story, name):
    return story.revised(device_class(name, CLASSES[name], **story.some({"config": [opaque(story)]}, 0.3)))


def counters(story, *choices):
    return {"memory": {"value": story.choice(choices)}}


def new_device(story, name):
    made = device(name, story.pick("40G", "40Gi", "80Gi"), **story.some({"model": story.pick("big", "small")}, 0.9))
    made["attributes"] |= story.some({ROOT: story.pick({"int": 0}, {"int": 1}, {"int": 1}, {"bool": True})}, 0.9)
    made |= story.some({"taints": [TAINT | story.some({"effect": "None"}, 0.2)]}, 0.12)
    return made | story.some({"allowMultipleAllocations": True}, 0.03)


def new_slice(story, pool, driver, part):
    """Of one or two that make up the pool, unless they disagree."""
    names = [f"{part}{number}" for number in story.sample(range(9), story.pick(1, 2, 2, 3))]
    made = resource_slice(pool, [new_device(story, name) for name in names + story.some(["a1"], 0.05)], driver)
    made["metadata"]["name"] += f"-{part}"
    spec = made["spec"]
    spec["pool"] |= story.some({"generation": 2}, 0.1) | {
        "resourceSliceCount": 2 if part == "b" else story.pick(1, 1, 1, 1, 2)
    }
    if story.chance(0.25):
        spec |= story.some({"sharedCounters": [{"name": "card", "counters": counters(story, "2", "3")}]}, 0.8)
        for each in spec["devices"]:
            each["consumesCounters"] = [{"counterSet": "card", "counters": counters(story, "1", "2")}]
    return story.revised(made)


def wide_reach(story):
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [story.choice(ZONES)]}]}
    return story.pick({"allNodes": True}, {"nodeSelector": {"nodeSelectorTerms": [in_zone]}})


def set_local_slice(story):
    yield new_slice(story, story.choice(node_names(story)), story.pick(DRIVER, DRIVER, NIC_DRIVER), story.pick(*"aaab"))


def set_fabric(story):
    made = new_slice(story, "fabric", story.pick(DRIVER, NIC_DRIVER, NIC_DRIVER), story.pick(*"aab"))
    spec = made["spec"]
    del spec["nodeName"]
    if story.chance(0.3):
        spec["perDeviceNodeSelection"] = True
        for each in spec["devices"]:
            each |= story.pick(wide_reach(story), {"nodeName": story.choice(node_names(story))})
    else:
        spec |= wide_reach(story)
    yield made


def first_supply(story):
    yield from (new_class(story, name) for name in story.some(CLASSES, 0.97))
    for name in node_names(story):
        yield from (new_slice(story, name, driver, "a") for driver in story.some(list(CLASSES.values()), 0.85))
    yield from set_fabric(story)


def set_class(story):
    yield new_class(story, story.pick(*CLASSES))


def delete(story):
    for known in story.one_of(story.world.objects[story.pick(*["ResourceSlice"] * 5, "DeviceClass")].values()):
        yield story.deletion(known)


MOVES = {set_local_slice: 8, set_fabric: 3, set_class: 3, delete: 3}
