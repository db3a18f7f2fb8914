"""`moorline bridge`, and the flags that `moorline binder` shares with it."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from streams.cli.flags import flag
from streams.cli.kafka_flags import check_cluster, kafka_flags, split_address
from streams.cli.logs import start_logging
from streams.cli.messages import stop
from streams.kafka.topics import DEFAULT_CLUSTER

if TYPE_CHECKING:
    from streams.kube.service import Settings

_Command = Callable[..., None]
_SECONDS = click.IntRange(1, 3600)


def cluster_flags(port: int) -> Callable[[_Command], _Command]:
    """Adds the flags, starts the log, and calls the command with `settings` made from them."""

    def decorate(command: _Command) -> _Command:
        @kafka_flags
        @flag("--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, the in-cluster account, ~/.kube/config.")
        @flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="Its name on Kafka.")
        @flag(
            "--http",
            default=f"127.0.0.1:{port}",
            metavar="HOST:PORT",
            callback=lambda _context, _parameter, text: split_address(text),
            help="Where to serve /metrics, /healthz and /readyz.",
        )
        @flag(
            "--session-timeout", default=6, type=click.IntRange(3, 30), help="Seconds until a silent copy is replaced."
        )
        @flag("--verbose", is_flag=True, help="Also log each refusal, and what the Kafka clients do.")
        @functools.wraps(command)
        def configured(verbose: bool, **flags: Any) -> None:
            from streams.kube.service import CannotStart, Settings

            start_logging(verbose)
            logging.getLogger("streams.kube").setLevel(logging.DEBUG if verbose else logging.INFO)
            logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)  # it logs what it also raises
            shared = ("connection", "topics", "cluster", "kubeconfig", "http", "session_timeout")
            settings = Settings(*(flags.pop(name) for name in shared))
            try:
                command(settings, **flags)
            except CannotStart as error:
                stop([f"moorline: {error}"])

        return configured

    return decorate


@click.command("bridge", short_help="Send a cluster's objects to Kafka.")
@cluster_flags(port=10252)
@flag("--heartbeat-interval", default=10, type=_SECONDS, help="Seconds. Six missed heartbeats pause the cluster.")
@flag("--metrics-interval", default=30, type=_SECONDS, help="Seconds between polls of metrics-server.")
def command(settings: Settings, heartbeat_interval: int, metrics_interval: int) -> None:
    """List and watch a cluster's nodes, pods and other objects, and send the fields that Moorline reads to Kafka.

    Of several bridges for one cluster, one acts and the others stand by.
    """
    import asyncio

    from streams.kube.bridge.bridge import Bridge, Intervals

    asyncio.run(Bridge(settings, Intervals(heartbeat_interval, metrics_interval)).run())
