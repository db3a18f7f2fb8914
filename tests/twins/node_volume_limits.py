import math
from collections import Counter

from tests.twins.claims import class_of, known_claims, volume_of
from tests.twins.objects import dig, key_of, name_of
from tests.twins.open_claims import NO_PROVISIONER
from tests.twins.rejection import Rejection

NAME = "NodeVolumeLimits"
MESSAGE = "node(s) exceed max volume count"
# By the field of a volume: the provisioner, the CSI driver that stands in for it, and the field that names the disk.
IN_TREE = {
    "awsElasticBlockStore": ("kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID"),
    "gcePersistentDisk": ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName"),
    "azureDisk": ("kubernetes.io/azure-disk", "disk.csi.azure.com", "diskURI"),
    "cinder": ("kubernetes.io/cinder", "cinder.csi.openstack.org", "volumeID"),
    "portworxVolume": ("kubernetes.io/portworx-volume", "pxd.portworx.com", "volumeID"),
}
DRIVER_OF = {provisioner: driver for provisioner, driver, _ in IN_TREE.values()}


def reject(world, pod, node, args):
    if not (limits := limits_of(world, node)) or not (own := volumes_of(world, pod)):
        return None
    of_pods = volumes_of_all(world, world.pods_on(node))
    used, new = by_driver(of_pods | attached_to(world, node)), by_driver(own - of_pods)
    if any(new[driver] and used[driver] + new[driver] > limit for driver, limit in limits.items()):
        return Rejection([MESSAGE], resolvable=True)
    return None


def keeps_awaited_slot(world, pod, node):
    """Whether the pod shares a volume with victims alone, and the node's holders lack slots of that driver."""
    if not (limits := limits_of(world, node)) or not (holders := world.holders_against(pod, name_of(node))):
        return False
    of_pods = volumes_of_all(world, world.pods_on(node))
    staying = volumes_of_all(world, [other for other in world.pods_on(node) if not other.eviction])
    used, awaited = by_driver(of_pods | attached_to(world, node)), by_driver(volumes_of_all(world, holders) - of_pods)
    return any(
        awaited[driver] and used[driver] + awaited[driver] > limits.get(driver, math.inf)
        for driver, _ in volumes_of(world, pod) & (of_pods - staying)
    )


def volumes_of_all(world, pods):
    return {each for pod in pods for each in volumes_of(world, pod)}


def by_driver(volumes):
    return Counter(driver for driver, _ in volumes)


def limits_of(world, node):
    drivers = dig(world.objects["CSINode"], name_of(node), "spec", "drivers", default=[])
    return {each["name"]: count for each in drivers if (count := dig(each, "allocatable", "count")) is not None}


def volumes_of(world, pod):
    """Each is a driver and an id."""
    if "volumes" not in pod.json["spec"]:
        return set()
    found = [in_tree_disk(volume) for volume in pod.json["spec"]["volumes"]]
    found += [disk_of(world, claim) for claim in known_claims(world, pod)]
    return set(filter(None, found))


def disk_of(world, claim):
    if volume := volume_of(world, claim):
        return csi_disk(volume["spec"]) or in_tree_disk(volume["spec"])
    provisioner = class_of(world, claim).get("provisioner")
    if provisioner in (None, NO_PROVISIONER):
        return None
    return (DRIVER_OF.get(provisioner, provisioner), ("claim", key_of(claim["metadata"])))


def csi_disk(source):
    return (source["csi"]["driver"], source["csi"]["volumeHandle"]) if "csi" in source else None


def in_tree_disk(source):
    return next(((driver, source[kind][field]) for kind, (_, driver, field) in IN_TREE.items() if kind in source), None)


def attached_to(world, node):
    found = set()
    for spec in (attachment["spec"] for attachment in world.objects["VolumeAttachment"].values()):
        volume = world.objects["PersistentVolume"].get(spec["source"].get("persistentVolumeName"), {})
        if spec["nodeName"] == name_of(node) and (handle := dig(volume, "spec", "csi", "volumeHandle")):
            found.add((spec["attacher"], handle))
    return found
