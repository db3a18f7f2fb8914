"""One object of each storage kind, with a secret wherever a real one may have it, and kubectl to apply them."""

import json

from tests.deploy.programs import run

SECRET = "hunter2"
DRIVER = "disk.example.com"
STORAGE = "storage.k8s.io/v1"

_REFERENCES = ("controllerPublish", "controllerExpand", "nodeStage", "nodePublish", "nodeExpand")


def kubectl(plane, *arguments, stdin=None):
    return run("kubectl", "--kubeconfig", plane.kubeconfig, *arguments, stdin=stdin)


def apply(plane, *objects):
    """Unlike a plain request, this copies each whole object into its last-applied-configuration."""
    kubectl(plane, "apply", "--validate=false", "-f-", stdin=as_list(objects))


def as_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def _object(api_version, kind, name, **fields):
    metadata = {"name": name, "annotations": {"volume.kubernetes.io/provisioner-deletion-secret-name": SECRET}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def storage_class(name):
    parameters = {"csi.storage.k8s.io/provisioner-secret-name": SECRET, "restuserkey": SECRET}
    fields = {"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer", "parameters": parameters}
    return _object(STORAGE, "StorageClass", name, **fields, mountOptions=[f"password={SECRET}"])


def _csi(name):
    references = {f"{step}SecretRef": {"name": SECRET, "namespace": SECRET} for step in _REFERENCES}
    return {"csi": {"driver": DRIVER, "volumeHandle": name, "volumeAttributes": {"key": SECRET}, **references}}


def volume(name, class_name, size="10Gi", source=None):
    spec = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": class_name}
    spec |= (source or _csi(name)) | {"mountOptions": [f"password={SECRET}"]}
    return _object("v1", "PersistentVolume", name, spec=spec)


def claim(name, class_name, size="5Gi"):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": class_name}
    return _object("v1", "PersistentVolumeClaim", name, spec=spec | {"resources": {"requests": {"storage": size}}})


def attachment(name, node_name, source):
    return _object(
        STORAGE, "VolumeAttachment", name, spec={"attacher": DRIVER, "nodeName": node_name, "source": source}
    )


def csi_driver(name):
    return _object(STORAGE, "CSIDriver", name, spec={"storageCapacity": True, "tokenRequests": [{"audience": SECRET}]})


def csi_node(name):
    return _object(
        STORAGE, "CSINode", name, spec={"drivers": [{"name": DRIVER, "nodeID": name, "allocatable": {"count": 8}}]}
    )


def capacity(name, class_name):
    return _object(STORAGE, "CSIStorageCapacity", name, storageClassName=class_name, nodeTopology={}, capacity="1Ti")


def every_kind(name):
    """Cinder stands for the in-tree sources that Moorline reads, and iSCSI for those that it does not."""
    reference = {"secretRef": {"name": SECRET, "namespace": SECRET}}
    iscsi = {"targetPortal": "portal", "iqn": "iqn.2026-01.com.example:disk", "lun": 0}
    return [
        storage_class(name),
        volume(name, name),
        volume(f"{name}-cinder", name, source={"cinder": {"volumeID": name} | reference}),
        volume(f"{name}-iscsi", name, source={"iscsi": iscsi | reference}),
        claim(name, name),
        attachment(name, name, {"persistentVolumeName": name}),
        attachment(f"{name}-inline", name, {"inlineVolumeSpec": _csi(name) | {"accessModes": ["ReadWriteOnce"]}}),
        csi_driver(name),
        csi_node(name),
        capacity(name, name),
    ]
