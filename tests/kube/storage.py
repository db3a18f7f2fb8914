"""Claims and volumes for a real API server, and the controllers that act on them."""

import json

from streams.demo.manifests import HOSTNAME
from tests.kube.installation import pod

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
DRIVER = "disk.example.com"

CONTROLLERS = ("persistentvolume-binder", "statefulset", "ephemeral-volume")  # which make and bind claims


def storage_class(name, provisioner=DRIVER):
    head = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    return head | {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}


def claim_spec(class_name, mode="ReadWriteOnce", size="1Gi"):
    return {"storageClassName": class_name, "accessModes": [mode], "resources": {"requests": {"storage": size}}}


def claim(name, class_name, **spec):
    head = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}}
    return head | {"spec": claim_spec(class_name, **spec)}


def volume(name, class_name, node_name, size="1Gi", **more):
    """A disk that only this node reaches."""
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node_name]}]}
    spec = {"storageClassName": class_name, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    spec |= {"local": {"path": f"/disks/{name}"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec | more}


def pod_with(name, pool, *claims, **more):
    names = [each["metadata"]["name"] for each in claims]
    volumes = [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in names]
    return pod(name, pool, volumes=volumes, **more)


def selected_node(site, manifest):
    return site.get(manifest)["metadata"].get("annotations", {}).get(SELECTED_NODE)


def provision(site, class_name):
    """One pass of an external provisioner: a volume on its selected node for each claim that Kubernetes hands over."""
    made = {each["metadata"]["name"] for each in _list(site, "persistentvolumes")}
    for each in _list(site, "persistentvolumeclaims"):
        metadata = each["metadata"]
        annotations, name = metadata.get("annotations", {}), f"pvc-{metadata['uid']}"
        is_handed_over = annotations.get("volume.kubernetes.io/storage-provisioner") == DRIVER
        is_wanted = each["spec"]["storageClassName"] == class_name and SELECTED_NODE in annotations
        if is_wanted and is_handed_over and name not in made:
            reference = {field: metadata[field] for field in ("namespace", "name", "uid")}
            csi = {"driver": DRIVER, "volumeHandle": name}
            site.create(volume(name, class_name, annotations[SELECTED_NODE], claimRef=reference, local=None, csi=csi))


def _list(site, plural):
    return json.loads(site.plane.call("GET", f"/api/v1/{plural}"))["items"]
