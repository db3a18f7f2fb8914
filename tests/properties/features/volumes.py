"""Claims, volumes and classes in every state, inline disks, and what Moorline cannot honour."""

from tests.properties.features.load import annotate
from tests.properties.features.neighbours import NAMESPACES
from tests.properties.story import Feature
from tests.twins.claims import claims_of
from tests.twins.device_share import RDMA
from tests.twins.unsupported import QOS_CLASS, RESERVATION, RESOURCE_SPEC
from tests.twins.volume_binding import BETA, BOUND, CURRENT

CLAIMS = ("data", "logs")
VOLUMES = ("pv-1", "pv-2", "pv-3")
KINDS = ("PersistentVolumeClaim", "PersistentVolume", "StorageClass")


def new_claim(story, namespace, name, owner_uid=""):
    spec = {"accessModes": [story.pick("ReadWriteOnce", "ReadWriteOncePod")], "storageClassName": "fast"}
    spec |= story.some({"volumeName": story.choice(VOLUMES)}, 0.85)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "owner", "uid": owner_uid, "controller": True}
    metadata = {"namespace": namespace, "name": name, "annotations": story.some({BOUND: "yes"}, 0.93)}
    metadata |= story.some({"deletionTimestamp": story.ago(0)}, 0.04) | (
        {"ownerReferences": [owner]} if owner_uid else {}
    )
    status = {"phase": "Lost" if story.chance(0.04) else "Bound"}
    return story.revised({"apiVersion": "v1", "kind": KINDS[0], "metadata": metadata, "spec": spec, "status": status})


def new_volume(story, name):
    zone = {"key": CURRENT + "zone", "operator": story.pick("In", "NotIn"), "values": ["east"]}
    by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    required = {"nodeSelectorTerms": [{"matchExpressions": [zone]} | story.some(by_name, 0.3)]}
    labels = story.some({story.pick(CURRENT, BETA) + "zone": story.pick("east", "east__west")}, 0.4)
    spec = story.some({"nodeAffinity": {"required": required}}, 0.4)
    metadata = {"name": name, "labels": labels}
    return story.revised({"apiVersion": "v1", "kind": KINDS[1], "metadata": metadata, "spec": spec})


def first_storage(story):
    yield from (new_volume(story, name) for name in story.some(VOLUMES, 0.9))
    yield from (new_claim(story, namespace, name) for namespace in NAMESPACES for name in story.some(CLAIMS, 0.9))


def set_claim(story):
    """One that a pod uses."""
    wanted = [(pod, *claim) for pod in story.world.pods.values() for claim in claims_of(pod)]
    for pod, name, is_ephemeral in story.one_of(wanted):
        yield new_claim(story, pod.namespace, name, pod.uid if is_ephemeral and story.chance(0.85) else "")


def set_volume(story):
    yield new_volume(story, story.choice(VOLUMES))


def set_class(story):
    fields = {"provisioner": "example.com/disk", "volumeBindingMode": story.pick("Immediate", "WaitForFirstConsumer")}
    yield story.revised({"apiVersion": "storage.k8s.io/v1", "kind": KINDS[2], "metadata": {"name": "fast"}, **fields})


def delete(story):
    for known in story.one_of(story.world.objects[story.choice(KINDS)].values()):
        yield story.deletion(known)


def lie_in_zone(story, node):
    node["metadata"]["labels"][story.pick(CURRENT, CURRENT, BETA) + "zone"] = story.pick("east", "west", "north")


def use_claim(story, pod):
    claim = {"persistentVolumeClaim": {"claimName": story.choice(CLAIMS)}}
    source = {"ephemeral": {"volumeClaimTemplate": {"spec": {}}}} if story.chance(0.2) else claim
    pod["spec"]["volumes"] = [{"name": "store", **source}]


def use_disk(story, pod):
    disks = {
        "awsElasticBlockStore": {"volumeID": "d"},
        "gcePersistentDisk": {"pdName": story.pick("d", "e")},
        "iscsi": {"iqn": "d"},
        "rbd": {"pool": "p", "image": "d", "monitors": story.pick(["m1"], ["m2"], ["m1", "m2"])},
    }
    kind = story.pick(*disks)
    others = [volume for volume in pod["spec"].get("volumes", []) if volume["name"] != "disk"]
    pod["spec"]["volumes"] = [*others, {"name": "disk", kind: disks[kind] | {"readOnly": story.chance(0.4)}}]


def ask_for_too_much(story, pod):
    match story.pick(0, 1, 1, 2, 3, 4):
        case 0:
            pod["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": "gpu"}]
        case 1:
            share = story.pick("koordinator.sh/gpu-core", "volcano.sh/vgpu-number", RDMA)
            pod["spec"]["containers"][0]["resources"] = {"limits": {share: "50"}}
        case 2:
            annotate(pod, RESERVATION, {"reservationSelector": {"app": "web"}})
        case 3:
            pod["spec"][story.pick("schedulingGroup", "workloadRef")] = {"name": "job"}
        case 4:
            annotate(pod, RESOURCE_SPEC, {"requiredCPUBindPolicy": "FullPCPUs"})
            pod["metadata"]["labels"][QOS_CLASS] = story.pick("LSE", "LSR", "LS")


FEATURE = Feature(
    opening=(first_storage, set_class),
    moves={set_claim: 5, set_volume: 2, set_class: 1, delete: 2},
    node_traits={lie_in_zone: 0.6},
    pod_traits={use_claim: 0.25, use_disk: 0.2, ask_for_too_much: 0.07},
)
