"""What benchmarks share: a real worker behind a real broker, and the cost of what it is fed. Needs Linux."""

import asyncio
import os
import platform
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import click

from streams.demo.broker import Broker, NoBroker, throwaway_broker
from streams.demo.kafka_scheduler import kafka_scheduler
from streams.demo.manifests import Json, bind_result, bound_to, key_of
from streams.demo.processes import ServerFailed
from streams.demo.scheduler import Scheduler, Stalled
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import KafkaProblem

_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Cost:
    pods: int
    wall_seconds: float
    cpu_seconds: float

    @property
    def pods_per_second(self) -> float:
        return self.pods / self.wall_seconds

    @property
    def cpu_ms_per_pod(self) -> float:
        return self.cpu_seconds * 1000 / self.pods


@dataclass(frozen=True)
class Run:
    decisions: list[Json]
    to_decide: Cost  # from the first pod sent until every pod has a committed Decision
    to_confirm: Cost  # and on, until the worker has heard that each placed pod is bound

    @property
    def placements(self) -> list[Json]:
        return [decision for decision in self.decisions if decision["status"] == "Scheduled"]


@contextmanager
def benchmark_broker() -> Iterator[Broker]:
    """A broker, and one clear message for whatever goes wrong while it runs."""
    try:
        with throwaway_broker() as broker:
            click.echo(f"{broker.description}; Python {platform.python_version()}; {os.cpu_count()} cores")
            yield broker
    except (KafkaProblem, NoBroker, ServerFailed, Stalled) as error:
        raise click.ClickException(str(error)) from error


def measure_worker(broker: Broker, cluster: Sequence[Json], pods: Sequence[Json], *flags: str) -> Run:
    """Gives a new worker the `cluster` events, which are not measured, and then all the pods at once."""
    prefix = f"benchmark-{uuid.uuid4().hex[:8]}."

    async def feed(worker: WorkerProcess) -> Run:
        async with kafka_scheduler(broker.address, prefix, worker) as scheduler:
            await scheduler.send(cluster)
            await scheduler.catch_up()
            return await _measure(scheduler, worker, pods)

    with WorkerProcess(broker.address, prefix, *flags) as worker:
        return asyncio.run(feed(worker.wait_ready()))


async def _measure(scheduler: Scheduler, worker: WorkerProcess, pods: Sequence[Json]) -> Run:
    by_key = {key_of(pod["metadata"]): pod for pod in pods}
    started, cpu_before = time.monotonic(), worker.cpu_seconds()

    def cost_so_far() -> Cost:
        return Cost(len(pods), time.monotonic() - started, worker.cpu_seconds() - cpu_before)

    await scheduler.send(pods)
    decisions = await _await_decisions(scheduler, set(by_key))
    to_decide = cost_so_far()
    placements = [decision for decision in decisions if decision["status"] == "Scheduled"]
    await scheduler.send([bind_result(decision) for decision in placements])
    await scheduler.send([bound_to(decision["node"], by_key[key_of(decision["pod"])]) for decision in placements])
    await scheduler.catch_up()
    to_confirm = cost_so_far()
    while late := await scheduler.receive(0.5):  # an audit must see any second thoughts too
        decisions += _decisions_in(late)
    return Run(decisions, to_decide, to_confirm)


async def _await_decisions(scheduler: Scheduler, undecided: set[str]) -> list[Json]:
    decisions: list[Json] = []
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while undecided:
        if time.monotonic() > deadline:
            raise Stalled(f"{len(undecided)} pods had no Decision after {_PATIENCE_SECONDS} s")
        arrived = _decisions_in(await scheduler.receive(0.5))
        undecided.difference_update(key_of(decision["pod"]) for decision in arrived)
        decisions += arrived
    return decisions


def _decisions_in(records: list[Json]) -> list[Json]:
    for record in records:
        if record["kind"] == "DeadLetter" or record.get("status") == "Error":
            raise click.ClickException(f"the run is void, as the worker sent {record}")
    return [record for record in records if record["kind"] == "Decision"]
