"""The CPU that a worker spends on a pod with a ResourceClaim or a share of a GPU, and kube-scheduler on the first."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from benchmarks.cpu_per_pod import bin_option
from benchmarks.engine_alone import COUNT, require_count
from benchmarks.harness import Cost, Driver, benchmark_broker, new_worker
from benchmarks.kube_scheduler import measure_kube_scheduler
from benchmarks.workloads import make_nodes
from streams.demo import device_manifests as devices
from streams.demo.broker import Broker
from streams.demo.manifests import Json, bind_result, binder_status, bound_to, pod
from streams.kafka.producer import to_input
from streams.model.base.gpu_names import GPU

_DEVICES_PER_NODE = 8
_SELECTOR = f'device.capacity["{devices.DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0'
_SHARES_PERCENT = (10, 20, 25, 30, 40, 50, 60, 75, 100, 200)
_DRA = "/apis/resource.k8s.io/v1"


@dataclass(frozen=True)
class Workload:
    nodes: list[Json]
    supply: list[Json]  # what offers the devices
    pods: list[Json]
    claims: dict[str, Json] = field(default_factory=dict)  # each has its pod's name
    flags: tuple[str, ...] = ()


def with_claims(node_count: int, pod_count: int) -> Workload:
    """Each pod has a claim of its own. Like a real driver's, no two devices have the same attributes."""
    nodes = make_nodes(node_count)
    slices = [
        devices.resource_slice(
            name,
            [
                devices.device(
                    f"gpu-{index}", uuid=f"GPU-{name}-{index}", index=index, productName="H100", numa=index // 4
                )
                for index in range(_DEVICES_PER_NODE)
            ],
        )
        for name in (each["metadata"]["name"] for each in nodes)
    ]
    names = [f"pod-{index:06}" for index in range(pod_count)]
    claims = {name: devices.resource_claim(name, devices.request(_SELECTOR)) for name in names}
    pods = [devices.using_claims(pod(name, labels={"app": "app"}), name) for name in names]
    return Workload(nodes, [devices.device_class(), *slices], pods, claims)


def with_shares(node_count: int, pod_count: int) -> Workload:
    """Pods of ten sizes in a random order, under the `gpu` policy."""
    nodes, draw = make_nodes(node_count), random.Random(0)
    for each in nodes:
        each["status"]["allocatable"] |= devices.gpu_totals(_DEVICES_PER_NODE)
    pods = [
        pod(f"pod-{index:06}", f"{40 * percent}m", f"{100 * percent}Mi", resources={GPU: str(percent)})
        for index, percent in enumerate(draw.choices(_SHARES_PERCENT, k=pod_count))
    ]
    supply = [devices.gpu_device(each["metadata"]["name"], _DEVICES_PER_NODE) for each in nodes]
    return Workload(nodes, supply, pods, flags=("--config", "gpu"))


WORKLOADS: dict[str, Callable[[int, int], Workload]] = {"claim": with_claims, "share": with_shares}


def confirmations(workload: Workload, decisions: Sequence[Json]) -> list[Json]:
    """What the feed shows of a binder's work."""
    pods, events = {each["metadata"]["name"]: each for each in workload.pods}, []
    for decision in decisions:
        name = decision["pod"]["name"]
        bound = bound_to(decision["node"], pods[name])
        if "annotations" in decision:
            bound["metadata"] = bound["metadata"] | {"annotations": decision["annotations"]}
        events += [devices.allocated(workload.claims[name], decision)] if workload.claims else []
        events += [bind_result(decision), bound]
    return events


async def _send(driver: Driver, events: Sequence[Json]) -> float:
    """Returns the CPU seconds that they cost the worker."""
    inputs, cpu_before = [to_input(each) for each in events], driver.worker.cpu_seconds()
    if inputs:
        await driver.send_inputs(inputs)
        await driver.catch_up()
    return driver.worker.cpu_seconds() - cpu_before


async def measure_worker(broker: Broker, workload: Workload) -> tuple[Cost, Cost]:
    """From the first claim until every pod is placed, and on until each is seen bound."""
    async with new_worker(broker, *workload.flags) as driver:
        await _send(driver, [binder_status("resourceClaims", "annotations"), *workload.nodes, *workload.supply])
        started, count = time.monotonic(), len(workload.pods)
        cpu_seconds = await _send(driver, list(workload.claims.values()))
        decisions, cost = await driver.decide([to_input(each) for each in workload.pods])
        placed = [each for each in decisions if each.get("resourceClaims") or each.get("devices")]
        require_count(len(placed), count, "pods got devices")
        decided = Cost(count, time.monotonic() - started, cpu_seconds + cost.cpu_seconds)
        cpu_seconds = decided.cpu_seconds + await _send(driver, confirmations(workload, placed))
        return decided, Cost(count, time.monotonic() - started, cpu_seconds)


def _compare(binaries: Path, workload: Workload) -> None:
    device_class, *slices = workload.supply
    others = {
        f"{_DRA}/deviceclasses": [device_class],
        f"{_DRA}/resourceslices": slices,
        f"{_DRA}/namespaces/default/resourceclaims": list(workload.claims.values()),
    }
    baseline = measure_kube_scheduler(binaries, workload.nodes, workload.pods, score_all=False, others=others)
    cost = baseline.cost
    click.echo(f"  kube-scheduler {baseline.version}: {cost.pods:,} pods, {cost.cpu_ms_per_pod:.3f} ms of CPU a pod")


@click.command(context_settings={"show_default": True})
@click.argument("workloads", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--nodes", "node_count", type=COUNT, default=5000)
@click.option("--pods", "pod_count", type=COUNT, default=20_000)
@bin_option("A folder with etcd, kube-apiserver and kube-scheduler, to compare claims with.")
@click.option("--kube-pods", type=COUNT, default=500, help="Pods for kube-scheduler.")
def main(workloads: tuple[str, ...], node_count: int, pod_count: int, binaries: Path | None, kube_pods: int) -> None:
    """Measure CPU a pod on nodes with eight devices each. kube-scheduler cannot share a GPU."""
    with benchmark_broker() as broker:
        for name in workloads or WORKLOADS:
            click.echo(f"\n{name}, {node_count:,} nodes")
            decided, confirmed = asyncio.run(measure_worker(broker, WORKLOADS[name](node_count, pod_count)))
            click.echo(
                f"  Moorline: {pod_count:,} pods, {decided.cpu_ms_per_pod:.3f} ms of CPU a pod "
                f"({confirmed.cpu_ms_per_pod:.3f} ms with its binding confirmed)"
            )
            if binaries and name == "claim":
                _compare(binaries, with_claims(node_count, kube_pods))


if __name__ == "__main__":
    main()
