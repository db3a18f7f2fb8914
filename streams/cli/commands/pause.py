"""`moorline pause`, `resume` and `remove`: what an operator says to a cluster."""

from __future__ import annotations

import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING, TypeVar

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags
from streams.cli.messages import DEAD_LETTERS, say, warn
from streams.kafka.topics import DEFAULT_CLUSTER

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics
    from streams.model.events import Event
    from streams.pipeline.journal.census import Sent

_CHECK_SECONDS = 8
_OUTCOME_SECONDS = 10
_MOST_NAMED = 10
_LEFT_BEHIND = " It exists from now on; if that was a slip, `moorline remove` undoes it."

_Answer = TypeVar("_Answer")


class _CannotTell(Exception):
    """Its text says why."""


@click.command("pause", short_help="Stop a cluster's decisions.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to pause.")
def command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Make no Decision or Eviction for a cluster until `moorline resume`. Its events are still applied."""
    from streams.model.events import Switch

    sent = _send(connection, topics, cluster, Switch(paused=True))
    say(f"Sent PAUSE to cluster {cluster!r}; `moorline resume` ends it")
    _warn_if_unknown(connection, topics, sent, _LEFT_BEHIND)


@click.command("resume", short_help="Let a paused cluster decide again.")
@kafka_flags
@flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="The cluster to resume.")
def resume_command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Undo `moorline pause`, accept a loss of inputs, and try a cluster again that was set aside.

    A cluster whose feed is stale, or in the middle of a list, still waits for that.
    """
    from streams.model.events import Switch

    sent = _send(connection, topics, cluster, Switch(paused=False))
    say(f"Sent RESUME to cluster {cluster!r}")
    _warn_if_unknown(connection, topics, sent, _LEFT_BEHIND)


@click.command("remove", short_help="Forget a cluster that is gone, or was never meant.")
@kafka_flags
@click.option("--cluster", required=True, metavar="NAME", callback=check_cluster, help="The cluster to remove.")
def remove_command(connection: Connection, topics: Topics, cluster: str) -> None:
    """Make the workers forget all objects, holds and series of a cluster. Nothing in Kubernetes is touched.

    They refuse while the cluster's heartbeats are valid, so stop its bridge a minute before. A further input brings the
    cluster back, and if it had objects it then waits for a full list.

    It waits a few seconds for the outcome. The exit status is 1 if the workers refuse, and 0 also if it cannot tell.
    """
    from streams.model.events import REMOVE
    from streams.pipeline.journal.removal import await_refusal, ends_before_removal

    ends, doubt = None, ""
    try:
        ends = _within(_CHECK_SECONDS, ends_before_removal(connection, topics, cluster), "Kafka is slow to answer")
    except _CannotTell as error:
        doubt = str(error)
    sent = _send(connection, topics, cluster, REMOVE)
    say(f"Sent REMOVE to cluster {cluster!r}")
    if _warn_if_unknown(connection, topics, sent):
        return
    try:
        if ends is None:
            raise _CannotTell(doubt)
        silence = f"no worker has answered in {_OUTCOME_SECONDS} s"
        refusal = _within(_OUTCOME_SECONDS, await_refusal(connection, topics, cluster, ends), silence)
    except _CannotTell as error:
        warn(f"could not tell whether it is removed: {error}; `moorline status` shows whether it has gone")
        return
    if refusal:
        say(f"moorline: the workers refused: {refusal}")
        raise click.exceptions.Exit(DEAD_LETTERS)
    say(f"Cluster {cluster!r} is removed")


def _send(connection: Connection, topics: Topics, cluster: str, event: Event) -> Sent:
    import asyncio

    from streams.kafka.producer import event_input, event_producer
    from streams.pipeline.journal.census import Sent

    async def send() -> None:
        async with event_producer(connection, topics) as producer:
            await producer.send_inputs([event_input(event, cluster)])

    earliest_ms = time.time_ns() // 1_000_000
    asyncio.run(send())
    return Sent(cluster, event, earliest_ms)


def _warn_if_unknown(connection: Connection, topics: Topics, sent: Sent, advice: str = "") -> bool:
    """Only after sending, since a pause must not wait for this. A script may pause a cluster before its first feed."""
    from difflib import SequenceMatcher

    from streams.pipeline.journal.census import others_if_unknown

    try:
        others = _within(_CHECK_SECONDS, others_if_unknown(connection, topics, sent), "the journal is slow to read")
    except _CannotTell as error:
        say(f"Whether the workers know that cluster could not be checked: {error}")
        return False
    if others is not None:
        alike = sorted(others, key=lambda name: (-SequenceMatcher(None, sent.cluster, name).ratio(), name))
        names = ", ".join(map(repr, alike[:_MOST_NAMED])) + (" and more" if len(alike) > _MOST_NAMED else "")
        warn(f"cluster {sent.cluster!r} is unknown; the workers know {names or 'none yet'}.{advice}")
    return others is not None


def _within(seconds: float, reading: Awaitable[_Answer], if_slow: str) -> _Answer:
    """These readings only inform, so neither a missing right nor a slow broker may fail the command."""
    import asyncio

    from aiokafka.errors import KafkaError

    from streams.kafka.connection import KafkaProblem

    try:
        return asyncio.run(asyncio.wait_for(reading, seconds))
    except (KafkaProblem, KafkaError, TimeoutError) as error:
        raise _CannotTell(str(error) or if_slow) from None
