"""The cluster's devices, and their audit. No event shows a claim's allocation, so only a promise keeps its devices."""

import json
from collections import Counter, defaultdict

from streams.demo.manifests import ZONE, bound_to

DRIVER = "gpu.example.com"
GPU_SHARE = "koordinator.sh/gpu"
DEVICE_ALLOCATED = "scheduling.koordinator.sh/device-allocated"
GPUS_PER_NODE = 2
SHARES = (30, 60, 100, 200)


def supply(racks, kept_node, kept_count):
    """With fewer devices and GPUs than pods that want one. Those of `kept_node` are for pods that stay."""
    (near_rack, _), *other_racks = racks.items()
    in_rack = {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [near_rack]}]}]}
    selector = {"cel": {"expression": f'device.driver == "{DRIVER}"'}}
    return [
        _dra("DeviceClass", {"name": "gpu"}, selectors=[selector]),
        _slice(kept_node, kept_count, nodeName=kept_node),
        _slice(near_rack, 1, nodeSelector=in_rack),
        *(_slice(nodes[0], 1, nodeName=nodes[0]) for _, nodes in other_racks),
        *(_shared_gpus(nodes[-1]) for _, nodes in other_racks),
    ]


def allocatable(racks, node):
    """A node's sum alone would let three shares of 60 onto its two GPUs."""
    has_gpus = any(node == nodes[-1] for nodes in list(racks.values())[1:])
    return {GPU_SHARE: str(100 * GPUS_PER_NODE)} if has_gpus else {}


def claim(name):
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu"}}
    metadata = {"name": name, "namespace": "default", "uid": f"uid-{name}"}
    return _dra("ResourceClaim", metadata, devices={"requests": [request]})


def uses(claim_name):
    return [{"name": "gpu", "resourceClaimName": claim_name}]


def bound_as_decided(pod, decision):
    """With the annotations that a binder puts into the Binding."""
    metadata = pod["metadata"] | {"annotations": decision.get("annotations", {})}
    return bound_to(decision["node"], pod | {"metadata": metadata})


def given_twice(placements, deleted_claims):
    """What is wrong with the Decisions of the pods that have a place now."""
    yield from _devices_given_twice(placements, deleted_claims)
    yield from _gpus_overbooked(placements)


def _devices_given_twice(placements, deleted_claims):
    claims, allocations = defaultdict(set), defaultdict(set)
    for entry in (entry for decision in placements for entry in decision.get("resourceClaims", ())):
        if entry["claim"] not in deleted_claims:
            devices = tuple("{pool}/{device}".format_map(each) for each in entry["allocation"]["devices"]["results"])
            allocations[entry["claim"]].add(devices)
            for device in devices:
                claims[device].add(entry["claim"])
    yield from (f"device {name} is given to {sorted(each)}" for name, each in claims.items() if len(each) > 1)
    yield from (f"claim {name} is given {sorted(each)}" for name, each in allocations.items() if len(each) > 1)


def _gpus_overbooked(placements):
    """It counts the annotation, since that is what a node goes by."""
    booked = Counter()
    for decision in placements:
        for gpu in json.loads(decision.get("annotations", {}).get(DEVICE_ALLOCATED, "{}")).get("gpu", ()):
            for amount in ("gpu-core", "gpu-memory-ratio"):
                booked[decision["node"], gpu["minor"], amount] += int(gpu["resources"][f"koordinator.sh/{amount}"])
    for (node, minor, amount), percent in booked.items():
        if percent > 100:
            yield f"GPU {minor} of {node} is booked for {percent}% of its {amount}"


def _dra(kind, metadata, **spec):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def _slice(pool, count, **reach):
    devices = [{"name": f"gpu-{number}"} for number in range(count)]
    whole_pool = {"name": pool, "generation": 1, "resourceSliceCount": 1}
    return _dra("ResourceSlice", {"name": pool}, driver=DRIVER, pool=whole_pool, devices=devices, **reach)


def _shared_gpus(node):
    amounts = {f"{GPU_SHARE}-core": "100", f"{GPU_SHARE}-memory-ratio": "100", f"{GPU_SHARE}-memory": "16Gi"}
    gpus = [{"type": "gpu", "minor": minor, "health": True, "resources": amounts} for minor in range(GPUS_PER_NODE)]
    head = {"apiVersion": "scheduling.koordinator.sh/v1alpha1", "kind": "Device", "metadata": {"name": node}}
    return head | {"spec": {"devices": gpus}}
