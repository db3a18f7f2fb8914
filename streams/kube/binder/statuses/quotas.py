"""The status of an ElasticQuota and of a Queue."""

from streams.kube.binder.conditions import Json
from streams.kube.binder.statuses.records import QuotaStatus
from streams.model.base.quantity import parse_amount

_BINARY_SUFFIXES = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def usage_fields(field: str, quota: QuotaStatus, old: Json) -> Json:
    """The patch of that field, or none if it has these amounts already, however they are spelled."""
    present: Json = old[field] if isinstance(old.get(field), dict) else {}
    if present.keys() == quota.used.keys() and all(_is_same(name, present[name], quota.used[name]) for name in present):
        return {}
    # A merge patch keeps every key that it does not set to null.
    return {field: dict.fromkeys(present) | {name: _for_people(name, amount) for name, amount in quota.used.items()}}


def _is_same(resource: str, present: object, wanted: str) -> bool:
    try:
        return present == wanted or parse_amount(resource, present) == parse_amount(resource, wanted)
    except ValueError:
        return False


def _for_people(resource: str, quantity: str) -> str:
    """kubectl prints a quantity as it was written, and a record counts memory in bytes."""
    is_in_bytes = resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")
    if is_in_bytes and quantity.isdecimal() and (amount := int(quantity)):
        for suffix, size_bytes in _BINARY_SUFFIXES:
            if amount % size_bytes == 0:
                return f"{amount // size_bytes}{suffix}"
    return quantity
