"""The filter for a pod that asks for GPUs."""

from collections.abc import Iterable

import numpy as np

from streams.engine.base.columns import At, Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, Remedy
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.gpu_names import GPU_MEMORY
from streams.model.base.units import with_unit
from streams.plugins.device_share.ask import WHOLE, gpu_requests
from streams.plugins.device_share.fit import Demand, Fit, Free, NodeGpus, judge, lacking_support, shortfall
from streams.plugins.device_share.ledger import Ledger
from streams.plugins.device_share.outlook import Outlooks

_MESSAGES = {
    Fit.NO_DEVICE: "node(s) had no GPU Device",
    Fit.UNKNOWN_GPUS: "node(s) had pods on unknown GPUs",
    Fit.UNSUPPORTED: "node(s) didn't support this GPU request",
    Fit.TOO_FULL: "Insufficient gpu devices",
    Fit.TOO_SMALL: "Insufficient gpu devices",
}
# As plain numbers, since NumPy is slow to compare with an enum.
_LAST_PASSING, _LAST_RESOLVABLE = float(Fit.LEFT_TO_KUBELET), float(Fit.TOO_FULL)
_BEYOND_ANY_EVICTION = 1e15
_MOST_PODS_NAMED = 3


class GpusFit(Filter):
    plugin = "DeviceShare"
    message = _MESSAGES[Fit.TOO_FULL]
    remedy = Remedy.EVICTION

    def __init__(self, cluster: Cluster, ledger: Ledger, outlooks: Outlooks, demand: Demand) -> None:
        self._cluster, self._ledger, self._outlooks, self._demand = cluster, ledger, outlooks, demand

    def rejects(self, at: At) -> Values:
        return self._outlooks.of(self._demand).fit[at] > _LAST_PASSING

    def messages(self, rejected: Mask) -> Iterable[tuple[str, int]]:
        counts = np.bincount(self._outlooks.of(self._demand).fit[rejected].astype(np.int64), minlength=len(Fit))
        return [(message, int(counts[fit])) for fit, message in _MESSAGES.items() if counts[fit]]

    def resolvable_among(self, rejected: Mask) -> Values:
        return rejected & (self._outlooks.of(self._demand).fit <= _LAST_RESOLVABLE)

    def gaps(self) -> Values:
        outlook, most = self._outlooks.of(self._demand), float(WHOLE * self._demand.ask.count)
        return np.where(outlook.fit == Fit.TOO_FULL, np.minimum(outlook.shortfall / most, 1.0), 1.0)

    def room(self) -> Floats:
        """Only a bound: it does not say that the victims must be on one GPU. Beside nominees, only a trial can tell."""
        outlook = self._outlooks.of(self._demand)
        room = np.where(outlook.fit > _LAST_PASSING, -outlook.shortfall, np.inf)
        room[[node.slot for node in self._cluster.nominees.node_of.values()]] = np.inf
        room[outlook.fit > _LAST_RESOLVABLE] = -_BEYOND_ANY_EVICTION
        return room

    def weight(self, other: PodState) -> int:
        booking = self._ledger.bookings_on(other.node).by_pod.get(other) if other.node else None
        if booking is None:
            return int(bool(gpu_requests(other.object.shape.requests)))
        return max(1, sum(max(1, share.core, share.memory_ratio) for share in booking.shares))

    def weighed_nodes(self) -> Mask:
        fit = self._outlooks.of(self._demand).fit
        return self._cluster.nodes.present & (fit > _LAST_PASSING) & (fit <= _LAST_RESOLVABLE)

    def describe(self, node: NodeState) -> str:
        gpus, count = self._ledger.gpus_of(node), self._demand.ask.count
        match fit := judge(gpus, self._demand)[0]:
            case Fit.NO_DEVICE:
                return "has no Device that lists a GPU"
            case Fit.UNKNOWN_GPUS:
                return self._describe_unknown(node, gpus)
            case Fit.UNSUPPORTED:
                return lacking_support(gpus, self._demand)
        if len(gpus.free) < count:
            return f"has {len(gpus.free)} healthy GPUs, and the pod asks for {count}"
        if fit is Fit.TOO_SMALL:
            return "has too few GPUs that are large enough, even when empty"
        nearest = sorted(gpus.free, key=lambda gpu: shortfall(gpu, self._demand.ask))
        fitting = sum(not shortfall(gpu, self._demand.ask) for gpu in nearest)
        return f"has room on {fitting} of the {count} GPUs asked for; {_describe_gpu(nearest[fitting])}"

    def _describe_unknown(self, node: NodeState, gpus: NodeGpus) -> str:
        if not gpus.has_gpus:
            return "has pods with GPU shares, and no Device that lists their GPUs"
        keys = sorted(pod.key for pod, booking in self._ledger.bookings_on(node).by_pod.items() if booking.is_unknown)
        more = f" and {len(keys) - _MOST_PODS_NAMED} more" if len(keys) > _MOST_PODS_NAMED else ""
        return f"has pods whose GPUs no annotation names: {', '.join(keys[:_MOST_PODS_NAMED])}{more}"


def _describe_gpu(gpu: Free) -> str:
    core, ratio, memory_bytes = (max(0, amount) for amount in (gpu.core, gpu.memory_ratio, gpu.memory_bytes))
    memory = with_unit(GPU_MEMORY, memory_bytes)
    return f"the nearest is GPU {gpu.minor}, with {core}% core and {ratio}% memory ({memory}) free"
