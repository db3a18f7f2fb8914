"""The clouds' disks that a pod or a PersistentVolume may name directly. A CSI driver attaches each of them now."""

from typing import NamedTuple

from msgspec import field

from streams.model.base.meta import Text, Wire

_AWS = "ebs.csi.aws.com"
_GCE = "pd.csi.storage.gke.io"
_AZURE = "disk.csi.azure.com"
_CINDER = "cinder.csi.openstack.org"
_PORTWORX = "pxd.portworx.com"

_DRIVER_OF_PROVISIONER = {
    "kubernetes.io/aws-ebs": _AWS,
    "kubernetes.io/gce-pd": _GCE,
    "kubernetes.io/azure-disk": _AZURE,
    "kubernetes.io/cinder": _CINDER,
    "kubernetes.io/portworx-volume": _PORTWORX,
}


class Attachable(NamedTuple):
    """A volume as its CSI driver knows it."""

    driver: str
    id: str


class NumberedDisk(Wire, frozen=True):
    volume_id: Text = field(default="", name="volumeID")


class AwsDisk(Wire, frozen=True):
    volume_id: Text = field(name="volumeID")


class GceDisk(Wire, frozen=True):
    pd_name: Text
    read_only: bool = False


class AzureDisk(Wire, frozen=True):
    disk_uri: Text = field(default="", name="diskURI")


class CloudDisks(Wire, frozen=True, kw_only=True):
    aws_elastic_block_store: AwsDisk | None = None
    gce_persistent_disk: GceDisk | None = None
    azure_disk: AzureDisk | None = None
    cinder: NumberedDisk | None = None
    portworx_volume: NumberedDisk | None = None


def driver_of(provisioner: str) -> str:
    return _DRIVER_OF_PROVISIONER.get(provisioner, provisioner)


def find_attachable(source: CloudDisks) -> Attachable | None:
    if aws := source.aws_elastic_block_store:
        return Attachable(_AWS, aws.volume_id)
    if gce := source.gce_persistent_disk:
        return Attachable(_GCE, gce.pd_name)
    if azure := source.azure_disk:
        return Attachable(_AZURE, azure.disk_uri)
    if cinder := source.cinder:
        return Attachable(_CINDER, cinder.volume_id)
    if portworx := source.portworx_volume:
        return Attachable(_PORTWORX, portworx.volume_id)
    return None
