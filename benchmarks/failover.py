"""How long clusters go without a decision when a worker ends, a worker joins, or a neighbour is busy."""

import asyncio
import itertools
import os
import signal
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import click

from benchmarks.engine_alone import COUNT, require
from benchmarks.harness import Build, against_option, benchmark_broker, resident_mib
from benchmarks.workloads import WORKLOADS, make_nodes, make_reports, owned_replicas
from streams.demo.manifests import Json, bound_to, deleted, node, pod
from streams.demo.scheduler import Stalled
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.producer import EventProducer, event_producer
from streams.kafka.reader import RecordReader, record_reader
from streams.kafka.topics import Topics

_CLUSTERS = ("south", "north/4", "east", "core")  # one for each of four partitions
_BUSY, _BESIDE_BUSY = "east", "west"  # in one partition
_READ = ("decisions",)  # an earlier release lacks some of the other topics
_PATIENCE_SECONDS = 300
_REST_SECONDS, _RESTING_CPU_SECONDS = 3, 0.5
_PARTS = ("join", "flood", "long-cycle", "takeover")


class Site:
    """One installation, and probes: pods that are sent to see how soon they are placed."""

    def __init__(self, new_worker: Callable[[], WorkerProcess], producer: EventProducer, reader: RecordReader) -> None:
        self.new_worker = new_worker
        self.send = producer.send
        self._reader = reader
        self._serials = itertools.count()
        self._probes: dict[bytes | None, asyncio.Event] = {}

    async def probe(self, cluster: str) -> float:
        """Seconds from sending a pod to reading its Decision."""
        name = f"probe-{next(self._serials)}"
        decided = self._probes[f"default/{name}".encode()] = asyncio.Event()
        started = time.monotonic()
        await self.send([pod(name)], cluster)
        try:
            await asyncio.wait_for(decided.wait(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise Stalled(f"cluster {cluster} decided nothing for {_PATIENCE_SECONDS} s") from None
        seconds = time.monotonic() - started
        await self.send([deleted(pod(name))], cluster)
        return seconds

    async def longest_waits(self, clusters: Sequence[str], meanwhile: Coroutine[Any, Any, object]) -> dict[str, float]:
        work = asyncio.create_task(meanwhile)

        async def keep_probing(cluster: str) -> float:
            waits = [await self.probe(cluster)]
            while not work.done():
                await asyncio.sleep(0.05)
                waits.append(await self.probe(cluster))
            return max(waits)

        longest = await asyncio.gather(*map(keep_probing, clusters))
        await work
        return dict(zip(clusters, longest, strict=True))

    async def listen(self) -> None:
        async for outputs in self._reader.for_ever():
            for output in outputs:
                if decided := self._probes.pop(output.key, None):
                    decided.set()


@asynccontextmanager
async def _site(broker: str, build: Build) -> AsyncIterator[tuple[Site, WorkerProcess]]:
    connection, topics = Connection(broker), Topics(f"benchmark-{uuid.uuid4().hex[:8]}.")
    with ExitStack() as workers:

        def new_worker() -> WorkerProcess:
            return workers.enter_context(build.runs(WorkerProcess(broker, topics.prefix))).wait_ready()

        first = new_worker()
        async with event_producer(connection, topics) as producer, record_reader(connection, topics, _READ) as reader:
            site = Site(new_worker, producer, reader)
            listening = asyncio.create_task(site.listen())
            try:
                yield site, first
            finally:
                listening.cancel()


def _owns(worker: WorkerProcess, cluster: str) -> bool:
    return f'cluster="{cluster}"' in worker.scrape()


async def _failover(broker: str, build: Build, node_count: int, pod_count: int) -> None:
    nodes = make_nodes(node_count)
    names = itertools.cycle(each["metadata"]["name"] for each in nodes)
    async with _site(broker, build) as (site, worker):
        await site.send([*nodes, *make_reports(nodes, time.time_ns() // 1000)])
        await site.send(bound_to(next(names), _with_uid(each)) for each in owned_replicas(pod_count, node_count))
        for number in (signal.SIGKILL, signal.SIGTERM):
            await site.probe("default")
            both = [worker, await asyncio.to_thread(site.new_worker)]
            await site.probe("default")
            await _await_rest(both)
            owner, worker = sorted(both, key=lambda each: not _owns(each, "default"))
            cpu_before, spare_mib = worker.cpu_seconds(), resident_mib(worker.pid)
            os.kill(owner.pid, number)
            started = time.monotonic()
            while owner.exit_status() is None and "stopping" not in owner.log():  # or it might answer the probe itself
                await asyncio.sleep(0.02)
            await site.probe("default")
            seconds, cpu_seconds = time.monotonic() - started, worker.cpu_seconds() - cpu_before
            require(_owns(worker, "default"), "the spare did not take over")
            click.echo(f"{number.name}: the spare decides after {seconds:.1f} s, and used {cpu_seconds:.1f} s of CPU")
            click.echo(f"  before, it had {spare_mib:,.0f} MiB resident")


async def _await_rest(workers: Sequence[WorkerProcess]) -> None:
    """Until they have done what their last rebalance gave them to do."""
    before, now = -_RESTING_CPU_SECONDS, sum(each.cpu_seconds() for each in workers)
    while now - before >= _RESTING_CPU_SECONDS:
        await asyncio.sleep(_REST_SECONDS)
        before, now = now, sum(each.cpu_seconds() for each in workers)


def _with_uid(manifest: Json) -> Json:
    return manifest | {"metadata": manifest["metadata"] | {"uid": str(uuid.uuid4())}}


async def _scale_out(broker: str, build: Build) -> None:
    async with _site(broker, build) as (site, first):
        for cluster in _CLUSTERS:
            await site.send(make_nodes(100), cluster)
            await site.probe(cluster)
        waits = await site.longest_waits(_CLUSTERS, asyncio.to_thread(site.new_worker))
        for cluster, seconds in waits.items():
            fate = "stayed" if _owns(first, cluster) else "moved"
            click.echo(f"a second worker joins: {cluster} {fate}, and waited at most {seconds:.2f} s")


async def _add_neighbours(site: Site, node_count: int) -> None:
    for cluster in (_BUSY, _BESIDE_BUSY, "south"):
        await site.send(make_nodes(node_count) if cluster == _BUSY else [node("only")], cluster)
        await site.probe(cluster)


async def _flood(broker: str, build: Build, node_count: int, pod_count: int) -> None:
    async with _site(broker, build) as (site, _):
        await _add_neighbours(site, node_count)
        await site.send(owned_replicas(pod_count, node_count), _BUSY)
        started = time.monotonic()
        waits = await site.longest_waits([_BESIDE_BUSY, "south"], site.probe(_BUSY))
        click.echo(f"a burst of {pod_count:,} pods takes {time.monotonic() - started:.1f} s more once it is sent")
        click.echo(f"  a neighbour in another partition waited at most {waits['south']:.2f} s")
        click.echo(f"  a neighbour in the same partition of `pods` waited at most {waits[_BESIDE_BUSY]:.2f} s")


async def _long_cycle(broker: str, build: Build, node_count: int, pod_count: int) -> None:
    """Pods pile up while their cluster is paused, and are then placed in one cycle. Each must score every node."""
    async with _site(broker, build) as (site, worker):
        await _add_neighbours(site, node_count)
        sizes, owned = WORKLOADS["distinct"](pod_count, node_count), owned_replicas(pod_count, node_count)
        pods = [each | {"spec": sized["spec"]} for each, sized in zip(owned, sizes, strict=True)]
        await site.send([{"type": "PAUSE"}, *pods], _BUSY)
        await _await_rest([worker])

        async def resume() -> None:
            await site.send([{"type": "RESUME"}], _BUSY)
            await site.probe(_BUSY)

        started = time.monotonic()
        waits = await site.longest_waits([_BESIDE_BUSY, "south"], resume())
        click.echo(f"one cycle places {pod_count:,} pods, in {time.monotonic() - started:.1f} s")
        click.echo(f"  a neighbour in another partition waited at most {waits['south']:.2f} s")
        click.echo(f"  a neighbour in the same partition waited at most {waits[_BESIDE_BUSY]:.2f} s")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("chosen", nargs=-1, type=click.Choice(_PARTS))
@click.option("--nodes", default=5000, type=COUNT)
@click.option("--pods", default=150_000, type=COUNT, help="That are running at a takeover.")
@click.option("--burst", default=30_000, type=COUNT, help="The pods that flood one cluster, or make its long cycle.")
@against_option
def main(chosen: tuple[str, ...], nodes: int, pods: int, burst: int, builds: list[Build]) -> None:
    with benchmark_broker() as broker:
        for part, build in itertools.product(chosen or _PARTS, builds):
            click.echo(f"{build.name}:")
            if part == "join":
                asyncio.run(_scale_out(broker.address, build))
            elif part == "takeover":
                asyncio.run(_failover(broker.address, build, nodes, pods))
            else:
                asyncio.run((_flood if part == "flood" else _long_cycle)(broker.address, build, nodes, burst))


if __name__ == "__main__":
    main()
