"""Builders of the JSON for devices and shared GPUs, for the demo, tests and benchmarks."""

from collections.abc import Sequence
from typing import Any

from streams.demo.manifests import Json
from streams.model.base.gpu_names import GPU, GPU_CORE, GPU_MEMORY, GPU_MEMORY_RATIO

DRIVER = "gpu.example.com"

_DRA = "resource.k8s.io/v1"


def selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name: str = "gpu", driver: str = DRIVER, **spec: Any) -> Json:
    spec = {"selectors": selectors(f'device.driver == "{driver}"'), **spec}
    return {"apiVersion": _DRA, "kind": "DeviceClass", "metadata": {"name": name}, "spec": spec}


def device(name: str, memory: str = "80Gi", **attributes: str | int | bool) -> Json:
    types = {str: "string", int: "int", bool: "bool"}
    typed = {key: {types[type(value)]: value} for key, value in attributes.items()}
    return {"name": name, "attributes": typed, "capacity": {"memory": {"value": memory}}}


def resource_slice(node_name: str, devices: Sequence[Json], driver: str = DRIVER, **spec: Any) -> Json:
    """A whole pool, which is named after its node."""
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "pool": pool, "nodeName": node_name, "devices": list(devices), **spec}
    return {"apiVersion": _DRA, "kind": "ResourceSlice", "metadata": {"name": f"{node_name}-{driver}"}, "spec": spec}


def request(*expressions: str, name: str = "gpu", class_name: str = "gpu", **fields: Any) -> Json:
    return {"name": name, "exactly": {"deviceClassName": class_name, "selectors": selectors(*expressions), **fields}}


def resource_claim(name: str, *requests: Json, **fields: Any) -> Json:
    """With no request it asks for one device of the class `gpu`. Keywords are fields of `spec.devices`."""
    return {
        "apiVersion": _DRA,
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"devices": {"requests": list(requests) or [request()], **fields}},
    }


def using_claims(pod: Json, *names: str) -> Json:
    entries = [{"name": f"claim-{index}", "resourceClaimName": name} for index, name in enumerate(names)]
    return {**pod, "spec": {**pod["spec"], "resourceClaims": entries}}


def allocated(claim: Json, decision: Json) -> Json:
    """The claim once a binder has carried the Decision out."""
    (entry,) = (each for each in decision["resourceClaims"] if each["claim"] == claim["metadata"]["name"])
    user = {"resource": "pods", "name": decision["pod"]["name"], "uid": decision["pod"]["uid"]}
    return {**claim, "status": {"allocation": entry["allocation"], "reservedFor": [user]}}


def gpu_device(node_name: str, count: int, memory_gib: int = 16) -> Json:
    """Koordinator's Device."""
    amounts = {GPU_CORE: "100", GPU_MEMORY_RATIO: "100", GPU_MEMORY: f"{memory_gib}Gi"}
    gpus = [
        {"type": "gpu", "minor": minor, "id": f"GPU-{node_name}-{minor}", "health": True, "resources": dict(amounts)}
        for minor in range(count)
    ]
    return {
        "apiVersion": "scheduling.koordinator.sh/v1alpha1",
        "kind": "Device",
        "metadata": {"name": node_name},
        "spec": {"devices": gpus},
    }


def gpu_totals(count: int, memory_gib: int = 16) -> dict[str, str]:
    """What koord-manager adds to the allocatable resources of a node with such a Device."""
    percent = dict.fromkeys((GPU, GPU_CORE, GPU_MEMORY_RATIO), str(100 * count))
    return percent | {GPU_MEMORY: f"{count * memory_gib}Gi"}
