"""Nodes with devices or shared GPUs, and pods that ask for them."""

from streams.demo import manifests
from streams.demo.device_manifests import (
    DRIVER,
    device,
    gpu_device,
    gpu_totals,
    resource_claim,
    resource_slice,
    using_claims,
)
from streams.model.base.gpu_names import GPU
from tests.scenario import node, pod

OWN = f'device.attributes["{DRIVER}"]'


def node_with_devices(name, *devices, **spec):
    """It has one, unless others are given. Keywords are fields of the slice's spec."""
    return [node(name), resource_slice(name, devices or [device("gpu-0")], **spec)]


def claiming(name, *requests, labels=None, **fields):
    """A claim and its pod, both of this name."""
    return [resource_claim(name, *requests, **fields), using_claims(pod(name, labels=labels), name)]


def devices_of(decision):
    entries = decision["resourceClaims"]
    return [result["device"] for entry in entries for result in entry["allocation"]["devices"]["results"]]


def node_with_gpus(name, count, cpu="16", **fields):
    return [manifests.node(name, cpu, resources=gpu_totals(count), **fields), gpu_device(name, count)]


def sharing(name, percent, cpu="1", **fields):
    return manifests.pod(name, cpu, resources={GPU: str(percent)}, **fields)


def misses(scenario, name):
    """What `why` says of each of the nearest nodes."""
    nearest = scenario.engine.why(f"default/{name}")["nearestMisses"]
    return {miss["node"]: "; ".join(each["message"] for each in miss["obstacles"]) for miss in nearest}
