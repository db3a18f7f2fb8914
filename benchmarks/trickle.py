"""A worker's CPU and latency on an ordinary day, when pods come one by one.

Each pod is of a ReplicaSet, and is confirmed by a BindResult and its bound Pod, while an old pod ends. With --against
the two workers take turns on one broker, so that both meet it, and the machine, in much the same state.
"""

import asyncio
import gc
import itertools
import struct
from contextlib import AsyncExitStack
from pathlib import Path

import click
import numpy as np

from benchmarks.engine_alone import COUNT
from benchmarks.harness import Build, Driver, against_option, benchmark_broker, new_worker
from benchmarks.large_cluster.steady import Latencies, Steady
from benchmarks.large_cluster.world import World
from streams.demo.broker import Broker
from streams.demo.processes import scratch_folder
from streams.demo.scheduler import read_series

_LOAD_CHUNK = 10_000
_COUNTS = struct.Struct("2q")
# Runs in the worker, of whichever release, and counts into a file.
_COUNTING = """
import aiokafka.conn, concurrent.futures, mmap, mode.threads
counts_file = open({path!r}, "r+b")
counts = memoryview(mmap.mmap(counts_file.fileno(), 0)).cast("q")
def count(index, owner, name):
    method = getattr(owner, name)
    def counted(*args, **kwargs):
        counts[index] += 1
        return method(*args, **kwargs)
    setattr(owner, name, counted)
count(0, aiokafka.conn.AIOKafkaConnection, "send")
count(1, mode.threads.MethodQueue, "call")
count(1, concurrent.futures.ThreadPoolExecutor, "submit")
"""


class _Contender:
    def __init__(self, driver: Driver, counts: Path, node_count: int) -> None:
        self._driver = driver
        self._counts = counts
        self._world = World(node_count)
        self.latencies = Latencies()
        self._totals = np.zeros(4)  # in the order of `_read_totals`

    async def load(self, pod_count: int) -> None:
        await self._driver.send(self._world.nodes)
        pods = self._world.populate(pod_count, self._driver.now_us())
        while chunk := list(itertools.islice(pods, _LOAD_CHUNK)):
            await self._driver.send_inputs(chunk)

    async def take_turn(self, pods_per_second: int, seconds: float, *, counts: bool) -> None:
        driver = self._driver
        await driver.send_inputs(self._world.all_reports(driver.now_us()))  # so that none expires
        await driver.catch_up()
        steady = Steady(driver, self._world, pods_per_second, seconds)
        gc.freeze()  # a pause of this process would count as the worker's
        engine_seconds, before = self._engine_seconds(), self._read_totals()
        latencies = await steady.run()
        spent = self._read_totals() - before
        if counts:
            self._totals += [*spent, self._engine_seconds() - engine_seconds]
            self.latencies.seconds += latencies.seconds

    def _read_totals(self) -> np.ndarray:
        return np.array([self._driver.worker.cpu_seconds(), *_COUNTS.unpack(self._counts.read_bytes())])

    def _engine_seconds(self) -> float:
        return sum(
            read_series(
                self._driver.scrape(), "scheduler_scheduling_algorithm_duration_seconds_sum", by="cluster"
            ).values()
        )

    @property
    def cpu_ms_per_pod(self) -> float:
        return float(self._totals[0]) * 1000 / len(self.latencies.seconds)

    def describe(self) -> str:
        _, requests, hops, engine_seconds = self._totals / len(self.latencies.seconds)
        p50_ms, p99_ms = map(self.latencies.percentile_ms, (50, 99))
        return (
            f"{self.cpu_ms_per_pod:.2f} ms of CPU a pod; p50 {p50_ms:.0f} ms, p99 {p99_ms:.0f} ms\n"
            f"  for each pod: {requests:.2f} Kafka requests, {hops:.2f} thread hops, "
            f"{engine_seconds * 1000:.2f} ms of wall time in the engine"
        )


async def measure(
    broker: Broker, builds: list[Build], *, nodes: int, pods: int, rate: int, seconds: float, turns: int
) -> None:
    async with AsyncExitStack() as stack:
        folder, contenders = stack.enter_context(scratch_folder("counts")), []
        for number, build in enumerate(builds):
            counts = folder / str(number)
            counts.write_bytes(bytes(_COUNTS.size))
            starting = new_worker(broker, build=build, script=_COUNTING.format(path=str(counts)))
            contenders.append(_Contender(await stack.enter_async_context(starting), counts, nodes))
            await contenders[-1].load(pods)
        for turn, contender in itertools.product(range(1 + turns), contenders):
            await contender.take_turn(rate, seconds, counts=turn > 0)
    click.echo(f"{rate:,} pods a second beside {pods:,}, on {nodes:,} nodes")
    for build, contender in zip(builds, contenders, strict=True):
        click.echo(f"{build.name}: {contender.describe()}")
    if len(contenders) > 1:
        other, own = contenders
        p99_ratio = own.latencies.percentile_ms(99) / other.latencies.percentile_ms(99)
        click.echo(
            f"That is {own.cpu_ms_per_pod / other.cpu_ms_per_pod:.0%} of the CPU, and {p99_ratio:.0%} of the p99"
        )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--nodes", type=click.IntRange(min=4), default=5000)
@click.option("--pods", type=COUNT, default=30_000, help="That are bound.")
@click.option("--rate", type=COUNT, default=100, help="New pods a second.")
@click.option("--seconds", type=click.FloatRange(min=1), default=30, help="Of each turn.")
@click.option("--turns", type=COUNT, default=3, help="Of each worker, after one that warms it and the broker up.")
@against_option
def main(builds: list[Build], nodes: int, pods: int, rate: int, seconds: float, turns: int) -> None:
    with benchmark_broker(as_server=True) as broker:
        asyncio.run(measure(broker, builds, nodes=nodes, pods=pods, rate=rate, seconds=seconds, turns=turns))


if __name__ == "__main__":
    main()
