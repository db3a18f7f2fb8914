"""`moorline produce`."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import DEAD_LETTERS, say, stop, warn
from streams.cli.output.summary import describe_skipped
from streams.kafka.topics import DEFAULT_CLUSTER
from streams.replay.plurals import count

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.files import FileInputs
    from streams.kafka.topics import Topics
    from streams.model.events import Rejected


@click.command("produce", short_help="Send the events in files to Kafka.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="For events that name none.")
@click.option("--sync", is_flag=True, help="The files are the cluster's whole state: delete whatever they leave out.")
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
def command(connection: Connection, topics: Topics, cluster: str, sync: bool, files: tuple[str, ...]) -> None:
    """Send each event in the files to its kind's topic. A FILE is anything that `replay` reads.

    An unreadable event is reported, and sent all the same so that it becomes a DeadLetter; the exit status is then 1.
    With --sync, nothing is sent unless every file reads whole.
    """
    from streams.kafka.files import FileInputs, send_as_they_come
    from streams.model.files.documents import UnreadableFile, describe_empty

    inputs = FileInputs(cluster, _report)
    try:
        with _progress(inputs):
            if sync:
                _sync(connection, topics, cluster, inputs, files)
            else:
                send_as_they_come(connection, topics, inputs.read(files))
    except UnreadableFile as error:
        stop([str(error), "Sent nothing, and deleted nothing" if sync else _describe(inputs)])
    for name in inputs.empty_files:
        warn(describe_empty(name))
    say(_describe(inputs) + (f"; whatever else cluster {cluster!r} has is deleted" if sync else ""))
    if inputs.unreadable:
        raise click.exceptions.Exit(DEAD_LETTERS)


def _sync(connection: Connection, topics: Topics, cluster: str, inputs: FileInputs, files: tuple[str, ...]) -> None:
    import asyncio

    from streams.kafka.whole_state import read_whole_state, send_whole_state

    state = read_whole_state(inputs, files, cluster)
    if not asyncio.run(send_whole_state(connection, topics, cluster, state)):
        warn("no worker was seen to take the start of the sync, so each kind may take effect on its own")


def _progress(inputs: FileInputs) -> AbstractContextManager[None]:
    if not sys.stderr.isatty():
        return nullcontext()
    from streams.cli.output.display import make_console, progress

    return progress(make_console(stderr=True), lambda: count(sum(list(inputs.topics.values())), "event"))


def _report(fault: Rejected) -> None:
    say(": ".join(filter(None, (f"{fault.source.file}:{fault.source.line}", fault.field, fault.message))))


def _describe(inputs: FileInputs) -> str:
    topics = ", ".join(f"{number:,} to {topic}" for topic, number in inputs.topics.most_common())
    phrases = [f"Sent {count(inputs.topics.total(), 'event')}" + (f" ({topics})" if topics else "")]
    if inputs.unreadable:
        phrases.append(f"{inputs.unreadable:,} unreadable")
    if inputs.skipped:
        phrases.append(describe_skipped(inputs.skipped))
    return "; ".join(phrases)
