"""Throughput, latency, memory and idle CPU of one worker with a large cluster. By default every part runs."""

import asyncio
from typing import Any

import click

from benchmarks.engine_alone import COUNT
from benchmarks.harness import benchmark_broker, new_worker, pin_to_one_core
from benchmarks.large_cluster.parts import Parts, Sizes
from streams.demo.broker import Broker

# In the order in which they run. A broker compacts for a while after a backlog, and the waiting pods stay.
_PARTS = {
    "latency": Parts.latency,
    "burst": Parts.burst,
    "updates": Parts.updates,
    "waiting": Parts.waiting,
    "idle": Parts.idle,
}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("chosen", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--nodes", type=click.IntRange(min=4), default=5000)
@click.option("--pods", type=COUNT, default=150_000, help="That are bound; keep to 30 a node.")
@click.option("--burst", type=COUNT, default=20_000, help="Pods that are sent at once.")
@click.option("--updates", type=COUNT, default=50_000, help="Of a pod's status alone.")
@click.option("--repeats", type=COUNT, default=5, help="Of the bare burst, and of the updates.")
@click.option("--waiting", type=COUNT, default=50_000, help="Pods that cannot fit.")
@click.option("--shapes", type=click.IntRange(1, 3000), default=1000, help="Of the waiting pods.")
@click.option("--rate", type=COUNT, default=500, help="Pods a second, while latency is measured.")
@click.option("--seconds", type=click.FloatRange(min=1), default=45, help="Of each measurement of latency.")
@click.option("--warm-up-seconds", type=click.FloatRange(min=0), default=180, help="Of that load, for the broker.")
@click.option("--pin", is_flag=True, help="Keep the worker on one core, as a kubelet's static CPU policy does.")
def main(chosen: tuple[str, ...], pin: bool, **sizes: Any) -> None:
    with benchmark_broker(as_server=True) as broker:
        asyncio.run(_run(broker, chosen or tuple(_PARTS), Sizes(**sizes), pin))


async def _run(broker: Broker, chosen: tuple[str, ...], sizes: Sizes, pin: bool) -> None:
    async with new_worker(broker) as driver:
        if pin:
            pin_to_one_core(driver.worker.pid)
        parts = Parts(driver, sizes)
        await parts.load()
        await parts.warm_up()
        for name, part in _PARTS.items():
            if name in chosen:
                await part(parts)
        parts.print_memory()


if __name__ == "__main__":
    main()
