"""Pods that ask for what Moorline cannot honour wait, and say why. These checks cannot be disabled."""

from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState

_GPU_SHARES = ("koordinator.sh/gpu", "volcano.sh/vgpu-")


class Unsupported(Plugin, Rule):
    name = "Unsupported"

    def admit(self, pod: PodState) -> Refusal | None:
        shape = pod.object.shape
        if shape.has_resource_claims:
            message = "Moorline does not allocate resourceClaims: use kube-scheduler for this pod"
            return Refusal("DynamicResources", message)
        for resource in shape.requests:
            if resource.startswith(_GPU_SHARES):
                first = min(name for name in shape.requests if name.startswith(_GPU_SHARES))
                return Refusal("DeviceShare", f"Moorline does not share GPUs, which the request {first} asks for")
        if shape.has_reservation_affinity:
            annotation = "scheduling.koordinator.sh/reservation-affinity"
            return Refusal("Reservation", f"Moorline has no reservations, which the annotation {annotation} asks for")
        if shape.native_group_field:
            return Refusal("Coscheduling", f"Moorline does not read {shape.native_group_field}: use a PodGroup")
        return None
