"""Pods that ask for what Moorline cannot honour wait, and say why. These checks cannot be disabled."""

from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState

_GPU_SHARES = ("koordinator.sh/gpu", "volcano.sh/vgpu-")
_RDMA = "koordinator.sh/rdma"


class Unsupported(Plugin, Rule):
    name = "Unsupported"

    def admit(self, pod: PodState) -> Refusal | None:
        shape = pod.object.shape
        if shape.resource_claims:
            message = "Moorline does not allocate resourceClaims: use kube-scheduler for this pod"
            return _refusal("DynamicResources", message)
        for resource in shape.requests:
            if resource.startswith(_GPU_SHARES):
                first = min(name for name in shape.requests if name.startswith(_GPU_SHARES))
                return _refusal("DeviceShare", f"Moorline does not share GPUs, which the request {first} asks for")
        if _RDMA in shape.requests:
            return _refusal("DeviceShare", f"Moorline does not assign RDMA devices, which the request {_RDMA} asks for")
        if shape.asks_for_cpu_set:
            asker = "the annotation scheduling.koordinator.sh/resource-spec"
            return _refusal("NodeNUMAResource", f"Moorline does not assign CPU sets, which {asker} asks for")
        if shape.has_reservation_affinity:
            annotation = "scheduling.koordinator.sh/reservation-affinity"
            return _refusal("Reservation", f"Moorline has no reservations, which the annotation {annotation} asks for")
        if shape.native_group_field:
            return _refusal("Coscheduling", f"{shape.native_group_field} names no gang: the pod must be sent whole")
        return None


def _refusal(plugin: str, message: str) -> Refusal:
    return Refusal(plugin, message, wait_reason="Unsupported")
