"""How fast pods get bound on one real API server: bridge, worker and binder, against kube-scheduler.

Both are timed by the same watch, which ends at the last binding, and in two ways. In a *backlog*, the pods wait
in a scheduler that has filled its caches but is held back, and the clock starts when it is let go. In a *stream*,
the clock starts before the first pod is created. kube-scheduler goes first, and so has the emptier cluster.

On an ordinary day pods come one by one instead. The *paced* part gives each process's CPU a pod then.
"""

import asyncio
import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import click

from benchmarks.cpu_per_pod import bin_option
from benchmarks.harness import Build, against_option, benchmark_broker
from benchmarks.kube_scheduler import BINARIES, LEASES, await_full_queue, hand_over_lease, start_scheduler
from benchmarks.paced_pods import PacedPods, PlainPods, ReplicaSetPods
from benchmarks.workloads import WORKLOADS, make_nodes
from streams.demo.broker import Broker
from streams.demo.control_plane import Client, ClusterCommand, ControlPlane, control_plane
from streams.demo.manifests import Json
from streams.demo.processes import Server, cpu_seconds, free_ports
from streams.demo.scheduler import Stalled
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.producer import event_producer
from streams.kafka.topics import Topics

_COUNT = click.IntRange(min=1)
_PATIENCE_SECONDS = 600
_PARTS = ("bursts", "paced")
_PACES = (10, 100)  # pods a second
_SERVERS = {name: name for name in (*BINARIES, "worker", "bridge", "binder")} | {"kafka.Kafka": "Kafka"}


Start = Callable[[], float]  # sets a burst off, and says when the clock started


@contextmanager
def _kube_scheduler(plane: ControlPlane, pods: int) -> Iterator[Start]:
    def release(scheduler: Server) -> float:
        hand_over_lease(plane, scheduler)
        return time.monotonic()

    lease = {"holderIdentity": "benchmark", "leaseDurationSeconds": 3600}
    with suppress(OSError):  # an earlier scheduler's
        plane.call("DELETE", f"{LEASES}/kube-scheduler")
    plane.call("POST", LEASES, {"metadata": {"name": "kube-scheduler"}, "spec": lease})
    (port,) = free_ports(1)
    with start_scheduler(plane, port, score_all=False) as scheduler, closing(Client(port, plane.certificate)) as health:
        await_full_queue(scheduler, health, pods)
        yield lambda: release(scheduler)


@contextmanager
def _moorline(plane: ControlPlane, broker: Broker, build: Build, pods: int) -> Iterator[Start]:
    topics = Topics(f"benchmark-{uuid.uuid4().hex[:8]}.")

    async def switch(event_type: str) -> float:
        async with event_producer(Connection(broker.address), topics) as producer:
            sent_at = time.monotonic()
            await producer.send([{"type": event_type}])
        return sent_at

    def has_all_pods() -> bool:
        scraped = worker.scrape()
        waiting = sum(map(float, re.findall(r"^scheduler_pending_pods\{.*\} (\S+)$", scraped, re.MULTILINE)))
        return waiting >= pods and not re.search(r'^moorline_paused\{.*"(list|stale|policy)".*\} 1', scraped, re.M)

    with build.runs(WorkerProcess(broker.address, topics.prefix)) as worker:
        worker.wait_ready(_PATIENCE_SECONDS)
        asyncio.run(switch("PAUSE"))
        with (
            build.runs(ClusterCommand("bridge", broker.address, topics.prefix, plane.kubeconfig)) as bridge,
            build.runs(ClusterCommand("binder", broker.address, topics.prefix, plane.kubeconfig)) as binder,
        ):
            bridge.wait_ready(_PATIENCE_SECONDS)
            binder.wait_ready(_PATIENCE_SECONDS)
            _await(has_all_pods, "the worker did not get all pods")
            time.sleep(2)  # as kube-scheduler is given
            yield lambda: asyncio.run(switch("RESUME"))


def _await(is_done: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise Stalled(f"{failure} within {_PATIENCE_SECONDS} s")
        time.sleep(0.5)


def _cpu_seconds_by_server() -> dict[str, float]:
    """Of this process's children. Unlike a rate, it says much the same on a busy machine."""
    found = {}
    for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        words = [Path(word).name for word in Path(f"/proc/{pid}/cmdline").read_text().split("\0")]
        for word in _SERVERS.keys() & words:
            found[_SERVERS[word]] = cpu_seconds(int(pid))
    return found


def _describe_cpu(before: dict[str, float], pods: int) -> str:
    cpu_ms = {name: (seconds - before[name]) * 1000 / pods for name, seconds in _cpu_seconds_by_server().items()}
    parts = ", ".join(f"{name} {ms:.2f}" for name, ms in cpu_ms.items())
    return f"{sum(cpu_ms.values()):.2f} ms of CPU a pod: {parts}"


class _Burst:
    """Pods in a namespace of their own."""

    def __init__(self, plane: ControlPlane, namespace: str, pods: list[Json], scheduler_name: str) -> None:
        self._plane = plane
        self._path = f"/api/v1/namespaces/{namespace}"
        self._pods = [
            pod
            | {"metadata": pod["metadata"] | {"namespace": namespace}}
            | {"spec": pod["spec"] | {"schedulerName": scheduler_name}}
            for pod in pods
        ]
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})

    def create(self) -> float:
        started = time.monotonic()
        self._plane.create_all(f"{self._path}/pods", self._pods)
        return started

    @contextmanager
    def bindings(self) -> Iterator[Callable[[], float]]:
        """Yields what waits for the last binding, and says when that was seen."""
        with closing(self._plane.connect()) as client, ThreadPoolExecutor(1) as thread:
            yield thread.submit(self._count, client, self._watch(client, "0")).result

    def _watch(self, client: Client, version: str) -> Iterator[bytes]:
        return client.stream(f"{self._path}/pods?watch=1&resourceVersion={version}&fieldSelector=spec.nodeName!%3D")

    def _count(self, client: Client, lines: Iterator[bytes]) -> float:
        bound, last = 0, b""
        with suppress(TimeoutError):
            while True:
                for last in lines:
                    bound += last.startswith(b'{"type":"ADDED"')
                    if bound == len(self._pods):
                        return time.monotonic()
                # The API server ends a watch that falls behind in a burst.
                if not (version := re.search(rb'"resourceVersion":"(\d+)"', last)):
                    break
                client.close()
                lines = self._watch(client, version[1].decode())
        raise Stalled(f"only {bound} of {len(self._pods)} pods were seen bound: is the cluster too small?")

    def await_events(self) -> float:
        """When the last Event had been written. kube-scheduler drops some under load, so a lull ends the wait too."""
        written, written_at = 0, time.monotonic()
        while time.monotonic() - written_at < 5:
            page = json.loads(self._plane.call("GET", f"{self._path}/events?limit=1"))
            count = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
            if count > written:
                written, written_at = count, time.monotonic()
            if count >= len(self._pods):
                break
            time.sleep(0.25)
        return written_at

    def measure(self, title: str, start: Start) -> float:
        with self.bindings() as await_last:
            cpu_before = _cpu_seconds_by_server()
            started = start()
            rate = len(self._pods) / (await_last() - started)
            cpu = _describe_cpu(cpu_before, len(self._pods))
        with_events = len(self._pods) / (self.await_events() - started)
        click.echo(f"  {title}: {rate:,.0f} pods a second ({with_events:,.0f} until their Events are written too)")
        click.echo(f"    until the last binding, {cpu}")
        return rate


def _schedulers(
    plane: ControlPlane, broker: Broker, builds: list[Build], pods: int
) -> Iterator[tuple[str, str, AbstractContextManager[Start]]]:
    """Each one's title and scheduler name, and what starts it, held back, once so many pods wait for it."""
    yield "kube-scheduler", "default-scheduler", _kube_scheduler(plane, pods)
    for build in builds:
        yield f"Moorline, {build.name}", "moorline", _moorline(plane, broker, build, pods)


def _measure_bursts(plane: ControlPlane, broker: Broker, builds: list[Build], pods: list[Json]) -> None:
    click.echo(f"{len(pods):,} pods at a time")
    rates = []
    for number, (title, name, held_back) in enumerate(_schedulers(plane, broker, builds, len(pods))):
        click.echo(title)
        backlog, stream = (_Burst(plane, f"{way}-{number}", pods, name) for way in ("backlog", "stream"))
        backlog.create()
        with held_back as release:
            rates.append(backlog.measure("backlog", release))
            rates.append(stream.measure("stream", stream.create))
    click.echo(f"Moorline / kube-scheduler: backlog {rates[-2] / rates[0]:.2f}, stream {rates[-1] / rates[1]:.2f}")


def _measure_paced(plane: ControlPlane, broker: Broker, builds: list[Build], pods: PacedPods, seconds: float) -> None:
    for title, name, held_back in _schedulers(plane, broker, builds, 0):
        click.echo(f"{title}: {pods.description}")
        with held_back as release:
            release()
            pods.create(name, max(_PACES), seconds / 3)  # to warm up
            for pace in _PACES:
                cpu_before, started = _cpu_seconds_by_server(), time.monotonic()
                count = pods.create(name, pace, seconds)
                reached = count / (time.monotonic() - started)
                click.echo(f"  {pace} a second ({reached:.0f} reached): {_describe_cpu(cpu_before, count)}")
        pods.clear()


@click.command(context_settings={"show_default": True})
@click.argument("chosen", nargs=-1, type=click.Choice(_PARTS))
@bin_option("A folder with etcd, kube-apiserver and kube-scheduler.", required=True)
@click.option("--nodes", "node_count", type=_COUNT, default=5000)
@click.option("--pods", "pod_count", type=_COUNT, default=3000, help="In each backlog and each stream.")
@click.option("--running", type=_COUNT, default=30_000, help="Beside the ReplicaSets' paced pods.")
@click.option("--seconds", type=click.FloatRange(min=1), default=30, help="Of each pace.")
@against_option
def main(
    chosen: tuple[str, ...],
    binaries: Path,
    node_count: int,
    pod_count: int,
    running: int,
    seconds: float,
    builds: list[Build],
) -> None:
    """Measure pods bound a second, and CPU a pod. By default both parts run, each on an API server of its own."""
    with benchmark_broker() as broker:
        for part in chosen or _PARTS:
            with control_plane(binaries) as plane:
                version = json.loads(plane.call("GET", "/version"))["gitVersion"]
                click.echo(f"Kubernetes {version}; {node_count:,} nodes")
                plane.create_all("/api/v1/nodes", make_nodes(node_count))
                if part == "bursts":
                    _measure_bursts(plane, broker, builds, WORKLOADS["replicas"](pod_count, node_count))
                else:
                    _measure_paced(plane, broker, builds, PlainPods(plane), seconds)
                    _measure_paced(plane, broker, builds, ReplicaSetPods(plane, node_count, running), seconds)


if __name__ == "__main__":
    main()
