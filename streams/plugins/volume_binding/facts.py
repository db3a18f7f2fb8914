"""How a claim stands, for `why`."""

from collections import Counter
from typing import Any

from msgspec import to_builtins

from streams.engine.cluster.binders import binder_status_name, binder_writes
from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.plugins.volume_binding.claims import is_open
from streams.plugins.volume_binding.inventory import Inventory, is_claimed_by_another
from streams.plugins.volume_binding.promises import promises_in


def claim_facts(cluster: Cluster, inventory: Inventory, pod: PodState, claim: PersistentVolumeClaim) -> dict[str, Any]:
    promise = next((each for each in promises_in(pod.allocations) if each.claim == claim.name), None)
    facts = {
        "name": claim.name,
        "volume": claim.volume_name or None,
        "selectedNode": claim.selected_node or None,
        "promise": to_builtins(promise),
    }
    if pod.pending and (problem := _problem(cluster, pod, claim)):
        facts["problem"] = problem
    if pod.pending and is_open(cluster, claim) and not claim.selected_node:
        volumes = cluster.all(PersistentVolume).values()
        of_class = (volume for volume in volumes if volume.grade.storage_class == claim.grade.storage_class)
        facts["volumesOfClass"] = dict(sorted(Counter(_verdict(inventory, claim, each) for each in of_class).items()))
    return facts


def _problem(cluster: Cluster, pod: PodState, claim: PersistentVolumeClaim) -> str:
    """What somebody other than Moorline has yet to do, where the Decision's message does not say."""
    class_name = claim.grade.storage_class
    if claim.volume_name:
        return "" if claim.bind_completed else "the volume controller has not marked it bind-completed"
    if not class_name:
        return "it names no storage class, so the volume controller must bind it first"
    if class_name not in cluster.all(StorageClass):
        return f"storage class {class_name} is unknown"
    if not is_open(cluster, claim):
        return f"class {class_name} binds immediately, so the volume controller or its provisioner must act first"
    if not binder_writes(cluster, pod, "volumes"):
        name = binder_status_name(cluster, pod)
        whose = f"scheduler name {name}" if name else "every scheduler name"
        return "no BinderStatus has come" if name is None else f"the BinderStatus for {whose} does not list volumes"
    if claim.selected_node and not cluster.nodes.known(claim.selected_node):
        return "that node is gone; remove the claim's annotation volume.kubernetes.io/selected-node"
    return ""


def _verdict(inventory: Inventory, claim: PersistentVolumeClaim, volume: PersistentVolume) -> str:
    """The first reason to pass the volume over, whatever the node."""
    promised_to = set(inventory.promised.get(volume.name, {}).values())
    reasons = {
        "being deleted": volume.terminating,
        "claimed by another": is_claimed_by_another(volume, claim),
        "promised to another": promised_to - {claim.key},
        "of another volume mode or attributes class": volume.grade != claim.grade,
        "too small": volume.capacity_bytes < (claim.size_bytes or 0),
        "kept for it": volume.claim_ref or promised_to,
        "not Available": not volume.available,
        "without its access modes": not claim.access_modes <= volume.access_modes,
        "outside its selector": claim.selector and not claim.selector.matches(volume.labels),
    }
    return next((reason for reason, applies in reasons.items() if applies), "suitable")
