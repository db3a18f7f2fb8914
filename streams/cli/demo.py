"""`moorline demo`"""

import signal
import sys

import click


@click.command("demo")
@click.option("--no-kafka", is_flag=True, help="Play the story through the engine alone.")
def command(no_kafka: bool) -> None:
    """Run the whole pipeline on a simulated cluster.

    Starts a throwaway Kafka (with Docker, or with Java and Maven) and a worker, and removes both at the end.
    """
    stopped_by = _interrupt_on(signal.SIGTERM, signal.SIGHUP)
    try:
        _play(no_kafka)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing is left running.", err=True)
        sys.exit(128 + (stopped_by[0] if stopped_by else signal.SIGINT))


def _interrupt_on(*signals: signal.Signals) -> list[int]:
    """Makes these signals unwind the demo as Ctrl-C does. The list is of those that have come."""
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    for number in signals:
        signal.signal(number, interrupt)
    return received


def _play(no_kafka: bool) -> None:
    from rich.console import Console

    from streams.demo.broker import NoBroker, throwaway_broker
    from streams.demo.processes import ServerFailed
    from streams.demo.scheduler import Stalled
    from streams.demo.story import play_on_engine, play_on_kafka
    from streams.demo.worker import WorkerFailed
    from streams.kafka.connection import KafkaProblem

    console = Console(highlight=False, markup=False)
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
    except (KafkaProblem, Stalled, WorkerFailed) as error:
        raise click.ClickException(str(error)) from error
