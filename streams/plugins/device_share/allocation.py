"""The GPUs that a pod is given, and how koordlet is told."""

from collections.abc import Callable

from msgspec import json

from streams.engine.indexes.nominees import strength
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.gpu_names import DEVICE_ALLOCATED, GPU_CORE, GPU_MEMORY, GPU_MEMORY_RATIO
from streams.model.kinds.gpu.objects import Device
from streams.model.records import GpuShare, GpuShares
from streams.plugins.device_share.fit import Demand, Fit, NodeGpus, judge, taken_from
from streams.plugins.device_share.ledger import Ledger, NodeBookings, booking_for

Shares = tuple[GpuShare, ...]


def shares_on(gpus: NodeGpus, device: Device | None, demand: Demand | None) -> Shares | None:
    """None if the kubelet chooses, and empty if the pod does not fit."""
    if demand is None or not demand.ask.count:
        return None
    fit, chosen = judge(gpus, demand)
    if fit is Fit.LEFT_TO_KUBELET:
        return None
    ids = {gpu.minor: gpu.id for gpu in device.gpus} if device else {}
    taken = ((gpu.minor, taken_from(gpu, demand.ask)) for gpu in sorted(chosen, key=lambda gpu: gpu.minor))
    return tuple(
        GpuShare(type="gpu", minor=minor, id=ids[minor], core=core, memory_ratio=ratio, memory_bytes=memory_bytes)
        for minor, (core, ratio, memory_bytes) in taken
    )


def shares_awaited(
    ledger: Ledger,
    pod: PodState,
    node: NodeState,
    device: Device | None,
    demand_of: Callable[[PodState], Demand | None],
) -> Shares | None:
    """What a nominee would take once the node's victims are gone, and the nominees before it have taken theirs."""
    staying = NodeBookings(
        (other, booking)
        for other, booking in ledger.bookings_on(node).by_pod.items()
        if not (other.departure or other.key in node.nominees)
    )
    for nominee in sorted(node.nominees.values(), key=lambda nominee: (-strength(nominee), nominee.order)):
        shares = shares_on(ledger.gpus_with(node, staying), device, demand_of(nominee))
        if nominee is pod:
            return shares
        if booking := booking_for(nominee, shares):
            staying.add(nominee, booking)
    return None


def with_annotation(shares: Shares) -> GpuShares:
    return GpuShares(shares, {DEVICE_ALLOCATED: json.encode({"gpu": list(map(_entry, shares))}).decode()})


def _entry(share: GpuShare) -> dict[str, object]:
    resources = {GPU_CORE: str(share.core)} if share.core else {}
    resources |= {GPU_MEMORY: str(share.memory_bytes), GPU_MEMORY_RATIO: str(share.memory_ratio)}
    return {"minor": share.minor, "resources": resources, **({"id": share.id} if share.id else {})}
