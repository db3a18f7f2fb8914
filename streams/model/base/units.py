"""Amounts as people read them. Records keep the exact quantities of `format_amount`."""

from streams.model.base.quantity import format_amount

_BYTE_UNITS = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_MOST_OF_A_UNIT = 99_999


def with_unit(resource: str, amount: int) -> str:
    """Still a Kubernetes quantity. Bytes are exact where that is short, as `1536Mi` is, and else rounded."""
    if not (resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")):
        return format_amount(resource, amount)
    fitting = [(unit, size) for unit, size in _BYTE_UNITS.items() if amount >= size]
    for unit, size in fitting:
        if amount % size == 0 and amount // size <= _MOST_OF_A_UNIT:
            return f"{amount // size}{unit}"
    return f"{amount / fitting[0][1]:.2f}{fitting[0][0]}" if fitting else str(amount)
