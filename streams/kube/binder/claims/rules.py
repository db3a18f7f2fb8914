"""What a ResourceClaim, as just read, means for a Decision's entry: a change of its status, nothing, or a refusal."""

from streams.kube.binder.conditions import Json
from streams.kube.binder.step import BindRefused
from streams.model.records import ClaimEntry, PodReference

FINALIZER = "resource.kubernetes.io/delete-protection"

_CLEARED: Json = {"allocation": None, "devices": None, "reservedFor": None}  # a driver writes `devices`


def check_claim(claim: Json, entry: ClaimEntry) -> None:
    subject = f'ResourceClaim "{entry.claim}"'
    if not _is_meant(claim, entry):
        raise BindRefused(f"{subject} has been replaced by another of that name")
    if "deletionTimestamp" in claim["metadata"]:
        raise BindRefused(f"{subject} is being deleted")
    if _allocation(claim) and not _has_devices_of(claim, entry):
        raise BindRefused(f"{subject} has been allocated other devices")
    if not _allocation(claim) and (entry.allocated or entry.allocation is None):
        raise BindRefused(f"{subject} is no longer allocated")


def needs_finalizer(claim: Json) -> bool:
    """kube-controller-manager frees only the claims that have it."""
    return not _allocation(claim) and FINALIZER not in claim["metadata"].get("finalizers", ())


def reserving_status(claim: Json, entry: ClaimEntry, pod: PodReference) -> Json | None:
    """None if the claim is reserved for the pod already."""
    if _is_reserved_for(claim, pod):
        return None
    status = {"reservedFor": [*_consumers(claim), {"resource": "pods", "name": pod.name, "uid": pod.uid}]}
    return status if _allocation(claim) else status | {"allocation": entry.allocation}


def releasing_status(claim: Json, entry: ClaimEntry, pod: PodReference, node: str) -> Json | None:
    """None if there is nothing to give back. `node` is where the pod is bound, or empty."""
    if not _is_meant(claim, entry) or not _allocation(claim) or (node and _may_serve(claim, node)):
        return None
    others = [each for each in _consumers(claim) if each["uid"] != pod.uid]
    if entry.deallocate:
        return None if others else _CLEARED
    is_reserved = _is_reserved_for(claim, pod)
    if not others and not entry.allocated and (is_reserved or _has_devices_of(claim, entry)):
        return _CLEARED
    return {"reservedFor": others} if is_reserved else None


def _may_serve(claim: Json, node: str) -> bool:
    """A pod that a later Decision has bound may be running on these devices, unless they are another node's own."""
    terms = _allocation(claim).get("nodeSelector", {}).get("nodeSelectorTerms", ())
    named = [each["values"] for term in terms for each in term.get("matchFields", ()) if each["operator"] == "In"]
    return not named or any(node in names for names in named)


def _has_devices_of(claim: Json, entry: ClaimEntry) -> bool:
    present = _allocation(claim).get("devices", {}).get("results", ())
    decided = entry.allocation.devices.results if entry.allocation else ()
    return {(it["driver"], it["pool"], it["device"]) for it in present} == {
        (it.driver, it.pool, it.device) for it in decided
    }


def _is_meant(claim: Json, entry: ClaimEntry) -> bool:
    return entry.uid in ("", claim["metadata"]["uid"])


def _is_reserved_for(claim: Json, pod: PodReference) -> bool:
    return any(each["uid"] == pod.uid for each in _consumers(claim))


def _allocation(claim: Json) -> Json:
    """Empty if it has none."""
    return dict(claim.get("status", {}).get("allocation", {}))


def _consumers(claim: Json) -> list[Json]:
    return list(claim.get("status", {}).get("reservedFor", ()))
