"""`moorline export`."""

from __future__ import annotations

import sys
import time
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import say, stop
from streams.replay.plurals import count

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator

    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics
    from streams.pipeline.journal.sequencer import ClusterBatch


def _read_time(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    from streams.model.base.times import EARLIEST_US, parse_duration, parse_time

    if text is None:
        return None
    with suppress(ValueError):
        return max(EARLIEST_US, time.time_ns() // 1000 - abs(parse_duration(text)))
    with suppress(ValueError):
        return parse_time(text)
    raise click.BadParameter(f"{text!r} is neither a time such as 2026-01-01T00:00:00Z nor an age such as 90m or 36h.")


@click.command("export", short_help="Print the workers' history as input for replay.")
@kafka_flags
@flag("--cluster", metavar="NAME", callback=check_cluster, help="Only this cluster's history.")
@click.option("--since", "since_us", metavar="TIME", callback=_read_time, help="Start at the checkpoint before this.")
@click.option("--until", "until_us", metavar="TIME", callback=_read_time, help="Leave out later batches.")
def command(
    connection: Connection, topics: Topics, cluster: str | None, since_us: int | None, until_us: int | None
) -> None:
    """Print the events and policies that the workers have taken, with their times, as JSON Lines.

    `moorline export | moorline replay -` gives the records that the workers sent, byte for byte.

    A TIME is RFC 3339, or an age such as 90m or 36h. Without --since, history starts as early as Kafka has kept it.
    """
    import asyncio

    from streams.model.base.times import LATEST_US
    from streams.pipeline.journal.export import read_history

    if since_us is not None and until_us is not None and since_us > until_us:
        raise click.UsageError("--since must not be later than --until.")
    history = read_history(connection, topics, cluster, since_us, LATEST_US if until_us is None else until_us)
    events, batches, clusters = asyncio.run(_export(history))
    if cluster is not None and not clusters:
        when = "" if until_us is None else " up to that time"
        stop([f"moorline: the journal has no history of cluster {cluster!r}{when}"])
    say(f"Exported {count(events, 'event')} in {count(batches, 'batch', 'batches')}")


async def _export(history: AsyncGenerator[ClusterBatch, None]) -> tuple[int, int, int]:
    from streams.model.base.times import format_time
    from streams.model.codec.writing import write_tick
    from streams.pipeline.journal.export import write_batch
    from streams.replay.checkpoints import begins_with_checkpoint

    events = batches = 0
    last_us: dict[str, int] = {}  # by cluster
    async with aclosing(history):
        async for taken in history:
            sys.stdout.buffer.write(write_batch(taken))
            if not begins_with_checkpoint(taken.batch):
                events, batches = events + len(taken.batch.events), batches + 1
            elif taken.cluster not in last_us:
                say(f"Cluster {taken.cluster!r} starts from its checkpoint of {format_time(taken.batch.time_us)}")
            last_us[taken.cluster] = taken.batch.time_us
    # Only now, so that a reader can tell an export that broke off, wherever it did.
    sys.stdout.buffer.writelines(write_tick(name, time_us, last=True) + b"\n" for name, time_us in last_us.items())
    sys.stdout.buffer.flush()
    return events, batches, len(last_us)
