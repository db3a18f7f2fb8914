"""Reading raw Kubernetes JSON."""

from tests.twins.units import amounts, instant_us


def dig(value, *path, default=None):
    for field in path:
        value = value.get(field)
        if value is None:
            return default
    return value


def name_of(thing):
    return thing["metadata"]["name"]


def key_of(metadata):
    return f"{metadata.get('namespace') or 'default'}/{metadata['name']}"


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
    return amounts(dig(node, "status", "capacity") if listed is None else listed)


def containers(pod):
    return dig(pod, "spec", "containers", default=[])


def init_containers(pod):
    return dig(pod, "spec", "initContainers", default=[])


def is_sidecar(init_container):
    return init_container.get("restartPolicy") == "Always"


def lasting_containers(pod):
    return containers(pod) + [container for container in init_containers(pod) if is_sidecar(container)]
