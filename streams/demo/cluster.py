"""A simulated cluster: nodes with metrics agents, pods, and a binder that obeys every record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from streams.demo import manifests
from streams.demo.device_manifests import gpu_totals
from streams.demo.manifests import Json, key_of
from streams.demo.scheduler import Link, Stalled
from streams.model.base.times import SECOND_US

_REPORT_INTERVAL_SECONDS = 1
_TURN_SECONDS = 0.1
_PATIENCE_SECONDS = 60
_PERCENT_OF_REQUEST_USED = 70
_MIB_PER_CORE = 2048

_Link = TypeVar("_Link", bound=Link)


@dataclass
class Node:
    name: str
    cores: int = 32
    gpus: int = 8
    labels: dict[str, str] = field(default_factory=dict)
    stray_cpu_share: float = 0.05  # used by processes that are not pods, which no request shows
    agent_alive: bool = True
    reported_us: int = 0
    shares_gpus: bool = False

    def manifest(self) -> Json:
        memory, gpus = f"{self.cores * _MIB_PER_CORE * 2}Mi", {manifests.GPU: str(self.gpus)}
        gpus |= gpu_totals(self.gpus) if self.shares_gpus else {}
        return manifests.node(self.name, str(self.cores), memory, labels=self.labels, resources=gpus)


@dataclass
class Pod:
    name: str
    cpu_milli: int
    node: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # further arguments for manifests.pod
    decisions: list[Json] = field(default_factory=list)

    @property
    def memory_mib(self) -> int:
        return self.cpu_milli * _MIB_PER_CORE // 1000

    @property
    def key(self) -> str:
        return f"{self.fields.get('namespace', 'default')}/{self.name}"

    def manifest(self) -> Json:
        pending = manifests.pod(self.name, f"{self.cpu_milli}m", f"{self.memory_mib}Mi", **self.fields)
        if self.decisions and "annotations" in self.decisions[-1]:
            pending["metadata"]["annotations"] = self.decisions[-1]["annotations"]
        return manifests.bound_to(self.node, pending) if self.node else pending


def replicas(name: str, count: int, cpu_milli: int) -> list[Pod]:
    return [Pod(f"{name}-{number}", cpu_milli) for number in range(count)]


def pinned_pod(name: str, cpu_milli: int, node: Node) -> Pod:
    return Pod(name, cpu_milli, fields={"nodeSelector": {manifests.HOSTNAME: node.name}})


def gpu_pods(name: str, count: int, gpus: int, labels: dict[str, str]) -> list[Pod]:
    fields = {"resources": {manifests.GPU: str(gpus)}, "labels": labels}
    return [Pod(f"{name}-{number}", 1000, fields=fields) for number in range(count)]


class Cluster(Generic[_Link]):
    """Agents and binder act only while one of these methods is awaited."""

    def __init__(self, scheduler: _Link) -> None:
        self.scheduler = scheduler
        self.nodes: dict[str, Node] = {}
        self.pods: dict[str, Pod] = {}
        self.objects: list[Json] = []  # all but nodes and pods
        self.records: list[Json] = []

    def pods_on(self, node: Node) -> list[Pod]:
        return [pod for pod in self.pods.values() if pod.node == node.name]

    def records_of(self, kind: str) -> list[Json]:
        return [record for record in self.records if record["kind"] == kind]

    async def add_objects(self, objects: Sequence[Json]) -> None:
        self.objects += objects
        await self.scheduler.send(objects)
        await self.scheduler.catch_up()

    async def delete_objects(self, objects: Sequence[Json]) -> None:
        self.objects = [kept for kept in self.objects if kept not in objects]
        await self.scheduler.send([manifests.deleted(each) for each in objects])
        await self.scheduler.catch_up()

    async def add_nodes(self, nodes: Sequence[Node]) -> None:
        self.nodes |= {node.name: node for node in nodes}
        await self.scheduler.send([node.manifest() for node in nodes])
        await self.scheduler.catch_up()

    async def lose_node(self, node: Node) -> None:
        """Its pods go with it."""
        await self.scheduler.catch_up()
        await self.scheduler.send([manifests.deleted(self.nodes.pop(node.name).manifest())])
        await self.delete_pods(self.pods_on(node))

    async def submit_pods(self, pods: Sequence[Pod]) -> None:
        self.pods |= {pod.key: pod for pod in pods}
        await self.scheduler.send([pod.manifest() for pod in pods])

    async def add_pods(self, pods: Sequence[Pod]) -> None:
        """Returns once each pod is bound or has had a Decision."""
        await self.report()
        await self.submit_pods(pods)
        await self.run_until(lambda: all(pod.node or pod.decisions for pod in pods), "a Decision for each new pod")

    async def delete_pods(self, pods: Sequence[Pod]) -> None:
        await self.scheduler.send([manifests.deleted(self.pods.pop(pod.key).manifest()) for pod in pods])
        await self.scheduler.catch_up()

    async def report(self) -> None:
        """Has every living agent report now, and returns once the scheduler has heard them."""
        await self._send_reports(self.nodes.values())
        await self.scheduler.catch_up()

    async def run_for(self, seconds: float) -> None:
        end_us = self.scheduler.now_us() + seconds * SECOND_US
        while self.scheduler.now_us() < end_us:
            await self._take_turn()

    async def run_until(self, done: Callable[[], object], what: str) -> None:
        deadline_us = self.scheduler.now_us() + _PATIENCE_SECONDS * SECOND_US
        while not done():
            if self.scheduler.now_us() > deadline_us:
                raise Stalled(f"waited {_PATIENCE_SECONDS} s in vain for {what}")
            await self._take_turn()

    async def _take_turn(self) -> None:
        records = await self.scheduler.receive(_TURN_SECONDS)
        self.records += records
        answers = [event for record in records for event in self._obey(record)]
        if answers:
            await self.scheduler.send(answers)
        elif not records:
            due_us = self.scheduler.now_us() - _REPORT_INTERVAL_SECONDS * SECOND_US
            await self._send_reports(node for node in self.nodes.values() if node.reported_us <= due_us)

    def _obey(self, record: Json) -> list[Json]:
        pod = self.pods.get(key_of(record["pod"])) if "pod" in record else None
        if pod is None:
            return []
        return self._evict(pod, record) if record["kind"] == "Eviction" else self._bind(pod, record)

    def _evict(self, pod: Pod, eviction: Json) -> list[Json]:
        del self.pods[pod.key]
        return [manifests.eviction_result(eviction), manifests.deleted(pod.manifest())]

    def _bind(self, pod: Pod, decision: Json) -> list[Json]:
        pod.decisions.append(decision)
        if decision["status"] != "Scheduled":
            return []
        pod.node = decision["node"]
        return [manifests.bind_result(decision), pod.manifest()]

    async def _send_reports(self, nodes: Iterable[Node]) -> None:
        if reports := [self._measure(node) for node in nodes if node.agent_alive]:
            await self.scheduler.send(reports)

    def _measure(self, node: Node) -> Json:
        node.reported_us = self.scheduler.now_us()
        used_milli = {pod.key: pod.cpu_milli * _PERCENT_OF_REQUEST_USED // 100 for pod in self.pods_on(node)}
        total_milli = min(sum(used_milli.values()) + round(node.stray_cpu_share * node.cores * 1000), node.cores * 1000)
        return manifests.node_metric(
            node.name,
            node.reported_us,
            **_usage(total_milli),
            pods={key: _usage(cpu_milli) for key, cpu_milli in used_milli.items()},
            interval_seconds=_REPORT_INTERVAL_SECONDS,
        )


def _usage(cpu_milli: int) -> dict[str, Any]:
    return {"cpu": f"{cpu_milli}m", "memory": f"{cpu_milli * _MIB_PER_CORE // 1000}Mi"}
