"""`moorline pause` and `moorline resume`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import say
from streams.kafka.topics import DEFAULT_CLUSTER

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics


@click.command("pause", short_help="Stop a cluster's decisions.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to pause.")
def command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Make no Decision or Eviction for a cluster until `moorline resume`. Its events are still applied."""
    _send_switch(connection, topics, cluster, paused=True)
    say(f"Sent PAUSE to cluster {cluster!r}; `moorline resume` ends it")


@click.command("resume", short_help="Let a paused cluster decide again.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to resume.")
def resume_command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Undo `moorline pause`, accept a loss of inputs, and try a cluster again that was set aside.

    A cluster whose feed is stale, or in the middle of a list, still waits for that.
    """
    _send_switch(connection, topics, cluster, paused=False)
    say(f"Sent RESUME to cluster {cluster!r}")


def _send_switch(connection: Connection, topics: Topics, cluster: str, *, paused: bool) -> None:
    import asyncio

    from streams.kafka.producer import event_input, event_producer
    from streams.model.events import Switch

    async def send() -> None:
        async with event_producer(connection, topics) as producer:
            await producer.send_inputs([event_input(Switch(paused), cluster)])

    asyncio.run(send())
