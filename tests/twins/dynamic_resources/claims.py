from tests.twins.dynamic_resources.devices import NOT_COMPILING
from tests.twins.objects import dig, key_of, name_of, uid_of
from tests.twins.rejection import Prose

NAME = "DynamicResources"
NOT_AVAILABLE = "resourceclaim not available on the node"
NOT_WRITTEN = "the binder does not write resourceClaims"


def claim_names(pod):
    """Each with whether it came by the status. None stands for one that is not made yet."""
    statuses = {
        each["name"]: each.get("resourceClaimName", "") for each in pod.json["status"].get("resourceClaimStatuses", [])
    }
    names = {}
    for entry in pod.json["spec"].get("resourceClaims", []):
        names.setdefault(
            entry.get("resourceClaimName") or statuses.get(entry["name"]), "resourceClaimName" not in entry
        )
    return {name: is_own for name, is_own in names.items() if name != ""}


def known_claims(world, pod):
    found = (world.objects["ResourceClaim"].get(f"{pod.namespace}/{name}") for name in claim_names(pod))
    return list(filter(None, found))


def alternatives_of(request):
    """Each with its full name."""
    if "exactly" in request:
        return [(request["name"], request["exactly"])]
    return [(f"{request['name']}/{each['name']}", each) for each in request["firstAvailable"]]


def all_alternatives(claim):
    return [each for request in claim["spec"]["devices"]["requests"] for each in alternatives_of(request)]


def selectors_of(world, claim, alternative):
    """Each expression with its title."""
    class_name = alternative["deviceClassName"]
    owners = {
        f"class {class_name}": world.objects["DeviceClass"][class_name]["spec"],
        f"claim {key_of(claim['metadata'])}": alternative,
    }
    return [
        (f"{owner}: selector #{index}", selector["cel"]["expression"])
        for owner, fields in owners.items()
        for index, selector in enumerate(fields.get("selectors", []))
    ]


def promised(world):
    """Each claim's key with an allocation."""
    return [each for key in sorted(world.pods) for each in world.pods[key].claim_promises]


def settled(world, claim):
    promises = (allocation for key, allocation in promised(world) if key == key_of(claim["metadata"]))
    return dig(claim, "status", "allocation") or next(promises, None)


def device_ids(allocation):
    results = allocation["devices"]["results"]
    return {(each["driver"], each["pool"], each["device"]) for each in results if not each.get("adminAccess")}


def holdings(world):
    """Each claim's key with the devices of one of its allocations."""
    shown = [(key, dig(claim, "status", "allocation")) for key, claim in world.objects["ResourceClaim"].items()]
    return [(key, device_ids(allocation)) for key, allocation in shown + promised(world) if allocation]


def other_users(world, pod, claim, placed_too=()):
    reserving = {each["uid"] for each in dig(claim, "status", "reservedFor", default=[])}
    placed = [other for other in world.pods.values() if other.node or other.key in placed_too]
    return (reserving | {other.uid for other in placed if claim in known_claims(world, other)}) - {pod.uid}


def fault(world, pod):
    return next(faults(world, pod), None) if claim_names(pod) else None


def faults(world, pod):
    names, claims = claim_names(pod), known_claims(world, pod)
    if not world.binder_does(pod, "resourceClaims"):
        yield NOT_WRITTEN
    if None in names:
        yield f'pod "{pod.key}": ResourceClaim not created yet'
    for name in names:
        if name not in map(name_of, claims):
            yield f'could not find ResourceClaim "{pod.namespace}/{name}"'
    for claim in claims:
        if "deletionTimestamp" in claim["metadata"]:
            yield f'resourceclaim "{name_of(claim)}" is being deleted'
    for claim in claims:
        if names[name_of(claim)] and pod.uid not in [
            each["uid"] for each in claim["metadata"].get("ownerReferences", [])
        ]:
            yield f"ResourceClaim {key_of(claim['metadata'])} was not created for pod {pod.key} (pod is not owner)"
    for claim in claims:
        if len(other_users(world, pod, claim)) >= 256:
            yield "resourceclaim in use"
    for claim in (claim for claim in claims if settled(world, claim)):
        own = device_ids(settled(world, claim))
        if rivals := [key for key, held in holdings(world) if own & held and key != key_of(claim["metadata"])]:
            yield f'resourceclaim "{name_of(claim)}" shares a device with "{min(rivals)}"'
    yield from unsettled_faults(world, [claim for claim in claims if settled(world, claim) is None])


def unsettled_faults(world, claims):
    wanted = [(claim, name, alternative) for claim in claims for name, alternative in all_alternatives(claim)]
    for _, name, alternative in wanted:
        if alternative["deviceClassName"] not in world.objects["DeviceClass"]:
            yield f"request {name}: device class {alternative['deviceClassName']} does not exist"
    if any("capacity" in alternative for _, _, alternative in wanted):
        yield "Moorline does not read capacity"
    for claim, _, alternative in wanted:
        for title, expression in selectors_of(world, claim, alternative):
            if expression == NOT_COMPILING:
                yield Prose(f"{title}: CEL compile error: ")


def deallocations(world, pod, outcome, placed_too=()):
    """The further fields of the Decision of a pod that waits."""
    messages = [str(reason["message"]) for reason in outcome["reasons"] if reason["plugin"] == NAME]
    if outcome["node"] or not any(text == NOT_AVAILABLE or "shares a device" in text for text in messages):
        return {}
    entries = [
        {"claim": name_of(claim), "uid": uid_of(claim), "deallocate": True}
        for claim in sorted(known_claims(world, pod), key=name_of)
        if dig(claim, "status", "allocation") and not other_users(world, pod, claim, placed_too)
    ]
    return {"resourceClaims": entries} if entries else {}
