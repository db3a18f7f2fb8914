"""Classes, volumes, claims and what a CSI driver publishes. Few values, so that ties and exact fits are common."""

from tests.twins.claims import OLD_CLASS
from tests.twins.node_volume_limits import IN_TREE
from tests.twins.open_claims import NO_PROVISIONER
from tests.twins.topology_spread import HOSTNAME, ZONE

CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
DRIVER = "disk.example.com"
OLD_PROVISIONER, OLD_DRIVER, _ = IN_TREE["awsElasticBlockStore"]
PROVISIONERS = {"local": NO_PROVISIONER, "zonal": DRIVER, "old": OLD_PROVISIONER}  # by class
CLASSES = ("local", "local", "zonal", "zonal", "zonal", "old")
ZONES = ("east", "west")
ONCE, MANY = "ReadWriteOnce", "ReadWriteMany"


def manifest(story, kind, metadata, **fields):
    version = "v1" if kind in (CLAIM, VOLUME) else "storage.k8s.io/v1"
    return story.revised({"apiVersion": version, "kind": kind, "metadata": metadata, **fields})


def new_class(story, name):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]} for zone in story.some(ZONES, 0.6)]
    for topology in story.some(topologies, 0.3):
        topology["matchLabelExpressions"].append({"key": HOSTNAME, "values": ["n1", "n2", "m"]})
    return manifest(
        story,
        "StorageClass",
        {"name": name},
        provisioner=PROVISIONERS[name] if story.chance(0.9) else story.pick(*PROVISIONERS.values()),
        volumeBindingMode="WaitForFirstConsumer" if story.chance(0.95) else "Immediate",
        **story.some({"allowedTopologies": topologies}, 0.3),
    )


def reachable_from(key, value):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    return {"required": {"nodeSelectorTerms": [term]}}


def disk(story, name):
    """Now and then two volumes name one disk."""
    handle = name if story.chance(0.9) else "d"
    csi = {"csi": {"driver": DRIVER, "volumeHandle": handle}}
    return story.pick(csi, csi, csi, {"awsElasticBlockStore": {"volumeID": handle}}, {"local": {"path": "/mnt"}})


def new_volume(story, name, node_names):
    local, zonal = reachable_from(HOSTNAME, story.choice(node_names)), reachable_from(ZONE, story.choice(ZONES))
    spec = {
        "storageClassName": story.pick("local", "local", "local", "zonal"),
        "capacity": {"storage": story.pick("1Gi", "2Gi", "2Gi", "5Gi", "5Gi")},
        "accessModes": story.pick([ONCE], [ONCE, MANY], [ONCE, MANY, "ReadWriteOncePod"]),
        **story.some({"nodeAffinity": story.pick(local, local, zonal)}, 0.85),
        **disk(story, name),
    }
    metadata = {"name": name, "labels": story.some({"tier": "fast"}) | story.some({ZONE: story.choice(ZONES)}, 0.1)}
    made = manifest(story, VOLUME, metadata, spec=spec, status=story.some({"phase": "Available"}, 0.8))
    return story.decorate(made, [{set_apart: 0.12, name_class_the_old_way: 0.08}])


def new_claim(story, namespace, name, *, mode=None, class_name=None):
    spec = {
        "storageClassName": class_name or story.choice(CLASSES),
        "accessModes": [mode or story.pick(*[ONCE] * 6, MANY, MANY, MANY, "ReadWriteOncePod")],
        "resources": {"requests": {"storage": story.pick("1Gi", "1Gi", "2Gi", "2G", "5Gi")}},
        **story.some({"selector": {"matchLabels": {"tier": "fast"}}}, 0.12),
    }
    metadata = {"namespace": namespace, "name": name, "uid": f"claim-{story.serial()}"}
    made = manifest(story, CLAIM, metadata, spec=spec, status={"phase": "Pending"})
    return story.decorate(made, [{set_apart: 0.06, name_class_the_old_way: 0.08}])


def set_apart(story, claim_or_volume):
    claim_or_volume["spec"] |= story.pick(
        {"volumeMode": "Block"}, {"volumeMode": "Filesystem"}, {"volumeAttributesClassName": "gold"}
    )


def name_class_the_old_way(story, claim_or_volume):
    spec = claim_or_volume["spec"]
    claim_or_volume["metadata"].setdefault("annotations", {})[OLD_CLASS] = spec["storageClassName"]
    spec["storageClassName"] = story.choice(CLASSES)


def new_driver(story):
    return manifest(story, "CSIDriver", {"name": DRIVER}, spec=story.some({"storageCapacity": story.chance(0.8)}, 0.9))


def new_capacity(story, name):
    topology = story.pick({}, *({"matchLabels": {ZONE: zone}} for zone in ZONES * 2))
    return manifest(
        story,
        "CSIStorageCapacity",
        {"namespace": story.pick("default", "kube-system"), "name": name},
        storageClassName=story.pick("zonal", "zonal", "zonal", "zonal", "local"),
        **story.some({"nodeTopology": topology, "capacity": story.pick("1Gi", "2Gi", "9Gi", "9Gi")}, 0.93),
        **story.some({"maximumVolumeSize": story.pick("0", "2Gi", "5Gi")}, 0.25),
    )


def new_csi_node(story, name):
    drivers = [
        {"name": driver, "nodeID": name, **story.some({"allocatable": {"count": story.pick(0, 1, 1, 2, 2, 3)}}, 0.9)}
        for driver in story.some([DRIVER, OLD_DRIVER], 0.85)
    ]
    return manifest(story, "CSINode", {"name": name}, spec={"drivers": drivers})


def new_attachment(story, volume_name, node_name, attacher=DRIVER):
    spec = {"attacher": attacher, "nodeName": node_name, "source": {"persistentVolumeName": volume_name}}
    return manifest(story, "VolumeAttachment", {"name": f"{volume_name}-{node_name}"}, spec=spec)
