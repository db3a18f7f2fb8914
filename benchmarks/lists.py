"""How long each list takes on a real worker with a large cluster, and what an open page costs that worker."""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import Iterator

import click

from benchmarks.harness import MOORLINE, Driver, benchmark_broker, new_worker
from benchmarks.workloads import make_nodes, make_reports
from streams.demo.broker import Broker
from streams.demo.manifests import POD_GROUP, QUOTA_NAME, Json, controlled_by, hyper_node, pod, pod_group, quota
from streams.kafka.producer import to_input

_GOAL_SECONDS = 1.0
_GOAL_SHARE = 0.05  # of a core
_GANG_SIZE = 8
_REPLICAS = 100
_TEAMS = 100
_NODES_PER_LEAF = 25
_SHAPES = 1000
_REFRESH_SECONDS = 5  # the page's quickest
_UNSHARED_AFTER_SECONDS = 32  # a worker has then dropped its readings

_COMMANDS = ("get pending", "get quotas", "get gangs", "get nodes", "get evictions", "status")
# What each view of the page asks for on a refresh, beside /status.
_VIEWS = {
    "overview": ("pending?limit=5", "nodes?limit=5", "evictions?limit=5", "quotas?limit=5000"),
    "pending": ("pending?limit=50",),
    "nodes": ("nodes?limit=5000",),
    "gangs": ("gangs?limit=5000", "domains?limit=5000"),
}


@click.command(help=__doc__)
@click.option("--nodes", default=5000, type=click.IntRange(1), show_default=True)
@click.option("--waiting", default=50_000, type=click.IntRange(100), show_default=True, help="As many more run.")
@click.option("--seconds", default=30, type=click.IntRange(5), show_default=True, help="For each view of the page.")
def main(nodes: int, waiting: int, seconds: int) -> None:
    with benchmark_broker() as broker:
        asyncio.run(_measure(broker, nodes, waiting, seconds))


async def _measure(broker: Broker, node_count: int, waiting_count: int, seconds: int) -> None:
    async with new_worker(broker) as driver:
        await _fill(driver, node_count, waiting_count)
        click.echo(f"{node_count:,} nodes, {waiting_count:,} pods that wait and as many that run")
        slowest = _time_commands(driver)
        idle = _cpu_share(driver, None, seconds)
        click.echo(f"The worker's CPU, as a share of a core: {idle:.1%} with no page. An open page adds:")
        added = {view: _cpu_share(driver, routes, seconds) - idle for view, routes in _VIEWS.items()}
        for view, share in added.items():
            click.echo(f"  {view}: {share:.1%}")
        await _time_decisions(driver, seconds)
    click.echo(f"Goal: {_GOAL_SECONDS:g} s for each list: {'met' if slowest <= _GOAL_SECONDS else 'MISSED'}")
    click.echo(f"Goal: {_GOAL_SHARE:.0%} for a page: {'met' if max(added.values()) <= _GOAL_SHARE else 'MISSED'}")


async def _fill(driver: Driver, node_count: int, pod_count: int) -> None:
    nodes = make_nodes(node_count)
    names = [each["metadata"]["name"] for each in nodes]
    leaves = {f"leaf-{n}": names[n : n + _NODES_PER_LEAF] for n in range(0, node_count, _NODES_PER_LEAF)}
    network = [*(hyper_node(leaf, 1, members) for leaf, members in leaves.items()), hyper_node("spine", 2, [*leaves])]
    quotas = [quota(f"team-{n}", {"cpu": str(n)}, {"cpu": "100000"}) for n in range(_TEAMS)]
    gang_count = pod_count // 5 // _GANG_SIZE
    groups = [pod_group(f"{state}-gang-{n}", _GANG_SIZE) for state in ("running", "waiting") for n in range(gang_count)]
    running = list(_pods("running", pod_count, gang_count, cpu_milli=100))
    for index, each in enumerate(running):
        each["spec"]["nodeName"] = names[index % node_count]
    await driver.send([*nodes, *make_reports(nodes, time.time_ns() // 1000), *network, *quotas, *groups, *running])
    await driver.catch_up()
    await driver.decide([to_input(each) for each in _pods("waiting", pod_count, gang_count, cpu_milli=65_000)])
    await driver.catch_up()


def _pods(state: str, count: int, gang_count: int, *, cpu_milli: int) -> Iterator[Json]:
    """A fifth are in gangs, and two fifths are replicas. Each of the others is a workload of its own."""
    for index in range(count):
        name, workload, labels, metadata = f"{state}-{index}", index, {}, None
        if index < gang_count * _GANG_SIZE:
            workload = index // _GANG_SIZE
            labels = {POD_GROUP: f"{state}-gang-{workload}"}
        elif index < count * 3 // 5:
            workload = index // _REPLICAS
            metadata = controlled_by(f"{state}-app-{workload}")
        labels[QUOTA_NAME] = f"team-{workload % _TEAMS}"
        yield pod(name, f"{cpu_milli + workload % _SHAPES}m", "256Mi", labels=labels, metadata=metadata)


def _time_commands(driver: Driver) -> float:
    """Each must read the engine anew, as for the first caller in a while."""
    click.echo("The whole command, from its start to its end, with no reading to share:")
    seconds = []
    for command in _COMMANDS:
        if command == "status":  # it lists the longest waits too
            time.sleep(_UNSHARED_AFTER_SECONDS)
        started = time.monotonic()
        line = [*MOORLINE, *command.split(), "--worker", driver.worker.http]
        result = subprocess.run(line, capture_output=True, text=True, check=False)
        seconds.append(time.monotonic() - started)
        if result.returncode:
            raise click.ClickException(result.stderr.strip())
        click.echo(f"  {command}: {seconds[-1]:.2f} s")
    return max(seconds)


def _ask(driver: Driver, route: str) -> None:
    status, body = driver.worker.get(route)
    if status != 200:
        raise click.ClickException(f"the run is void, as {route} answered {json.loads(body)['error']}")


def _cpu_share(driver: Driver, lists: tuple[str, ...] | None, seconds: int) -> float:
    started, cpu_before = time.monotonic(), driver.worker.cpu_seconds()
    for refresh in range(1, seconds // _REFRESH_SECONDS + 1):
        for route in () if lists is None else ("/status", *(f"/lists/{each}" for each in lists)):
            _ask(driver, route)
        time.sleep(max(0, started + refresh * _REFRESH_SECONDS - time.monotonic()))
    return (driver.worker.cpu_seconds() - cpu_before) / (time.monotonic() - started)


async def _time_decisions(driver: Driver, seconds: int) -> None:
    async def ask_for_every_list() -> None:
        while True:
            for route in ("/status", *(f"/lists/{each}" for lists in _VIEWS.values() for each in lists)):
                await asyncio.to_thread(_ask, driver, route)
            await asyncio.sleep(1)

    async def probe(label: str) -> None:
        ends_at, waits_ms = time.monotonic() + seconds, list[float]()
        while time.monotonic() < ends_at:
            _, cost = await driver.decide([to_input(pod(f"probe-{time.monotonic_ns()}", "1m", "1Mi"))])
            waits_ms.append(cost.wall_seconds * 1000)
            await asyncio.sleep(0.05)
        median, high = statistics.median(waits_ms), statistics.quantiles(waits_ms, n=100)[-1]
        click.echo(f"  {label}: median {median:.0f} ms, 99th percentile {high:.0f} ms, of {len(waits_ms)}")

    click.echo("From sending one pod to its Decision:")
    await probe("with nobody asking")
    asking = asyncio.create_task(ask_for_every_list())
    await probe("with every list asked for each second")
    if not asking.cancel():
        asking.result()


if __name__ == "__main__":
    main()
