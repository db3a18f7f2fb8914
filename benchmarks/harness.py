"""What benchmarks share: a real worker behind a real broker, and the cost of what it is fed. Needs Linux."""

import asyncio
import gc
import os
import platform
import re
import sys
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from streams.demo.broker import Broker, NoBroker, throwaway_broker
from streams.demo.kafka_scheduler import KafkaScheduler
from streams.demo.manifests import Json, bind_result, bound_to, key_of
from streams.demo.processes import ServerFailed
from streams.demo.scheduler import Stalled
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.producer import Input, event_producer, to_input
from streams.kafka.reader import record_reader
from streams.kafka.topics import Topics

MOORLINE = (sys.executable, *WorkerProcess.program)  # the command

_PATIENCE_SECONDS = 300
_READ = ("decisions", "dead-letters")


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


@dataclass(frozen=True)
class Build:
    """The code that is measured."""

    name: str
    checkout: Path

    def runs(self, process: WorkerProcess, script: str = "") -> WorkerProcess:
        """Has a command that is not yet started run this code. `script` is Python that runs in it first."""
        checkout = str(self.checkout)  # in the environment too, for the processes that a worker starts
        first = f"import os, sys; sys.path.insert(0, {checkout!r}); os.environ['PYTHONPATH'] = {checkout!r}"
        process.program = ("-c", "\n".join([first, script, process.program[-1]]))
        return process


THIS_BUILD = Build("this checkout", Path(__file__).resolve().parents[1])


def _read_builds(_context: click.Context, _parameter: click.Parameter, other: Path | None) -> list[Build]:
    if other is None:
        return [THIS_BUILD]
    if not (other / "streams" / "pipeline").is_dir():
        raise click.BadParameter(f"{other} is not a checkout of Moorline.")
    return [Build(str(other), other.resolve()), THIS_BUILD]


against_option = click.option(
    "--against",
    "builds",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_read_builds,
    help="Another checkout, which is measured too.",
)


@contextmanager
def benchmark_broker(*, as_server: bool = False) -> Iterator[Broker]:
    """A broker, and one clear message for whatever goes wrong while it runs."""
    try:
        with throwaway_broker(as_server=as_server) as broker:
            click.echo(f"{broker.description}; Python {platform.python_version()}; {os.cpu_count()} cores")
            yield broker
    except (KafkaProblem, NoBroker, ServerFailed, Stalled) as error:
        raise click.ClickException(str(error)) from error


class Driver(KafkaScheduler):
    """Takes records that are already encoded, so that it leaves the cores to the worker while the clock runs."""

    @property
    def worker(self) -> WorkerProcess:
        return self._worker

    async def send_inputs(self, inputs: Sequence[Input]) -> None:
        await self._producer.send_inputs(inputs)
        self._sent += len(inputs)

    async def receive_decisions(self) -> list[Json]:
        records = await self.receive(0.5)
        for record in records:
            if record["kind"] == "DeadLetter" or record.get("status") == "Error":
                raise click.ClickException(f"the run is void, as the worker sent {record}")
        return [record for record in records if record["kind"] == "Decision"]

    async def decide(self, pods: Sequence[Input], *, after: Sequence[Input] = ()) -> tuple[list[Json], Cost]:
        """Sends all at once. The cost runs until each of `pods` has a committed Decision."""
        undecided = {(pod.key or b"").decode() for pod in pods}
        decisions: list[Json] = []
        gc.freeze()  # a pause of this process would count as the worker's
        started, cpu_before = time.monotonic(), self.worker.cpu_seconds()
        await self.send_inputs([*after, *pods])
        while undecided:
            if time.monotonic() - started > _PATIENCE_SECONDS:
                raise Stalled(f"{len(undecided)} pods had no Decision after {_PATIENCE_SECONDS} s")
            arrived = await self.receive_decisions()
            undecided.difference_update(key_of(decision["pod"]) for decision in arrived)
            decisions += arrived
        cost = Cost(len(after) or len(pods), time.monotonic() - started, self.worker.cpu_seconds() - cpu_before)
        return decisions, cost


@asynccontextmanager
async def new_worker(broker: Broker, *flags: str, build: Build = THIS_BUILD, script: str = "") -> AsyncIterator[Driver]:
    """With topics of its own."""
    connection, topics = Connection(broker.address), Topics(f"benchmark-{uuid.uuid4().hex[:8]}.")
    with build.runs(WorkerProcess(broker.address, topics.prefix, *flags), script) as worker:
        worker.wait_ready()
        async with event_producer(connection, topics) as producer, record_reader(connection, topics, _READ) as reader:
            yield Driver(producer, reader, worker)


def measure_worker(broker: Broker, cluster: Sequence[Json], pods: Sequence[Json], *flags: str) -> Run:
    """Gives a new worker the `cluster` events, which are not measured, and then all the pods at once."""

    async def feed() -> Run:
        async with new_worker(broker, *flags) as driver:
            await driver.send(cluster)
            await driver.catch_up()
            return await _measure(driver, pods)

    return asyncio.run(feed())


async def _measure(driver: Driver, pods: Sequence[Json]) -> Run:
    by_key = {key_of(pod["metadata"]): pod for pod in pods}
    decisions, to_decide = await driver.decide([to_input(pod) for pod in pods])
    placements = [decision for decision in decisions if decision["status"] == "Scheduled"]
    answers = [to_input(bind_result(decision)) for decision in placements]
    answers += [to_input(bound_to(decision["node"], by_key[key_of(decision["pod"])])) for decision in placements]
    started, cpu_before = time.monotonic(), driver.worker.cpu_seconds()
    await driver.send_inputs(answers)
    await driver.catch_up()
    to_confirm = Cost(
        len(pods),
        to_decide.wall_seconds + time.monotonic() - started,
        to_decide.cpu_seconds + driver.worker.cpu_seconds() - cpu_before,
    )
    while late := await driver.receive_decisions():  # an audit must see any second thoughts too
        decisions += late
    return Run(decisions, to_decide, to_confirm)


def pin_to_one_core(pid: int) -> None:
    """Other processes may still use that core."""
    core = max(os.sched_getaffinity(pid))
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def resident_mib(pid: int, *, peak: bool = False) -> float:
    field = "VmHWM" if peak else "VmRSS"
    (size_kib,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(size_kib) / 1024
