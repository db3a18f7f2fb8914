"""Pods that ask for what Moorline cannot honour wait, and say why. These checks cannot be disabled."""

from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState


class Unsupported(Plugin, Rule):
    name = "Unsupported"

    def admit(self, pod: PodState) -> Refusal | None:
        shape = pod.object.shape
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
