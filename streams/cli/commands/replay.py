"""`moorline replay`."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

import click

from streams.cli.flags.files import check_standard_input
from streams.cli.messages import (
    DEAD_LETTERS,
    Writer,
    load_config_or_stop,
    printable,
    say,
    stopping_at_bad_files,
    warn,
    write_lines,
)
from streams.cli.output.summary import Summary, describe_skipped
from streams.replay.plurals import count

if TYPE_CHECKING:
    from rich.console import Console

    from streams.replay.run import Replay

_MOST_SCHEDULERS_NAMED = 5


def _read_now(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    from streams.model.base.times import parse_time

    try:
        return None if text is None else parse_time(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not an RFC 3339 time such as 2026-01-01T00:00:00Z.") from None


@click.command("replay", short_help="Run the scheduler over files, with no broker.")
@click.option(
    "--config", metavar="FILE", help="A KubeSchedulerConfiguration or a shipped policy. It overrides the history's."
)
@click.option("--now", "now_us", metavar="TIME", callback=_read_now, help="The time (RFC 3339) if no event has one.")
@click.option("--explain", is_flag=True, help="Add each node's scores, or what rejected it, to each Decision.")
@click.option("--shadow", is_flag=True, help="Place nothing, and judge each binding in the history with a Verdict.")
@click.option("--topology", is_flag=True, help="End the summary with the network tree and each job's members on it.")
@click.option("--output", type=click.Choice(["jsonl", "table"]), help="Default: table on a terminal, else jsonl.")
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
def command(
    config: str | None,
    now_us: int | None,
    explain: bool,
    shadow: bool,
    topology: bool,
    output: str | None,
    files: tuple[str, ...],
) -> None:
    """Run the scheduler over files, with no broker, and print the records that it makes.

    A FILE holds Kubernetes objects or watch events as JSON, JSON Lines or YAML, gzipped or not. `-` is standard input.

    The exit status is 0, also when pods wait; 1 if an event was unreadable; 2 for a wrong call, configuration or file.
    """
    from streams.replay.run import Replay

    check_standard_input(config, files)
    started = time.monotonic()
    replay = Replay(warn, None if config is None else load_config_or_stop(config), now_us, explain, shadow)
    summary = Summary(shadow=shadow)
    console = _terminal()
    with _output(output or ("table" if sys.stdout.isatty() else "jsonl"), console, replay, summary) as write:
        _run(replay, files, summary, write)
    if not (shadow or summary.kinds["Decision"]):
        _warn_of_other_schedulers(replay)
    _print_summary(console, _describe_input(replay, time.monotonic() - started), summary)
    _print_tables(summary.quotas.tables())
    if topology:
        from streams.cli.output.network_tree import network_tables

        _print_tables(network_tables(replay.engines))
    if summary.kinds["DeadLetter"]:
        raise click.exceptions.Exit(DEAD_LETTERS)


def _run(replay: Replay, files: tuple[str, ...], summary: Summary, write: Writer) -> None:
    import orjson

    from streams.model.records import encode_record

    with stopping_at_bad_files():
        for records in replay.run(files):
            if lines := [encode_record(record) for record in records]:
                for line in lines:
                    summary.add(orjson.loads(line))
                write(lines)


def _warn_of_other_schedulers(replay: Replay) -> None:
    pods = [pod for engine in replay.engines.values() for pod in engine.cluster.pods.values() if not pod.profile]
    waiting = Counter(pod.object.shape.scheduler_name for pod in pods if not (pod.node or pod.object.finished))
    for name, number in waiting.most_common(_MOST_SCHEDULERS_NAMED):
        warn(f"{count(number, 'pod')} left alone: no profile of the policy has the schedulerName {name}")


def _terminal() -> Console | None:
    """Standard error, if a person is watching it. Otherwise Rich stays unimported, which saves start-up time."""
    if not sys.stderr.isatty():
        return None
    from streams.cli.output.display import make_console

    return make_console(stderr=True)


@contextmanager
def _output(output: str, console: Console | None, replay: Replay, summary: Summary) -> Iterator[Writer]:
    shares_console = console is not None and output == "table" and sys.stdout.isatty()
    write = write_lines if output == "jsonl" else _table_writer(console if shares_console else None)
    # A spinner would garble records that reach the screen by another way, as through a pipe to jq or less.
    if console is None or not (shares_console or _is_stored(sys.stdout)):
        yield write
        return
    from streams.cli.output.display import progress

    with progress(console, lambda: f"{count(replay.events, 'event')}, {count(summary.placements, 'placement')}"):
        yield write


def _is_stored(stream: TextIO) -> bool:
    return stream.seekable() and not stream.isatty()


def _table_writer(console: Console | None) -> Writer:
    import orjson

    from streams.cli.output.display import RecordTable, make_console

    table = RecordTable(console or make_console())
    return lambda lines: table.add(*map(orjson.loads, lines))


def _describe_input(replay: Replay, seconds: float) -> str:
    clusters = f" of {count(len(replay.engines), 'cluster')}" if len(replay.engines) > 1 else ""
    skipped = f"; {describe_skipped(replay.skipped)}" if replay.skipped else ""
    events, batches = count(replay.events, "event"), count(replay.batches, "batch", "batches")
    return f"Replayed {events} in {batches}{clusters}, in {seconds:.2f} s{skipped}"


def _print_summary(console: Console | None, heading: str, summary: Summary) -> None:
    if console is None:
        say(heading)
        say(str(summary))
    else:
        console.print("\n" + printable(heading), style="dim")
        summary.print(console)


def _print_tables(tables: Iterable[list[str]]) -> None:
    for lines in tables:
        for line in ("", *lines):
            say(line)
