"""`moorline demo`"""

from __future__ import annotations

import logging
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.flags.worker import DEFAULT_PORT
from streams.cli.messages import say

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics


@click.group("demo", invoke_without_command=True, subcommand_metavar="[endless ...]")
@click.option("--no-kafka", is_flag=True, help="Play the story through the engine alone.")
@click.option("--keep", is_flag=True, help="Skip the story, and keep a busy cluster running until Ctrl-C.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help=f"With --keep: the worker's port on loopback, if it is free.  [default: {DEFAULT_PORT}]",
)
def command(no_kafka: bool, keep: bool, port: int | None) -> None:
    """Run the whole pipeline on a simulated cluster.

    Starts a throwaway Kafka (with Docker, or with Java and Maven) and a worker, and removes both at the end.
    With --keep it prints the address of the worker's page, and commands to try.
    """
    if keep and no_kafka:
        raise click.UsageError("--keep needs Kafka, so it cannot take --no-kafka.")
    if port and not keep:
        raise click.UsageError("--port goes with --keep.")
    if click.get_current_context().invoked_subcommand:
        if keep:
            raise click.UsageError("`endless` uses a Kafka and a worker that already run, so it cannot take --keep.")
        if no_kafka:
            raise click.UsageError("`endless` needs Kafka, so it cannot take --no-kafka.")
        return
    cause = signal.SIGINT

    def unwind_as_on_ctrl_c(*_: object) -> None:
        nonlocal cause
        cause = signal.SIGTERM
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, unwind_as_on_ctrl_c)
    try:
        if keep:
            _keep(port or DEFAULT_PORT)
        else:
            _play(no_kafka)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing is left running.", err=True)
        sys.exit(128 + cause)


@command.command("endless", short_help="Keep a simulated cluster busy, for a worker that already runs.")
@kafka_flags
# It has no variable, so that a real cluster's name is never picked up by accident.
@click.option("--cluster", default="demo", show_default=True, callback=check_cluster, help="Its state is replaced.")
def endless(connection: Connection, topics: Topics, cluster: str) -> None:
    """Keep a simulated cluster busy until stopped, for a worker that already runs.

    It has services, quotas, gangs, a hot node and a silent one, and binds its own pods. They name no scheduler, so
    the worker needs no --config, or one with the profile default-scheduler.
    """
    import asyncio

    from streams.demo.endless import run_endless

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(run_endless(connection, topics, cluster, say))


def _keep(port: int) -> None:
    from aiokafka.errors import KafkaError

    from streams.cli.output.display import make_console
    from streams.cli.output.invitation import invite
    from streams.demo.broker import NoBroker, throwaway_broker
    from streams.demo.playground import run_playground
    from streams.demo.processes import ServerFailed
    from streams.demo.scheduler import Stalled
    from streams.kafka.connection import KafkaProblem

    for name in ("aiokafka", "asyncio"):  # they log every retry, and what matters of it is raised
        logging.getLogger(name).setLevel(logging.CRITICAL)
    console = make_console()
    try:
        run_playground(console, throwaway_broker(), port, lambda ready: invite(console, ready, DEFAULT_PORT))
    except NoBroker as error:
        raise click.ClickException(f"{error}\n`moorline demo --no-kafka` needs no broker.") from error
    except (ServerFailed, KafkaProblem, Stalled) as error:
        raise click.ClickException(str(error)) from error
    except (KafkaError, TimeoutError) as error:
        raise click.ClickException(f"Kafka failed: {str(error) or 'it stopped answering'}") from error


def _play(no_kafka: bool) -> None:
    from streams.cli.output.display import make_console
    from streams.demo.broker import NoBroker, throwaway_broker
    from streams.demo.processes import ServerFailed
    from streams.demo.scheduler import Stalled
    from streams.demo.story import play_on_engine, play_on_kafka
    from streams.kafka.connection import KafkaProblem

    console = make_console()
    try:
        if no_kafka:
            play_on_engine(console)
        else:
            play_on_kafka(console, throwaway_broker())
    except NoBroker as error:
        console.print(f"{error}.", style="yellow")
        play_on_engine(console)
    except ServerFailed as error:
        raise click.ClickException(f"{error}\n`moorline demo --no-kafka` needs no broker.") from error
    except (KafkaProblem, Stalled) as error:
        raise click.ClickException(str(error)) from error
