"""Builders of storage objects, for scenarios."""

HOSTNAME = "kubernetes.io/hostname"


def storage_class(name="local", provisioner="kubernetes.io/no-provisioner"):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    return {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}, **fields}


def claim(name, *, size="1Gi", of_class="local", uid=None, bound_to=None):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": of_class}
    spec |= {"resources": {"requests": {"storage": size}}} if size else {}
    metadata = {"namespace": "default", "name": name, "uid": uid or f"uid-{name}"}
    if bound_to:
        spec["volumeName"], metadata["annotations"] = bound_to, {"pv.kubernetes.io/bind-completed": "yes"}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


def volume(name, on=None, *, size="1Gi", of_class="local", claimed_by=None):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": of_class, "capacity": {"storage": size}}
    if on:
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [on]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    if claimed_by:
        spec["claimRef"] = {"namespace": "default", "name": claimed_by, "uid": f"uid-{claimed_by}"}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def mounts(*claim_names):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claim_names]


def binder_status(*writes, scheduler_name=""):
    return {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "schedulerName": scheduler_name, "writes": writes}
