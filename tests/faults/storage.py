"""The cluster's volumes. No event shows who has a static one, so only a promise keeps it from a second claim."""

from streams.demo.manifests import ZONE

KEPT, PASSING = "kept", "passing"  # classes: for pods that stay through every fault, and for those that come and go


def bound_claim_and_volume():
    bound = {"name": "data", "namespace": "default", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    claim = {"metadata": bound, "spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}}
    return [_volume("disk", **_only_in("rack-0")), {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **claim}]


def static_supply(racks, kept_count):
    """With fewer passing volumes than pods that want one."""
    kept = [_static_volume(f"{KEPT}-{number}", KEPT) for number in range(kept_count)]
    passing = [_static_volume(f"{PASSING}-{rack}", PASSING, **_only_in(rack)) for rack in racks]
    return [_static_class(KEPT), _static_class(PASSING), *kept, *passing]


def open_claim(name, class_name):
    spec = {"storageClassName": class_name, "accessModes": ["ReadWriteOnce"]}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "namespace": "default", "uid": f"uid-{name}"},
        "spec": spec | {"resources": {"requests": {"storage": "1Gi"}}},
    }


def mounts(claim_name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim_name}}]


def _static_class(name):
    fields = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}, **fields}


def _static_volume(name, class_name, **spec):
    return _volume(
        name, storageClassName=class_name, accessModes=["ReadWriteOnce"], capacity={"storage": "1Gi"}, **spec
    )


def _volume(name, **spec):
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def _only_in(rack):
    terms = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [rack]}]}]
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
