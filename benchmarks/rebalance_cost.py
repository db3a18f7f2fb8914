"""What LowNodeLoad costs while no node is hot."""

import asyncio
import statistics
import time

import click
import orjson

from benchmarks.engine_alone import require
from benchmarks.harness import benchmark_broker, new_worker
from benchmarks.load_quality import with_rebalancing
from benchmarks.workloads import make_nodes, owned_replicas
from streams.demo.broker import Broker
from streams.demo.manifests import Json, bound_to, deleted, key_of, node_metric
from streams.engine.engine import Engine
from streams.kafka.producer import to_input
from streams.model.base.times import SECOND_US
from streams.model.codec.reading import read_event
from streams.model.events import Batch, PolicyChange
from streams.model.records import Source
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

_PODS_A_NODE = 6
_REPORT_SECONDS = 60
_PAUSE_SECONDS = 0.05  # for each second of the cluster, so that the worker is not charged for idling
_PLAIN = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [{}]}


def _make_history(node_count: int, seconds: int, start_us: int) -> list[list[Json]]:
    """The cluster, and then a batch for each second."""
    nodes = make_nodes(node_count)
    names = [node["metadata"]["name"] for node in nodes]
    pods = owned_replicas(node_count * _PODS_A_NODE + seconds, node_count)
    bound = [bound_to(names[index % node_count], pod) for index, pod in enumerate(pods[seconds:])]

    def report(index: int, second: int) -> Json:
        used = {key_of(pod["metadata"]): {"cpu": "300m", "memory": "500Mi"} for pod in bound[index::node_count]}
        return node_metric(names[index], start_us + second * SECOND_US, "4", "8Gi", pods=used)

    def batch(second: int) -> list[Json]:
        reports = [report(index, second) for index in range(second % _REPORT_SECONDS, node_count, _REPORT_SECONDS)]
        return [*reports, pods[second], deleted(bound[second])]

    return [[*nodes, *bound], *map(batch, range(seconds))]


def _timed_step(engine: Engine, batch: Batch) -> float:
    started = time.process_time()
    step = engine.step(batch)
    cpu_seconds = time.process_time() - started
    require(not any("rebalance/" in row.key for row in step.rows), "LowNodeLoad wrote a row")
    return cpu_seconds


def _added_seconds(history: list[list[Json]], start_us: int) -> float:
    """For each batch. Two engines get it in changing order, since the second finds the processor's caches warm."""
    off, on = engines = [Engine("default", PLUGINS, read_policy) for _ in range(2)]
    for engine, config in zip(engines, (_PLAIN, with_rebalancing(_PLAIN)), strict=True):
        engine.step(Batch(start_us, [PolicyChange(orjson.dumps(config))]))
    added, source = [], Source(file="benchmark")
    for second, events in enumerate(history):
        read = [each for event in events for each in read_event(orjson.dumps(event), source).events]
        batch = Batch(start_us + second * SECOND_US, read)
        cpu_seconds = {engine: _timed_step(engine, batch) for engine in engines[:: 1 if second % 2 else -1]}
        added.append(cpu_seconds[on] - cpu_seconds[off])
    return statistics.fmean(statistics.median(added[first::2]) for first in (1, 2))


async def _worker_seconds(broker: Broker, history: list[list[Json]]) -> float:
    """For each batch, without the plugin."""
    async with new_worker(broker) as driver:
        await driver.send(history[0])
        await driver.catch_up()
        batches, before = [list(map(to_input, events)) for events in history[1:]], driver.worker.cpu_seconds()
        for inputs in batches:
            await driver.send_inputs(inputs)
            await asyncio.sleep(_PAUSE_SECONDS)
        return (driver.worker.cpu_seconds() - before) / len(batches)


@click.command(context_settings={"show_default": True})
@click.option("--nodes", "node_count", type=click.IntRange(min=_REPORT_SECONDS), default=5000)
@click.option("--seconds", type=click.IntRange(min=4), default=300, help="Of the cluster's time.")
def main(node_count: int, seconds: int) -> None:
    """Each node reports once a minute and lists its pods; each second one pod comes and one goes.

    Two workers differ by more than the plugin adds. It writes no row, so what it adds is measured on the engine.
    """
    start_us = int(time.time()) * SECOND_US
    history = _make_history(node_count, seconds, start_us)
    with benchmark_broker() as broker:
        worker_seconds = asyncio.run(_worker_seconds(broker, history))
    added_seconds = _added_seconds(history, start_us)
    click.echo(
        f"For each second of the cluster a worker takes {1000 * worker_seconds:.1f} ms of CPU, and LowNodeLoad adds "
        f"{1000 * added_seconds:.2f} ms: {added_seconds / worker_seconds:.1%}"
    )


if __name__ == "__main__":
    main()
