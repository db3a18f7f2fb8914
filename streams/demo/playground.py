"""Kafka, a worker and a busy simulated cluster, kept running for the user to look at and to send pods to."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from rich.console import Console

from streams.demo.broker import Broker
from streams.demo.endless import begun_simulation
from streams.demo.guests import Guests
from streams.demo.processes import ServerFailed, is_free
from streams.demo.servers import announced, broker_and_worker
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.reader import record_reader
from streams.kafka.topics import DEFAULT_CLUSTER, Topics

_MOST_WARM_UP_SECONDS = 30


@dataclass(frozen=True)
class Playground:
    broker_address: str
    worker_address: str
    console_producer: list[str] | None  # None if it could not be downloaded


def run_playground(
    console: Console, starting: AbstractContextManager[Broker], port: int, on_ready: Callable[[Playground], None]
) -> None:
    """Ends only by an exception, such as that of Ctrl-C."""
    if not (has_port := is_free(port)):
        console.print(f"Port {port} is taken, so the worker gets another.", style="yellow")
    with broker_and_worker(console, starting, port=port if has_port else None) as (broker, worker):
        playground = Playground(broker.address, worker.http, _find_console_producer(console, broker))
        asyncio.run(_simulate(console, Connection(broker.address), worker, lambda: on_ready(playground)))


def _find_console_producer(console: Console, broker: Broker) -> list[str] | None:
    try:
        with announced(console, "Looking for Kafka's console producer"):
            return broker.console_producer()
    except ServerFailed as error:
        console.print(f"Kafka's console producer could not be downloaded: {error}", style="yellow")
        return None


async def _simulate(
    console: Console, connection: Connection, worker: WorkerProcess, on_ready: Callable[[], None]
) -> None:
    topics, guests = Topics(), Guests()
    async with (
        record_reader(connection, topics, ["pods"]) as sent_pods,
        begun_simulation(connection, topics, DEFAULT_CLUSTER) as simulation,
    ):
        cluster = simulation.cluster

        async def pass_a_second() -> None:
            worker.check_running()
            await simulation.pass_a_second()
            # A pod is on its topic before its Decision is made, so this finds every pod that the records name.
            for sent in await sent_pods.drain():
                if sent.cluster == DEFAULT_CLUSTER:
                    guests.notice(sent)
            await cluster.scheduler.send([event for record in cluster.records for event in guests.obey(record)])

        # By the first eviction, there is something of every kind to look at.
        with announced(console, "Filling the cluster"):
            # A slow worker would otherwise take later pods in the same batch, and their waits would not differ.
            await cluster.run_until(lambda: all(pod.decisions for pod in cluster.pods.values()), "the first Decisions")
            for _ in range(_MOST_WARM_UP_SECONDS):
                await pass_a_second()
                if cluster.records_of("Eviction"):
                    break
        on_ready()
        while True:
            await pass_a_second()
