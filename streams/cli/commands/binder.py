"""`moorline binder`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.service import service_flags

if TYPE_CHECKING:
    from streams.kube.service import Settings


@click.command("binder", short_help="Bind and evict a cluster's pods as the workers decide.")
@service_flags(port=10253)
@flag("--scheduler-name", multiple=True, default=["moorline"], metavar="NAME", help="Whose pods to act on. Repeatable.")
@flag("--max-evictions-per-minute", default=120, type=click.IntRange(min=1), help="Further evictions wait.")
@flag("--concurrency", default=32, type=click.IntRange(1, 1000), help="Binds under way at once.")
@flag("--ignore-taints", is_flag=True, help="Bind to cordoned and tainted nodes, for a policy that places pods there.")
@flag("--volume-timeout", default=600, type=click.IntRange(min=1), help="Seconds that a bind waits for its volumes.")
@flag("--write-status", is_flag=True, help="Write the status of PodGroups, ElasticQuotas and Queues.")
def command(
    settings: Settings,
    scheduler_name: tuple[str, ...],
    max_evictions_per_minute: int,
    concurrency: int,
    ignore_taints: bool,
    volume_timeout: int,
    write_status: bool,
) -> None:
    """Carry out Decisions and Evictions through the API server, answer each, and tell waiting pods why they wait.

    Of several binders for one cluster, one acts and the others stand by.
    """
    import asyncio

    from streams.kube.binder.binder import Binder, Duties

    names = frozenset(scheduler_name)
    duties = Duties(names, concurrency, max_evictions_per_minute, ignore_taints, volume_timeout, write_status)
    asyncio.run(Binder(settings, duties).run())
