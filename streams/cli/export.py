"""`moorline export`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from streams.cli.flags import flag
from streams.cli.kafka_flags import check_cluster, kafka_flags
from streams.cli.messages import count, say, stop

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics


@click.command("export", short_help="Print the workers' history as input for replay.")
@kafka_flags
@flag("--cluster", metavar="NAME", callback=check_cluster, help="Only this cluster's history.")
def command(connection: Connection, topics: Topics, cluster: str | None) -> None:
    """Print every event and policy that the workers have taken, with its time, as JSON Lines.

    `moorline export | moorline replay -` gives the records that the workers sent, byte for byte.
    """
    import asyncio

    events, batches = asyncio.run(_export(connection, topics, cluster))
    if cluster is not None and not batches:
        stop([f"moorline: the journal has no history of cluster {cluster!r}"])
    say(f"Exported {count(events, 'event')} in {count(batches, 'batch', 'batches')}")


async def _export(connection: Connection, topics: Topics, cluster: str | None) -> tuple[int, int]:
    from contextlib import aclosing

    from streams.pipeline.export import read_history, write_batch

    events = batches = 0
    async with aclosing(read_history(connection, topics, cluster)) as history:
        async for taken in history:
            sys.stdout.buffer.write(write_batch(taken))
            events, batches = events + len(taken.batch.events), batches + 1
    sys.stdout.buffer.flush()
    return events, batches
