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
    cause = signal.SIGINT

    def unwind_as_on_ctrl_c(*_: object) -> None:
        nonlocal cause
        cause = signal.SIGTERM
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, unwind_as_on_ctrl_c)
    try:
        _play(no_kafka)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing is left running.", err=True)
        sys.exit(128 + cause)


def _play(no_kafka: bool) -> None:
    from streams.cli.display import make_console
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
