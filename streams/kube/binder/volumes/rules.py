"""What a claim or volume, as just read, means for a promise: a patch, nothing, or a refusal."""

from collections.abc import Mapping

import orjson

from streams.kube.binder.conditions import Json
from streams.kube.binder.step import BindRefused
from streams.model.base.faults import Fault
from streams.model.base.selectors.objects import NodeSelector
from streams.model.codec.writing import read_object
from streams.model.kinds.storage.objects import PersistentVolume
from streams.model.records import VolumePromise

_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"


def volume_name(claim: Json) -> str:
    """Empty while the claim has no volume."""
    return str(claim["spec"].get("volumeName", ""))


def is_bound(claim: Json) -> bool:
    return bool(volume_name(claim)) and _BIND_COMPLETED in _annotations(claim)


def check_claim(claim: Json, promise: VolumePromise) -> None:
    if promise.uid not in ("", claim["metadata"]["uid"]):
        raise BindRefused(f'PVC "{promise.claim}" has been replaced by another of that name')
    if "deletionTimestamp" in claim["metadata"]:
        raise BindRefused(f'PVC "{promise.claim}" is being deleted')
    if promise.volume and volume_name(claim) not in ("", promise.volume):
        raise BindRefused(f'PVC "{promise.claim}" is bound to PV "{volume_name(claim)}", not to "{promise.volume}"')


def volume_patch(volume: Json, claim: Json) -> Json | None:
    """Reserves the volume for the claim. None if that is done already."""
    name, old = volume["metadata"]["name"], volume["spec"].get("claimRef")
    if "deletionTimestamp" in volume["metadata"]:
        raise BindRefused(f'PV "{name}" is being deleted')
    if old and not _refers_to(old, claim):
        raise BindRefused(f'PV "{name}" belongs to another claim')
    if old and old.get("uid"):
        return None
    identity = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    patch: Json = {"spec": {"claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity}}}
    # The mark lets Kubernetes clear the claimRef again, which it must never do to one that a user wrote.
    return patch if old else patch | {"metadata": {"annotations": {_BOUND_BY_CONTROLLER: "yes"}}}


def claim_patch(claim: Json, node: str) -> Json | None:
    """Has a provisioner make the claim's volume. None if one has been told already."""
    selected = _annotations(claim).get(_SELECTED_NODE)
    if not selected:
        return {"metadata": {"annotations": {_SELECTED_NODE: node}}}
    if not _is_provisioning_for(claim, node):
        raise BindRefused(f'PVC "{claim["metadata"]["name"]}" is being provisioned for node {selected}')
    return None


def check_still_reserved(volume: Json, claim: Json) -> None:
    if not _refers_to(volume["spec"].get("claimRef", {}), claim):
        raise BindRefused(
            f'PV "{volume["metadata"]["name"]}" is no longer reserved for PVC "{claim["metadata"]["name"]}"'
        )


def check_still_provisioning(claim: Json, node: str) -> None:
    """A provisioner gives up by taking the selected node away."""
    if not _is_provisioning_for(claim, node):
        raise BindRefused(f'provisioning failed for PVC "{claim["metadata"]["name"]}"')


def node_affinity(volume: Json) -> NodeSelector | None:
    """Read as a worker reads it, so that the two agree. None if every node reaches the volume."""
    try:
        read = read_object(PersistentVolume.kind, orjson.dumps(volume))
    except Fault as fault:
        raise BindRefused(f'PV "{volume["metadata"]["name"]}" cannot be read: {fault}') from None
    assert isinstance(read, PersistentVolume)
    return read.node_affinity


def selects(affinity: NodeSelector, labels: Mapping[str, str]) -> bool:
    terms = [term.on_labels for term in affinity if term.on_labels]
    return any(all(requirement.accepts(labels.get(requirement.key)) for requirement in term) for term in terms)


def _is_provisioning_for(claim: Json, node: str) -> bool:
    """Pods on many nodes may share a ReadWriteMany claim, and only one of those nodes can be its selected one."""
    selected = _annotations(claim).get(_SELECTED_NODE)
    return bool(selected) and (selected == node or "ReadWriteMany" in claim["spec"].get("accessModes", ()))


def _refers_to(reference: Json, claim: Json) -> bool:
    """A user who reserves a volume for a claim leaves the UID out."""
    metadata = claim["metadata"]
    is_named = (reference.get("namespace"), reference.get("name")) == (metadata["namespace"], metadata["name"])
    return is_named and reference.get("uid", "") in ("", metadata["uid"])


def _annotations(claim: Json) -> Mapping[str, str]:
    annotations: Mapping[str, str] = claim["metadata"].get("annotations", {})
    return annotations
