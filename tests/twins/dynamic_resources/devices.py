from typing import NamedTuple

from streams.demo.device_manifests import DRIVER
from tests.twins.objects import name_of
from tests.twins.selectors import node_selector_holds
from tests.twins.units import amount

NIC_DRIVER = "nic.example.com"
NOT_COMPILING = "device.driver =="

# The twins know no CEL, so histories take their expressions from here. A KeyError is a fault.
MEANINGS = {
    f'device.driver == "{DRIVER}"': lambda device: device.id[0] == DRIVER,
    f'device.driver == "{NIC_DRIVER}"': lambda device: device.id[0] == NIC_DRIVER,
    f'device.attributes["{DRIVER}"].model == "big"': lambda device: (
        device.attribute(f"{DRIVER}/model") == {"string": "big"}
    ),
    f'has(device.attributes["{DRIVER}"].model)': lambda device: f"{DRIVER}/model" in device.attributes,
    'device.attributes["example.com"].root != 0': lambda device: device.attribute("example.com/root") != {"int": 0},
    'device.capacity[device.driver].memory.isGreaterThan(quantity("40G"))': lambda device: (
        amount("memory", device.json["capacity"]["memory"]["value"]) > 40 * 10**9
    ),
}


class Device(NamedTuple):
    json: dict
    own: dict  # its slice's spec
    pool: list  # those of its pool's slices

    @property
    def id(self):
        return self.own["driver"], self.own["pool"]["name"], self.json["name"]

    @property
    def reach(self):
        return self.json if self.own.get("perDeviceNodeSelection") else self.own

    @property
    def attributes(self):
        return {name if "/" in name else f"{self.id[0]}/{name}": it for name, it in self.json["attributes"].items()}

    def attribute(self, name):
        return self.attributes[name]


def pools(world):
    """The specs of each one's newest slices."""
    slices = sorted(world.objects["ResourceSlice"].values(), key=name_of)
    specs = [each["spec"] for each in slices]
    for key in sorted({(spec["driver"], spec["pool"]["name"]) for spec in specs}):
        own = [spec for spec in specs if (spec["driver"], spec["pool"]["name"]) == key]
        yield [spec for spec in own if spec["pool"]["generation"] == max(it["pool"]["generation"] for it in own)]


def devices_in(pool):
    return [Device(each, spec, pool) for spec in pool for each in spec["devices"]]


def is_complete(pool):
    return all(spec["pool"]["resourceSliceCount"] == len(pool) for spec in pool)


def is_valid(pool):
    return len({device.id for device in devices_in(pool)}) == len(devices_in(pool))


def reaches(fields, node):
    if "nodeSelector" in fields:
        return node_selector_holds(fields["nodeSelector"], node)
    return fields.get("allNodes") or fields.get("nodeName") == name_of(node)


def devices_at(world, node):
    offered = [device for pool in pools(world) if is_valid(pool) for device in devices_in(pool)]
    return [each for each in offered if reaches(each.reach, node) and not each.json.get("allowMultipleAllocations")]


def has_bad_pool(world, node):
    bad = [pool for pool in pools(world) if not (is_complete(pool) and is_valid(pool))]
    return any(reaches(fields, node) for pool in bad for fields in (*pool, *(it.reach for it in devices_in(pool))))


def verdict(selectors, device):
    """True, False, or the title of the selector that faults."""
    for title, expression in selectors:
        try:
            if not MEANINGS[expression](device):
                return False
        except KeyError:
            return title
    return True
