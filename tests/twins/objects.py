"""Reading raw Kubernetes JSON."""

import json

from tests.twins.units import amounts, instant_us

NODE_RESERVATION = "node.koordinator.sh/reservation"


def dig(value, *path, default=None):
    for field in path:
        value = value.get(field)
        if value is None:
            return default
    return value


def name_of(thing):
    return thing["metadata"]["name"]


def uid_of(thing):
    return thing["metadata"].get("uid", "")


def key_of(metadata):
    return f"{metadata.get('namespace') or 'default'}/{metadata['name']}"


def owner_of(thing):
    """As a status record names it."""
    metadata = {field: thing["metadata"].get(field, "") for field in ("namespace", "name", "uid")}
    return {"apiVersion": thing["apiVersion"], "kind": thing["kind"], **metadata}


def is_volcanos(thing):
    return thing["apiVersion"].startswith("scheduling.volcano.sh/")


def labels_of(thing):
    return dig(thing, "metadata", "labels", default={})


def annotation(thing, key):
    return dig(thing, "metadata", "annotations", key)


def age_order(thing):
    """Sorts the oldest first, and before it those with no creation time."""
    created_us = instant_us(dig(thing, "metadata", "creationTimestamp"))
    return created_us is not None, created_us or 0


def condition(pod, kind):
    return next((entry for entry in dig(pod, "status", "conditions", default=[]) if entry["type"] == kind), {})


def allocatable(node):
    listed = dig(node, "status", "allocatable")
    size = amounts(dig(node, "status", "capacity") if listed is None else listed)
    for resource, amount in reserved(node).items():
        if resource in size and not resource.startswith("kubernetes.io/batch-"):
            size[resource] = max(0, size[resource] - amount)
    return size


def reserved(node):
    try:
        reservation = json.loads(annotation(node, NODE_RESERVATION) or "{}")
        resources = amounts(reservation.get("resources"))
        if reservation.get("reservedCPUs"):
            ranges = [[int(end) for end in part.split("-")] for part in reservation["reservedCPUs"].split(",")]
            resources["cpu"] = 1000 * len({cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)})
    except ValueError:
        return {}
    return resources if reservation.get("applyPolicy", "") in ("", "Default") else {}


def containers(pod):
    return dig(pod, "spec", "containers", default=[])


def init_containers(pod):
    return dig(pod, "spec", "initContainers", default=[])


def is_sidecar(init_container):
    return init_container.get("restartPolicy") == "Always"


def lasting_containers(pod):
    return containers(pod) + [container for container in init_containers(pod) if is_sidecar(container)]
