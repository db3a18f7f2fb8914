"""`moorline tail`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import Writer, say, stop, write_lines
from streams.kafka.topics import OUTPUT_OF_KIND, OUTPUTS, STATUS_KIND_OF_OUTPUT

if TYPE_CHECKING:
    from streams.cli.output.record_filter import RecordFilter
    from streams.kafka.connection import Connection
    from streams.kafka.reader import Output
    from streams.kafka.topics import Topics


@click.command("tail", short_help="Follow the records that the workers send.")
@kafka_flags
@flag("--cluster", metavar="NAME", callback=check_cluster, help="Only this cluster's records.")
# These three have no variables, so that one which is set for another command never hides records.
@click.option("--pod", metavar="[NAMESPACE/]POD", help="Only records about this pod, and evictions made for it.")
@click.option("--namespace", "-n", metavar="NAME", help="Only records about this namespace's pods and other objects.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND",
    type=click.Choice(list(OUTPUT_OF_KIND), case_sensitive=False),
    help=f"Only this kind of record; may be repeated. One of {', '.join(OUTPUT_OF_KIND)}.",
)
@flag("--from-beginning", is_flag=True, help="Start with the oldest record that Kafka still has.")
@flag("--no-follow", is_flag=True, help="Print what Kafka has now, from the beginning, and end.")
@flag("--output", type=click.Choice(["jsonl", "table"]), help="Default: table on a terminal, else jsonl.")
def command(
    connection: Connection,
    topics: Topics,
    cluster: str | None,
    pod: str | None,
    namespace: str | None,
    kinds: tuple[str, ...],
    from_beginning: bool,
    no_follow: bool,
    output: str | None,
) -> None:
    """Print Decisions and the other records out as they are committed, until Ctrl-C."""
    import asyncio

    from streams.cli.output.summary import Summary
    from streams.kafka.reader import record_reader

    chosen = _read_filter(pod, namespace, kinds)
    summary = Summary()
    as_table = output == "table" or (output is None and sys.stdout.isatty())
    write = _table_writer(summary.add) if as_table else _line_writer(summary.add)

    async def follow() -> None:
        names = await _find_outputs(connection, topics)
        async with record_reader(connection, topics, names, from_beginning=from_beginning or no_follow) as reader:
            async for records in reader.until_end() if no_follow else reader.for_ever():
                wanted = (each for each in records if cluster in (None, each.cluster))
                lines = [line for each in wanted if (line := each.value or _deleted_status(each))]
                if lines := chosen.select(lines):
                    write(lines)

    try:
        asyncio.run(follow())
    finally:
        if summary.kinds:
            say(str(summary))


def _read_filter(pod: str | None, namespace: str | None, kinds: tuple[str, ...]) -> RecordFilter:
    """A pod's bare name is in the namespace that is given, or else in any."""
    from streams.cli.output.record_filter import RecordFilter
    from streams.model.base.objects import read_pod_key

    if namespace is not None and (not namespace or "/" in namespace):
        raise click.BadParameter("must be one namespace's name.", param_hint="'--namespace'")
    if pod is None:
        return RecordFilter(None, namespace, frozenset(kinds))
    try:
        key = read_pod_key(f"{namespace}/{pod}" if namespace and "/" not in pod else pod)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="'--pod'") from None
    if namespace and not key.startswith(f"{namespace}/"):
        raise click.UsageError(f"--pod {pod} is not in --namespace {namespace}.")
    return RecordFilter(key if namespace else pod, None, frozenset(kinds))


async def _find_outputs(connection: Connection, topics: Topics) -> list[str]:
    """Workers of release 0.1.0 make no topic for GangStatus, and ACLs that were written for them do not cover it."""
    from streams.kafka.admin import count_partitions, has_topic

    gang_status = OUTPUT_OF_KIND["GangStatus"]
    others = [name for name in OUTPUTS if name != gang_status]
    await count_partitions(connection, [topics.named(name) for name in others])  # waits for a worker that is starting
    if await has_topic(connection, topics.named(gang_status)):
        return list(OUTPUTS)
    say(f"Going on without topic {topics.named(gang_status)}, which does not exist or may not be described")
    return others


def _deleted_status(tombstone: Output) -> bytes | None:
    """As `replay` shows one, as far as a tombstone tells: it has no id, and its time is when it was sent."""
    import orjson

    from streams.model.base.times import format_time
    from streams.model.records import API_VERSION

    if tombstone.topic not in STATUS_KIND_OF_OUTPUT or tombstone.key is None:
        return None
    return orjson.dumps(
        {
            "apiVersion": API_VERSION,
            "kind": STATUS_KIND_OF_OUTPUT[tombstone.topic],
            "cluster": tombstone.cluster,
            "time": format_time(tombstone.timestamp_ms * 1000),
            "name": tombstone.key.decode(errors="replace").removeprefix(f"{tombstone.cluster}/"),
            "deleted": True,
        }
    )


def _line_writer(tally: Callable[[dict[str, object]], None]) -> Writer:
    """Only Verdicts are tallied, since their summary is what a run in shadow mode is for."""
    import orjson

    def write(lines: list[bytes]) -> None:
        write_lines(lines)
        for line in lines:
            if b'"kind":"Verdict"' in line:
                with suppress(LookupError, TypeError, ValueError):  # this format shows foreign records as they are
                    tally(orjson.loads(line))

    return write


def _table_writer(tally: Callable[[dict[str, object]], None]) -> Writer:
    import orjson

    from streams.cli.output.display import RecordTable, make_console

    table = RecordTable(make_console())

    def write(lines: list[bytes]) -> None:
        try:
            records = [orjson.loads(line) for line in lines]
            table.add(*records)
            for record in records:
                tally(record)
        except (LookupError, TypeError, AttributeError, ValueError):
            stop(["moorline: a topic out holds a record that Moorline did not write; --output jsonl shows it"])

    return write
