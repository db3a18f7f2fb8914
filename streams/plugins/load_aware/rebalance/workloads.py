"""The pods of each controller that keeps replicas."""

from collections.abc import Collection
from typing import NamedTuple

from streams.engine.state.entities import PodState
from streams.model.kinds.pod.objects import Pod


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


def workload_of(pod: Pod) -> Workload | None:
    controller = pod.shape.controller
    return Workload(pod.namespace, controller.kind, controller.name) if controller else None


class Workloads:
    def __init__(self) -> None:
        self._pods: dict[tuple[str, str, str], set[PodState]] = {}

    def pods_of(self, workload: Workload) -> Collection[PodState]:
        return self._pods.get(workload, ())

    def add(self, pod: PodState) -> None:
        if controller := pod.object.shape.controller:
            self._pods.setdefault((pod.object.namespace, controller.kind, controller.name), set()).add(pod)

    def remove(self, pod: PodState) -> None:
        if controller := pod.object.shape.controller:
            key = (pod.object.namespace, controller.kind, controller.name)
            self._pods[key].discard(pod)
            if not self._pods[key]:
                del self._pods[key]
