from tests.twins import open_claims
from tests.twins.claims import affinity_holds, claim_named, claims_of, is_open, known_claims, volume_of
from tests.twins.objects import annotation, dig, labels_of, name_of
from tests.twins.profile import is_on, profile_for
from tests.twins.rejection import Rejection

NAME = "VolumeBinding"
BOUND = "pv.kubernetes.io/bind-completed"
CURRENT, BETA = "topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"
ZONE_LABELS = [prefix + word for prefix in (CURRENT, BETA) for word in ("zone", "region")]
NOT_WRITTEN = "the binder does not write volumes"
IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)


def fault(world, pod):
    """The message for a pod whose claims are not ready, or None."""
    found = [each for name, is_ephemeral in claims_of(pod) if (each := claim_fault(world, pod, name, is_ephemeral))]
    return min(found, key=lambda each: each[0])[1] if found else None


def claim_fault(world, pod, name, is_ephemeral):
    """The first fault's rank and message."""
    claim, text = claim_named(world, pod, name), f'persistentvolumeclaim "{name}"'
    if claim is None:
        return (
            0,
            f"waiting for ephemeral volume controller to create the {text}" if is_ephemeral else f"{text} not found",
        )
    volume = claim["spec"].get("volumeName", "")
    owners = [each["uid"] for each in dig(claim, "metadata", "ownerReferences", default=[]) if each.get("controller")]
    is_delayed, is_bound = is_open(world, claim), volume and annotation(claim, BOUND) is not None
    faults = [
        (dig(claim, "status", "phase") == "Lost", f'{text} bound to non-existent persistentvolume "{volume}"'),
        (dig(claim, "metadata", "deletionTimestamp"), f"{text} is being deleted"),
        (is_ephemeral and pod.uid not in owners, f"{text} was not created for this pod"),
        (is_delayed and not world.binder_does(pod, "volumes"), NOT_WRITTEN),
        (not is_delayed and not is_bound, "pod has unbound immediate PersistentVolumeClaims"),
        (not is_delayed and not volume_of(world, claim), f'persistentvolume "{volume}" not found'),
    ]
    return next(((rank, message) for rank, (is_so, message) in enumerate(faults, start=1) if is_so), None)


def entries(world, pod, node):
    """The `volumes` of a Decision that places the pod there."""
    return open_claims.meet(world, pod, node)[0] if is_on(profile_for(world.config, pod.json), NAME, "filter") else []


def reject(world, pod, node, args):
    if any(disks_clash(pod, other) for other in world.pods_on(node)):
        return Rejection(["node(s) had no available disk"], resolvable=True)
    claims = known_claims(world, pod)
    if any("ReadWriteOncePod" in claim["spec"]["accessModes"] and is_in_use(world, pod, claim) for claim in claims):
        return Rejection([IN_USE], resolvable=True)
    volumes = [volume for claim in claims if (volume := volume_of(world, claim))]
    if not all(affinity_holds(volume, node) for volume in volumes):
        return Rejection(["node(s) didn't match PersistentVolume's node affinity"], resolvable=False)
    if message := open_claims.meet(world, pod, node)[1]:
        return Rejection([message], resolvable=False)
    if not all(zones_hold(volume, node) for volume in volumes):
        return Rejection(["node(s) had no available volume zone"], resolvable=False)
    return None


def is_in_use(world, pod, claim):
    return any(
        other.node in world.nodes and other.namespace == pod.namespace and name_of(claim) in dict(claims_of(other))
        for other in world.pods.values()
    )


def disks_clash(pod, other):
    mine, theirs = (dig(each.json, "spec", "volumes", default=[]) for each in (pod, other))
    return any(
        is_same_disk(kind, one[kind], another[kind])
        for one in mine
        for another in theirs
        for kind in one.keys() & another.keys() & {"awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd"}
    )


def is_same_disk(kind, one, another):
    if kind != "awsElasticBlockStore" and one.get("readOnly") and another.get("readOnly"):
        return False
    if kind == "rbd" and not set(one["monitors"]) & set(another["monitors"]):
        return False
    return all(one.get(field) == another.get(field) for field in ("volumeID", "pdName", "iqn", "pool", "image"))


def zones_hold(volume, node):
    labels = labels_of(node)
    return not labels.keys() & ZONE_LABELS or all(
        labels.get(key, labels.get(key.replace(BETA, CURRENT))) in values.split("__")
        for key, values in labels_of(volume).items()
        if key in ZONE_LABELS
    )
