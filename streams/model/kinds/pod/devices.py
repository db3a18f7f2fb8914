"""What a pod says of devices: its ResourceClaims, its share of GPUs, and the GPUs that it was given."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated

import msgspec
from msgspec import Meta

from streams.model.base import limits
from streams.model.base.faults import Fault
from streams.model.base.fields import read_amounts, read_embedded
from streams.model.base.gpu_names import (
    GPU_CORE,
    GPU_MEMORY,
    GPU_MEMORY_RATIO,
    OLDER_GPU_NAMES,
    SHARE_PREFIXES,
    UNASSIGNED_PREFIXES,
    WHOLE_GPU_NAMES,
)
from streams.model.base.meta import Count, ObjectId, Quantities, Text, Wire
from streams.model.base.objects import Amounts
from streams.model.kinds.pod import wire
from streams.model.kinds.pod.objects import Claim, Shape
from streams.model.kinds.pod.requests import Demand
from streams.model.records import GpuShare

USUAL_RESOURCES = frozenset({"cpu", "memory", "ephemeral-storage"})

# Each narrows the choice of GPUs in a way that Moorline does not know.
GPU_HINTS = frozenset(
    f"scheduling.koordinator.sh/{name}"
    for name in ("device-allocate-hint", "device-joint-allocate", "gpu-partition-spec", "numa-topology-spec")
)


class _AllocatedGpu(Wire, frozen=True):
    minor: Count = 0
    id: Text = ""
    resources: Quantities = {}


class _Allocated(Wire, frozen=True):
    gpu: Annotated[tuple[_AllocatedGpu, ...], Meta(max_length=limits.MOST_DEVICES)] = ()


_ALLOCATED = msgspec.json.Decoder(_Allocated, float_hook=str)


def find_resource_claims(
    entries: tuple[wire.PodResourceClaim, ...], statuses: tuple[wire.PodResourceClaim, ...], metadata: ObjectId
) -> tuple[Claim, ...]:
    """In order, and each once. One that is yet to be made from its template has no name.

    It has an owner all the same, so that pods whose Decisions must name different pods do not share a shape.
    """
    made = {status.name: status.resource_claim_name for status in statuses}
    claims: dict[str, Claim] = {}
    for entry in entries:
        if name := entry.resource_claim_name:
            claims.setdefault(name, Claim(name))
        elif entry.name not in made:
            claims.setdefault("", Claim("", owner_uid=metadata.uid or metadata.name))
        elif name := made[entry.name]:
            claims.setdefault(name, Claim(name, owner_uid=metadata.uid))
    return tuple(claims.values())


def asks_for_devices(shape: Shape) -> bool:
    """In any way but whole GPUs of one name, which a kubelet can hand out by itself."""
    whole_names = WHOLE_GPU_NAMES.intersection(shape.requests)
    if shape.resource_claims or len(whole_names) > 1 or (whole_names and shape.gpu_hint):
        return True
    return any(name.startswith(SHARE_PREFIXES + UNASSIGNED_PREFIXES) for name in shape.requests)


def rename_older_gpus(demand: Demand) -> Demand:
    """An older name stays where the pod uses the newer one too, since it is unclear whether the two add up."""

    def rename(amounts: Amounts) -> Amounts:
        names = {old: new for old, new in OLDER_GPU_NAMES.items() if new not in amounts}
        return dict(sorted((names.get(name, name), amount) for name, amount in amounts.items()))

    return Demand(
        rename(demand.requests),
        rename(demand.padded_requests),
        rename(demand.scored_requests),
        rename(demand.spec_requests),
        rename(demand.spec_limits),
        demand.best_effort,
    )


def read_gpu_shares(annotation: str) -> tuple[GpuShare, ...]:
    """Empty if the annotation is malformed."""
    allocated = read_embedded(annotation, _ALLOCATED)
    try:
        return tuple(map(_read_share, allocated.gpu)) if allocated else ()
    except Fault:
        return ()


def _read_share(gpu: _AllocatedGpu) -> GpuShare:
    amounts = read_amounts(gpu.resources, "")
    return GpuShare(
        type="gpu",
        minor=gpu.minor,
        id=gpu.id,
        core=amounts.get(GPU_CORE, 0),
        memory_ratio=amounts.get(GPU_MEMORY_RATIO, 0),
        memory_bytes=amounts.get(GPU_MEMORY, 0),
    )
