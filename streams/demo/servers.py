"""Starts the demo's broker and worker, and says so."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from rich.console import Console

from streams.demo.broker import Broker
from streams.demo.worker import WorkerProcess
from streams.kafka.topics import DEFAULT_PREFIX


@contextmanager
def broker_and_worker(
    console: Console, starting: AbstractContextManager[Broker], *flags: str, port: int | None = None
) -> Iterator[tuple[Broker, WorkerProcess]]:
    """`flags` and `port` are the worker's."""
    with ExitStack() as running:
        with announced(console, "Starting a throwaway Kafka (the first run downloads it)"):
            broker = running.enter_context(starting)
        console.print(f"Broker  {broker.address}  {broker.description}")
        with announced(console, "Starting a worker"):
            worker = running.enter_context(WorkerProcess(broker.address, DEFAULT_PREFIX, *flags, port=port))
            worker.wait_ready()
        console.print(f"Worker  http://{worker.http}/metrics")
        yield broker, worker


@contextmanager
def announced(console: Console, doing: str) -> Iterator[None]:
    if not console.is_terminal:
        console.print(doing)
    with console.status(doing):
        yield
