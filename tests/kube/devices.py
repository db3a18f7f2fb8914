"""Devices, claims to them and shared GPUs, for a real API server."""

from tests.kube.installation import pod

DRIVER = "gpu.example.com"
FINALIZER = "resource.kubernetes.io/delete-protection"
GPU_SHARE = "koordinator.sh/gpu"
DEVICE_ALLOCATED = "scheduling.koordinator.sh/device-allocated"

# Unsorted, and with all that one JSON encoder may write otherwise than another.
PARAMETERS = {"sharing": {"z": [1.5, 2**62, {"y": True, "x": {}}], "a": "<ü & \u2028>"}, "kind": "GpuConfig"}
CONFIG = {"opaque": {"driver": DRIVER, "parameters": PARAMETERS}}


def _manifest(kind, name, spec):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def device_class(name, *config):
    selector = {"cel": {"expression": f'device.attributes["{DRIVER}"].model == "{name}"'}}
    return _manifest("DeviceClass", name, {"selectors": [selector], "config": config})


def resource_slice(node_name, class_name, count=1):
    """A pool of the node's own, whose devices that class selects."""
    devices = [{"name": f"gpu-{each}", "attributes": {"model": {"string": class_name}}} for each in range(count)]
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": node_name, "pool": pool, "devices": devices}
    return _manifest("ResourceSlice", node_name, spec)


def claim(name, class_name, *config):
    request = {"name": "gpu", "exactly": {"deviceClassName": class_name}}
    return _manifest("ResourceClaim", name, {"devices": {"requests": [request], "config": config}})


def claim_template(name, class_name, *config):
    return _manifest("ResourceClaimTemplate", name, {"spec": claim(name, class_name, *config)["spec"]})


def pod_with(name, pool, *claims_or_templates, **more):
    fields = {"ResourceClaim": "resourceClaimName", "ResourceClaimTemplate": "resourceClaimTemplateName"}
    entries = [
        {"name": f"claim-{index}", fields[each["kind"]]: each["metadata"]["name"]}
        for index, each in enumerate(claims_or_templates)
    ]
    return pod(name, pool, resourceClaims=entries, **more)


def allocation(node_name, device="gpu-0", *config):
    result = {"request": "gpu", "driver": DRIVER, "pool": node_name, "device": device}
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node_name]}]}
    devices = {"results": [result]} | ({"config": list(config)} if config else {})
    return {"devices": devices, "nodeSelector": {"nodeSelectorTerms": [term]}}


def consumer(site, manifest):
    metadata = site.get(manifest)["metadata"]
    return {"resource": "pods", "name": metadata["name"], "uid": metadata["uid"]}


def allocate(site, manifest, allocated, *users):
    """What another scheduler would do to a claim."""
    site.patch(manifest, metadata={"finalizers": [FINALIZER]})
    site.set_status(manifest, allocation=allocated, reservedFor=[consumer(site, each) for each in users])


def shared_gpus(node_name, count):
    """Koordinator's Device, with GPUs of 16 GiB."""
    amounts = {"gpu-core": "100", "gpu-memory-ratio": "100", "gpu-memory": "16Gi"}
    gpu = {"type": "gpu", "health": True, "resources": {f"koordinator.sh/{name}": it for name, it in amounts.items()}}
    head = {"apiVersion": "scheduling.koordinator.sh/v1alpha1", "kind": "Device", "metadata": {"name": node_name}}
    return head | {"spec": {"devices": [gpu | {"minor": minor, "id": f"GPU-{minor}"} for minor in range(count)]}}


def pod_with_share(name, pool, percent):
    return pod(name, pool, resources={GPU_SHARE: str(percent)})
