"""`moorline resume`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.commands.pause import send_switch
from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import say
from streams.kafka.topics import DEFAULT_CLUSTER

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics


@click.command("resume", short_help="Let a paused cluster decide again.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to resume.")
def command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Undo `moorline pause`. A cluster whose feed is stale, or in the middle of a list, still waits for that."""
    send_switch(connection, topics, cluster, paused=False)
    say(f"Sent RESUME to cluster {cluster!r}")
