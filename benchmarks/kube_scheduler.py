"""Times the real kube-scheduler, with its client's rate limit lifted.

Start-up is left out. The pods first wait in the queue of a scheduler that has filled its caches but does not hold
the leader lease. The clock starts when it takes the lease, and stops at the last binding.
"""

import json
import re
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Cost
from streams.demo.control_plane import Client, ControlPlane, control_plane
from streams.demo.manifests import Json
from streams.demo.processes import Server, cpu_seconds, free_ports
from streams.demo.scheduler import Stalled

BINARIES = ("etcd", "kube-apiserver", "kube-scheduler")

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Baseline:
    version: str
    cost: Cost


def measure_kube_scheduler(
    binaries: Path,
    nodes: list[Json],
    pods: list[Json],
    *,
    score_all: bool,
    others: Mapping[str, list[Json]] | None = None,
) -> Baseline:
    """`others` are further objects, by their path."""
    with control_plane(binaries) as plane:
        lease = {"holderIdentity": "benchmark", "leaseDurationSeconds": 3600}
        plane.call("POST", LEASES, {"metadata": {"name": "kube-scheduler"}, "spec": lease})
        plane.create_all("/api/v1/nodes", nodes)
        for path, objects in (others or {}).items():
            plane.create_all(path, objects)
        plane.create_all("/api/v1/namespaces/default/pods", pods)
        (port,) = free_ports(1)
        with start_scheduler(plane, port, score_all) as scheduler, closing(Client(port, plane.certificate)) as health:
            await_full_queue(scheduler, health, len(pods))
            hand_over_lease(plane, scheduler)
            started, cpu_before = time.monotonic(), cpu_seconds(scheduler.pid)
            _await_bindings(health, len(pods))
            cost = Cost(len(pods), time.monotonic() - started, cpu_seconds(scheduler.pid) - cpu_before)
        if json.loads(plane.call("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3D"))["items"]:
            raise Stalled("kube-scheduler reported every pod bound, but some are not")
        return Baseline(json.loads(plane.call("GET", "/version"))["gitVersion"], cost)


def start_scheduler(plane: ControlPlane, port: int, score_all: bool) -> Server:
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 100_000, "burst": 100_000},
        "leaderElection": {"leaseDuration": "1h", "renewDeadline": "30m", "retryPeriod": "1s"},
        "percentageOfNodesToScore": 100 if score_all else 0,
    }
    path = plane.folder / "scheduler.json"
    path.write_text(json.dumps(config))
    flags = {"config": path, "authorization-always-allow-paths": "/readyz,/metrics"}
    return plane.start("kube-scheduler", plane.serving_flags(port) | flags)


def await_full_queue(scheduler: Server, health: Client, pods: int) -> None:
    def is_full() -> bool:
        return _read(health, "scheduler_pending_pods", 'queue="active"') >= pods and bool(health.call("GET", "/readyz"))

    scheduler.wait_until(is_full, timeout_seconds=600, pause_seconds=0.5)
    time.sleep(2)  # for the garbage of start-up to be collected outside the measurement


def hand_over_lease(plane: ControlPlane, scheduler: Server) -> None:
    with scheduler.log.open() as log:
        plane.call("DELETE", f"{LEASES}/kube-scheduler")
        scheduler.wait_until(lambda: "successfully acquired lease" in log.read().lower(), pause_seconds=0.002)


def _await_bindings(health: Client, pods: int) -> None:
    started = progressed = time.monotonic()
    bound, pause_seconds = 0.0, 0.1
    while bound < pods:
        time.sleep(pause_seconds)
        count, now = _read(health, "scheduler_schedule_attempts_total", 'result="scheduled"'), time.monotonic()
        if count > bound:
            bound, progressed = count, now
        elif now - progressed > _PATIENCE_SECONDS:
            raise Stalled(f"kube-scheduler is stuck at {bound:.0f} of {pods} pods: is the cluster too small?")
        # A scrape costs the scheduler CPU, so poll slowly until the end is near.
        pause_seconds = min(5, max(0.1, (now - started) * (pods - bound) / bound / 2)) if bound else 0.2


def _read(health: Client, name: str, label: str) -> float:
    series = re.findall(rf"^{name}(\{{.*\}}) (\S+)$", health.call("GET", "/metrics"), re.MULTILINE)
    return sum(float(value) for labels, value in series if label in labels)
