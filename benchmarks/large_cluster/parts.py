"""What is measured. Each part prints its figures beside their goal."""

import asyncio
import gc
import itertools
import statistics
import time
from dataclasses import dataclass

import click

from benchmarks.engine_alone import require_count
from benchmarks.harness import Cost, Driver, resident_mib
from benchmarks.large_cluster.steady import Steady
from benchmarks.large_cluster.world import World
from benchmarks.workloads import WORKLOADS
from streams.demo.manifests import deleted, pod
from streams.kafka.producer import Input, to_input

_LOAD_CHUNK = 10_000


@dataclass(frozen=True)
class Sizes:
    nodes: int
    pods: int
    burst: int
    updates: int
    waiting: int
    shapes: int
    rate: int
    seconds: float
    warm_up_seconds: float
    repeats: int = 1


class Parts:
    def __init__(self, driver: Driver, sizes: Sizes) -> None:
        self._driver = driver
        self._sizes = sizes
        self._world = World(sizes.nodes)
        self._calm_p99_ms: float | None = None

    async def load(self) -> None:
        driver, started = self._driver, time.monotonic()
        await driver.send(self._world.nodes)
        pods = self._world.populate(self._sizes.pods, driver.now_us())
        while chunk := list(itertools.islice(pods, _LOAD_CHUNK)):
            await driver.send_inputs(chunk)
            size_bytes = len(chunk[0].value or b"")
        await self._report_all()
        click.echo(
            f"{self._sizes.nodes:,} nodes and {self._sizes.pods:,} bound pods of {size_bytes:,} bytes: "
            f"loaded in {time.monotonic() - started:.1f} s, with {driver.worker.cpu_seconds():.1f} s of CPU"
        )
        self.print_memory()

    async def warm_up(self) -> None:
        """A new broker spends its first minutes of load compiling itself, on the cores that the worker needs."""
        if self._sizes.warm_up_seconds:
            await self._run_steadily("on a new broker", self._sizes.warm_up_seconds)

    async def burst(self) -> None:
        sizes = self._sizes
        click.echo(f"a burst of {sizes.burst:,} pods (goal: 5,000 placements a second)")
        bare = WORKLOADS["replicas"](sizes.burst, sizes.nodes)
        added, gone = [to_input(each) for each in bare], [to_input(deleted(each)) for each in bare]
        costs = [await self._place(added, gone) for _ in range(sizes.repeats)]
        click.echo(f"  bare replicas: {_describe(*costs)}")
        owned = [self._world.new_pod() for _ in range(sizes.burst)]
        added, gone = ([self._world.event(kind, each) for each in owned] for kind in ("ADDED", "DELETED"))
        cost = await self._place(added, gone)
        click.echo(f"  ReplicaSets' pods, of full size and spread by default: {_describe(cost)}")

    async def updates(self) -> None:
        costs = [await self._update() for _ in range(self._sizes.repeats)]
        click.echo(f"{self._sizes.updates:,} status-only updates (goal: 10,000 a second): {_describe(*costs)}")

    async def latency(self) -> None:
        self._calm_p99_ms = await self._run_steadily("(goal: p99 under 100 ms)", self._sizes.seconds)

    async def waiting(self) -> None:
        self.print_memory()
        sizes = self._sizes
        pods = self._world.oversized_pods(sizes.waiting, sizes.shapes)
        decisions, cost = await self._driver.decide([self._world.event("ADDED", each) for each in pods])
        require_count(sum(each["status"] == "Unschedulable" for each in decisions), len(pods), "were Unschedulable")
        del decisions
        click.echo(f"{sizes.waiting:,} pods in {sizes.shapes:,} shapes are refused: {_describe(cost)}")
        p99_ms = await self._run_steadily("while they wait", sizes.seconds)
        if self._calm_p99_ms:
            click.echo(f"  p99 is {p99_ms / self._calm_p99_ms:.2f} times that without them (goal: at most 2)")

    async def idle(self) -> None:
        await self._driver.catch_up()
        await asyncio.sleep(1)  # for offsets to be committed
        seconds, cpu_before = min(self._sizes.seconds, 10), self._driver.worker.cpu_seconds()
        await asyncio.sleep(seconds)
        share = (self._driver.worker.cpu_seconds() - cpu_before) / seconds
        click.echo(f"idle and not scraped (goal: under 5%): {share:.1%} of a core")

    def print_memory(self) -> None:
        pid = self._driver.worker.pid
        now_mib, peak_mib = resident_mib(pid), resident_mib(pid, peak=True)
        click.echo(f"resident (goal: 1,024 MiB): {now_mib:,.0f} MiB, and {peak_mib:,.0f} MiB at the peak so far")

    async def _place(self, pods: list[Input], deletions: list[Input]) -> Cost:
        await self._report_all()
        decisions, cost = await self._driver.decide(pods)
        require_count(sum(each["status"] == "Scheduled" for each in decisions), len(pods), "pods were placed")
        await self._driver.send_inputs(deletions)
        await self._driver.catch_up()
        return cost

    async def _update(self) -> Cost:
        pods = itertools.islice(itertools.cycle(self._world.running), self._sizes.updates)
        updates = [self._world.event("MODIFIED", each) for each in pods]
        last = pod("after-the-updates")  # in the same partition, so its Decision shows that they are committed
        _, cost = await self._driver.decide([to_input(last)], after=updates)
        await self._driver.send([deleted(last)])
        return cost

    async def _run_steadily(self, remark: str, seconds: float) -> float:
        await self._report_all()
        steady = Steady(self._driver, self._world, self._sizes.rate, seconds)
        gc.freeze()  # a pause of this process would count as the worker's
        result = await steady.run()
        p50_ms, p99_ms, worst_ms = map(result.percentile_ms, (50, 99, 100))
        click.echo(
            f"{self._sizes.rate:,} pods a second for {seconds:g} s {remark}\n"
            f"  p50 {p50_ms:.0f} ms, p99 {p99_ms:.0f} ms, worst {worst_ms:.0f} ms; {result.core_share:.0%} of a core; "
            f"the slowest scrape took {max(result.scrape_seconds) * 1000:.0f} ms"
        )
        return p99_ms

    async def _report_all(self) -> None:
        """So that no report expires, whatever the earlier parts took."""
        await self._driver.send_inputs(self._world.all_reports(self._driver.now_us()))
        await self._driver.catch_up()


def _describe(*costs: Cost) -> str:
    """The median, and of several runs the range."""
    rates = [cost.pods_per_second for cost in costs]
    spread = f" ({min(rates):,.0f} to {max(rates):,.0f})" if len(costs) > 1 else ""
    cpu_ms = statistics.median(cost.cpu_ms_per_pod for cost in costs)
    return f"{statistics.median(rates):,.0f} a second{spread}, {cpu_ms:.3f} ms of CPU each"
