"""`moorline bridge`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.service import service_flags

if TYPE_CHECKING:
    from streams.kube.service import Settings

_SECONDS = click.IntRange(1, 3600)


@click.command("bridge", short_help="Send a cluster's objects to Kafka.")
@service_flags(port=10252)
@flag("--heartbeat-interval", default=10, type=_SECONDS, help="Seconds. Six missed heartbeats pause the cluster.")
@flag("--metrics-interval", default=30, type=_SECONDS, help="Seconds between polls of metrics-server.")
def command(settings: Settings, heartbeat_interval: int, metrics_interval: int) -> None:
    """List and watch a cluster's nodes, pods and other objects, and send the fields that Moorline reads to Kafka.

    Of several bridges for one cluster, one acts and the others stand by.
    """
    import asyncio

    from streams.kube.bridge.bridge import Bridge, Intervals

    asyncio.run(Bridge(settings, Intervals(heartbeat_interval, metrics_interval)).run())
