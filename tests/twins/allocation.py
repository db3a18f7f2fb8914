"""What the two resource scores share."""

from tests.twins.objects import allocatable

DEFAULT_RESOURCES = [{"name": "cpu"}, {"name": "memory"}]
ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


def allocations(resources, node, asked, taken):
    """(weight, requested, allocatable) for each configured resource that takes part in this node's score."""
    for entry in resources:
        name = entry["name"]
        size = allocatable(node).get(name, 0)
        if size and (name in ALWAYS_SCORED or asked[name]):
            yield entry.get("weight") or 1, min(size, taken[name] + asked[name]), size
