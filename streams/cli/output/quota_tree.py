"""Each cluster's quota tree, as its newest QuotaStatus records leave it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from streams.cli.output.outline import align, heading, walk
from streams.replay.plurals import count

_Status = Mapping[str, Any]

_QUOTAS_SHOWN = 50
_BUILT_IN = ("koordinator-default-quota", "koordinator-system-quota")
_UNLIMITED = 10**18  # Koordinator writes "no limit" as a number above this
_BYTE_UNITS = {"Ti": 2**40, "Gi": 2**30, "Mi": 2**20}


class QuotaTrees:
    def __init__(self) -> None:
        self._clusters: defaultdict[str, dict[str, _Status]] = defaultdict(dict)

    def add(self, status: _Status) -> None:
        quotas = self._clusters[status["cluster"]]
        if status.get("deleted") or _is_idle_built_in(status):
            quotas.pop(status["name"], None)
        else:
            quotas[status["name"]] = status

    def tables(self) -> Iterator[list[str]]:
        return (_table(cluster, quotas) for cluster, quotas in sorted(self._clusters.items()) if quotas)


def _is_idle_built_in(status: _Status) -> bool:
    return status["name"] in _BUILT_IN and set(status["request"].values()) <= {"0"}


def _table(cluster: str, quotas: dict[str, _Status]) -> list[str]:
    children: defaultdict[str | None, list[_Status]] = defaultdict(list)
    for _, status in sorted(quotas.items()):
        attached = status["parent"] in quotas and not status.get("problem")
        children[status["parent"] if attached else None].append(status)
    rows = [[heading("QUOTA", cluster), "RESOURCE", "MIN", "RUNTIME", "USED", ""]]
    for indent, status in list(walk(children[None], lambda parent: children[parent["name"]]))[:_QUOTAS_SHOWN]:
        rows += _rows(indent, status)
    lines = align(rows, numeric=(2, 3, 4))
    if len(quotas) > _QUOTAS_SHOWN:
        lines.append(f"and {count(len(quotas) - _QUOTAS_SHOWN, 'more quota')}; --output jsonl has them all")
    return lines


def _rows(indent: str, status: _Status) -> Iterator[list[str]]:
    name, problem = indent + status["name"], status.get("problem", "")
    # A Queue governs all that the nodes list, and most of that nobody asks for.
    is_queue = (status.get("object") or {}).get("kind") == "Queue"
    shown = {
        resource: used
        for resource, used in status["used"].items()
        if not is_queue or status["request"].get(resource, "0") != "0" or resource in status["min"]
    }
    if not shown:
        yield [name, "-", "", "", "", problem]
    for resource, used in shown.items():
        amounts = status["min"].get(resource, "0"), status["runtime"].get(resource, str(_UNLIMITED)), used
        yield [name, resource, *(_readable(resource, amount) for amount in amounts), problem]
        name = problem = ""


def _readable(resource: str, quantity: str) -> str:
    if not quantity.isdigit():
        return quantity
    amount = int(quantity)
    if amount >= _UNLIMITED:
        return "unlimited"
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        for unit, size in _BYTE_UNITS.items():
            if amount >= size:
                return f"{amount / size:.1f}".removesuffix(".0") + unit
    return quantity
