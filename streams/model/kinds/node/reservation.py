"""Koordinator's node reservation: room that is kept for processes outside Kubernetes."""

import re

import msgspec

from streams.model.base.faults import Fault
from streams.model.base.fields import read_amounts, read_embedded
from streams.model.base.meta import Quantities, Wire
from streams.model.base.objects import Amounts

RESERVATION = "node.koordinator.sh/reservation"

_BATCH_RESOURCES = "kubernetes.io/batch-"  # Koordinator has already taken the reservation off these
_CPU_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_MILLICORES_PER_CPU = 1000


class _Reservation(Wire, frozen=True):
    resources: Quantities | None = None
    reserved_cpus: str | None = msgspec.field(default=None, name="reservedCPUs")
    apply_policy: str | None = None


_RESERVATION = msgspec.json.Decoder(_Reservation, float_hook=str)


def without_reservation(allocatable: Amounts, annotation: str) -> Amounts:
    reserved = _read_reserved(annotation)
    return {
        resource: amount if resource.startswith(_BATCH_RESOURCES) else max(0, amount - reserved.get(resource, 0))
        for resource, amount in allocatable.items()
    }


def _read_reserved(annotation: str) -> Amounts:
    """Nothing if any part is malformed, or if the policy leaves allocatable alone."""
    given = read_embedded(annotation, _RESERVATION)
    if given is None or given.apply_policy not in (None, "", "Default"):
        return {}
    try:
        reserved = read_amounts(given.resources or {}, "resources")
        if given.reserved_cpus:
            reserved["cpu"] = _count_cpus(given.reserved_cpus) * _MILLICORES_PER_CPU
    except Fault:
        return {}
    return reserved


def _count_cpus(cpu_list: str) -> int:
    """Of a list such as `0-3,8`. Its ranges may overlap, and may be too long to spell out."""
    count, first_uncounted = 0, 0
    for cpus in sorted(map(_read_range, cpu_list.split(",")), key=lambda cpus: cpus.start):
        count += len(range(max(cpus.start, first_uncounted), cpus.stop))
        first_uncounted = max(first_uncounted, cpus.stop)
    return count


def _read_range(text: str) -> range:
    found = _CPU_RANGE.fullmatch(text)
    cpus = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
    if not cpus:
        raise Fault("reservedCPUs", "must be numbers and rising ranges, such as 0-3,8")
    return cpus
