"""How a pod's open claims would be met on one node."""

from tests.twins.claims import affinity_holds, class_name, class_of, is_open, known_claims
from tests.twins.objects import annotation, dig, key_of, labels_of, name_of, uid_of
from tests.twins.selectors import selects
from tests.twins.units import amount

SELECTED_NODE = "volume.kubernetes.io/selected-node"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
NO_STORAGE = "node(s) did not have enough free storage"


def meet(world, pod, node):
    """The Decision's `volumes`, and the message that rejects the node, if any."""
    claims = [claim for claim in known_claims(world, pod) if is_open(world, claim)]
    if any(size_of(claim) is None for claim in claims):
        return [], NO_VOLUME
    entries, faults = [], set()
    for claim in sorted(claims, key=size_of):
        volume, fault = meet_one(world, pod, claim, node, [entry.get("volume") for entry in entries])
        how = {"volume": name_of(volume)} if volume else {"provision": True}
        entries.append({"claim": name_of(claim), "uid": uid_of(claim), **how})
        faults.add(fault)
    first_fault = next((each for each in (NO_VOLUME, NO_STORAGE) if each in faults), None)
    return sorted(entries, key=lambda entry: entry["claim"]), first_fault


def meet_one(world, pod, claim, node, taken):
    """The volume, or None to provision one, and what stands in the way."""
    if selected := selected_node(world, pod, claim, node):
        return None, provisioning_fault(world, claim, node) if selected == name_of(node) else NO_VOLUME
    suitable = sorted((each for each in world.objects["PersistentVolume"].values() if suits(each, claim)), key=name_of)
    promised = {promise.volume for promise in promises_to(world, claim)}
    if reserved := [volume for volume in suitable if is_reserved_for(volume, claim, promised)]:
        return reserved[0], None if affinity_holds(reserved[0], node) else NO_VOLUME
    given = {*taken, *(promise.volume for promise in world.promises())}
    free = [each for each in suitable if name_of(each) not in given and is_offered(each) and serves(each, claim)]
    if reachable := [volume for volume in free if affinity_holds(volume, node)]:
        return min(reachable, key=capacity_of), None
    return None, provisioning_fault(world, claim, node)


def selected_node(world, pod, claim, node):
    if annotated := annotation(claim, SELECTED_NODE):
        return annotated
    nodes = [promise.node for promise in promises_to(world, claim) if not promise.volume]
    if nodes and pod.key in world.tried_together and "ReadWriteMany" in claim["spec"]["accessModes"]:
        return name_of(node)
    return nodes[0] if nodes else None


def promises_to(world, claim):
    return [promise for promise in world.promises() if promise.claim == key_of(claim["metadata"])]


def size_of(claim):
    return bytes_in(dig(claim, "spec", "resources", "requests", "storage"))


def capacity_of(volume):
    return bytes_in(dig(volume, "spec", "capacity", "storage")) or 0


def bytes_in(quantity):
    return None if quantity is None else amount("storage", quantity)


def suits(volume, claim):
    is_alike = grade_of(volume) == grade_of(claim)
    return is_alike and not dig(volume, "metadata", "deletionTimestamp") and capacity_of(volume) >= size_of(claim)


def grade_of(claim_or_volume):
    spec = claim_or_volume["spec"]
    return class_name(claim_or_volume), spec.get("volumeMode", "Filesystem"), spec.get("volumeAttributesClassName", "")


def is_reserved_for(volume, claim, promised):
    return refers_to(volume, claim) if "claimRef" in volume["spec"] else name_of(volume) in promised


def refers_to(volume, claim):
    reference = volume["spec"].get("claimRef")
    is_named = reference is not None and key_of(reference) == key_of(claim["metadata"])
    return is_named and reference.get("uid", "") in ("", uid_of(claim))


def is_offered(volume):
    return dig(volume, "status", "phase", default="Available") == "Available" and "claimRef" not in volume["spec"]


def serves(volume, claim):
    has_modes = set(claim["spec"]["accessModes"]) <= set(volume["spec"].get("accessModes", []))
    return has_modes and selects(claim["spec"].get("selector", {}), labels_of(volume))


def provisioning_fault(world, claim, node):
    storage_class = class_of(world, claim)
    provisioner, topologies = storage_class.get("provisioner"), storage_class.get("allowedTopologies")
    if provisioner in (None, NO_PROVISIONER) or (topologies and not any(lies_in(each, node) for each in topologies)):
        return NO_VOLUME
    is_tracked = dig(world.objects["CSIDriver"], provisioner, "spec", "storageCapacity")
    capacities = world.objects["CSIStorageCapacity"].values()
    return NO_STORAGE if is_tracked and not any(has_room(each, claim, node) for each in capacities) else None


def lies_in(topology, node):
    return all(labels_of(node).get(each["key"]) in each["values"] for each in topology["matchLabelExpressions"])


def has_room(capacity, claim, node):
    most = bytes_in(capacity.get("maximumVolumeSize", capacity.get("capacity")))
    is_here = capacity["storageClassName"] == class_name(claim) and selects(
        capacity.get("nodeTopology"), labels_of(node)
    )
    return is_here and most is not None and most >= size_of(claim)
