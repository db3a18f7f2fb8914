"""`moorline pause`, `resume` and `remove`: what an operator says to a cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import say, warn
from streams.kafka.topics import DEFAULT_CLUSTER

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics
    from streams.model.events import Event

_CHECK_SECONDS = 8
_MOST_NAMED = 10
_LEFT_BEHIND = " It exists from now on; if that was a slip, `moorline remove` undoes it."


@click.command("pause", short_help="Stop a cluster's decisions.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to pause.")
def command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Make no Decision or Eviction for a cluster until `moorline resume`. Its events are still applied."""
    from streams.model.events import Switch

    _send(connection, topics, cluster, Switch(paused=True))
    say(f"Sent PAUSE to cluster {cluster!r}; `moorline resume` ends it")
    _warn_if_unknown(connection, topics, cluster, Switch(paused=True), _LEFT_BEHIND)


@click.command("resume", short_help="Let a paused cluster decide again.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to resume.")
def resume_command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Undo `moorline pause`, accept a loss of inputs, and try a cluster again that was set aside.

    A cluster whose feed is stale, or in the middle of a list, still waits for that.
    """
    from streams.model.events import Switch

    _send(connection, topics, cluster, Switch(paused=False))
    say(f"Sent RESUME to cluster {cluster!r}")
    _warn_if_unknown(connection, topics, cluster, Switch(paused=False), _LEFT_BEHIND)


@click.command("remove", short_help="Forget a cluster that is gone, or was never meant.")
@kafka_flags
@click.option("--cluster", required=True, metavar="NAME", callback=check_cluster, help="The cluster to remove.")
def remove_command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Make the workers forget all objects, holds and series of a cluster. Nothing in Kubernetes is touched.

    They refuse while the cluster's heartbeats are valid, so stop its bridge a minute before. A further input brings the
    cluster back, and if it had objects it then waits for a full list.
    """
    from streams.model.events import REMOVE

    _send(connection, topics, cluster, REMOVE)
    say(f"Sent REMOVE to cluster {cluster!r}; `moorline status` shows whether it has gone")
    _warn_if_unknown(connection, topics, cluster, REMOVE)


def _send(connection: Connection, topics: Topics, cluster: str, event: Event) -> None:
    import asyncio

    from streams.kafka.producer import event_input, event_producer

    async def send() -> None:
        async with event_producer(connection, topics) as producer:
            await producer.send_inputs([event_input(event, cluster)])

    asyncio.run(send())


def _warn_if_unknown(connection: Connection, topics: Topics, cluster: str, sent: Event, advice: str = "") -> None:
    """Only after sending, since a pause must not wait for this. A script may pause a cluster before its first feed."""
    import asyncio
    from difflib import SequenceMatcher

    from aiokafka.errors import KafkaError

    from streams.kafka.connection import KafkaProblem
    from streams.pipeline.journal.census import others_if_unknown

    try:
        others = asyncio.run(asyncio.wait_for(others_if_unknown(connection, topics, cluster, sent), _CHECK_SECONDS))
    except (KafkaProblem, KafkaError, TimeoutError) as error:
        say(
            f"Whether the workers know that cluster could not be checked: {str(error) or 'the journal is slow to read'}"
        )
        return
    if others is not None:
        alike = sorted(others, key=lambda name: (-SequenceMatcher(None, cluster, name).ratio(), name))
        names = ", ".join(map(repr, alike[:_MOST_NAMED])) + (" and more" if len(alike) > _MOST_NAMED else "")
        warn(f"cluster {cluster!r} is unknown; the workers know {names or 'none yet'}.{advice}")
