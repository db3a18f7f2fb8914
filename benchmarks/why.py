"""How long `moorline why` takes through a real worker that holds a large cluster."""

import asyncio
import json
import statistics
import subprocess
import time

import click

from benchmarks.harness import MOORLINE, Build, Driver, against_option, benchmark_broker, new_worker
from benchmarks.workloads import make_nodes, make_reports
from streams.demo.broker import Broker
from streams.demo.manifests import Json, pod
from streams.kafka.producer import to_input

_GOAL_SECONDS = 1.0
_WAITING_SHARE = 10  # one pod in so many
_SHAPES = 100
_QUESTIONS = 10
_BURST = 1000
_BACKLOG = 10_000


@click.command(help=__doc__)
@click.option("--nodes", default=5000, type=click.IntRange(1), show_default=True)
@click.option("--pods", default=150_000, type=click.IntRange(_WAITING_SHARE * _QUESTIONS), show_default=True)
@against_option
def main(nodes: int, pods: int, builds: list[Build]) -> None:
    with benchmark_broker() as broker:
        for build in builds:
            asyncio.run(_measure(broker, build, nodes, pods))


async def _measure(broker: Broker, build: Build, node_count: int, pod_count: int) -> None:
    waiting_count = pod_count // _WAITING_SHARE
    async with new_worker(broker, build=build) as driver:
        await _fill(driver, node_count, pod_count - waiting_count, waiting_count)
        click.echo(f"{build.name}: {node_count:,} nodes and {pod_count:,} pods, of which {waiting_count:,} wait")
        click.echo("The whole command, from its start to its end:")
        # Each is of another shape, so that no answer gains from the one before.
        slowest = _report("a waiting pod", driver, [f"waiting-{n}" for n in range(_QUESTIONS)], "waiting")
        _report("an unknown pod", driver, [f"wiating-{n}" for n in range(_QUESTIONS)], "unknown")
        await driver.decide([to_input(pod("placed"))])
        _report("a placed pod", driver, ["placed"], "placed")
        burst = [f"burst-{n:04}" for n in range(_BURST)]
        await driver.decide([to_input(pod(name)) for name in burst])
        _report(f"the last of {_BURST:,} that came at once", driver, burst[-1:], "placed")
        backlog = [f"backlog-{n:05}" for n in range(_BACKLOG)]
        await driver.decide([to_input(pod(name)) for name in backlog])
        _report(f"the middle one of {_BACKLOG:,} that came at once", driver, [backlog[_BACKLOG // 2]], "placed")
    click.echo(f"Goal: {_GOAL_SECONDS:g} s for a waiting pod: {'met' if slowest <= _GOAL_SECONDS else 'MISSED'}")


async def _fill(driver: Driver, node_count: int, bound_count: int, waiting_count: int) -> None:
    nodes = make_nodes(node_count)
    names = [each["metadata"]["name"] for each in nodes]
    bound = [pod(f"bound-{n}", "100m", "256Mi", nodeName=names[n % node_count]) for n in range(bound_count)]
    await driver.send([*nodes, *make_reports(nodes, time.time_ns() // 1000), *bound])
    await driver.catch_up()
    await driver.decide([to_input(pod(f"waiting-{n}", f"{64_000 + n % _SHAPES}m")) for n in range(waiting_count)])


def _report(label: str, driver: Driver, names: list[str], state: str) -> float:
    seconds = []
    for name in names:
        started = time.monotonic()
        answer = _ask(driver, name)
        seconds.append(time.monotonic() - started)
        if answer["state"] != state or "missing" in answer.get("placement", {}):
            raise click.ClickException(f"the run is void, as the answer for {name} was {answer}")
    click.echo(f"  {label}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    return max(seconds)


def _ask(driver: Driver, name: str) -> Json:
    command = [*MOORLINE, "why", f"default/{name}", "--worker", driver.worker.http, "--output", "json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if not result.stdout:
        raise click.ClickException(result.stderr.strip())
    answer: Json = json.loads(result.stdout)
    return answer


if __name__ == "__main__":
    main()
