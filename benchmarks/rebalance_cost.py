"""What LowNodeLoad costs while no node is hot."""

import statistics
import time

import click
import orjson

from benchmarks.engine_alone import COUNT, require
from benchmarks.load_quality import with_rebalancing
from benchmarks.workloads import make_nodes, owned_replicas
from streams.demo.manifests import Json, bound_to, deleted, key_of, node_metric
from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US
from streams.model.codec.reading import read_event
from streams.model.events import Batch, PolicyChange
from streams.model.records import Source
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

_PODS_A_NODE = 6
_REPORT_SECONDS = 60
_PLAIN = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [{}]}


class _Timed:
    """An engine, and the CPU of reading and applying its events. A worker adds Kafka's share, which is the same."""

    def __init__(self, config: Json) -> None:
        self._engine = Engine("default", PLUGINS, read_policy)
        self._engine.step(Batch(0, [PolicyChange(orjson.dumps(config))]))

    def step(self, now_us: int, lines: list[bytes]) -> float:
        started, source = time.process_time(), Source(file="benchmark")
        step = self._engine.step(Batch(now_us, [each for line in lines for each in read_event(line, source).events]))
        cpu_seconds = time.process_time() - started
        require(not any("rebalance/" in row.key for row in step.rows), "LowNodeLoad wrote a row")
        return cpu_seconds


@click.command(context_settings={"show_default": True})
@click.option("--nodes", "node_count", type=click.IntRange(min=_REPORT_SECONDS), default=5000)
@click.option("--seconds", type=COUNT, default=600, help="Of the cluster's time.")
def main(node_count: int, seconds: int) -> None:
    """Each node reports once a minute and lists its pods; each second one pod comes and one goes.

    Two engines get every batch, in changing order, and the median of their ratios is given.
    """
    names = [node["metadata"]["name"] for node in make_nodes(node_count)]
    pods = owned_replicas(node_count * _PODS_A_NODE + seconds, node_count)
    bound = [bound_to(names[index % node_count], pod) for index, pod in enumerate(pods[seconds:])]
    engines = [_Timed(_PLAIN), _Timed(with_rebalancing(_PLAIN))]
    for engine in engines:
        engine.step(1, list(map(orjson.dumps, [*make_nodes(node_count), *bound])))

    def report(index: int, now_us: int) -> Json:
        used = {key_of(pod["metadata"]): {"cpu": "300m", "memory": "500Mi"} for pod in bound[index::node_count]}
        return node_metric(names[index], now_us, "4", "8Gi", pods=used)

    ratios = []
    for second in range(seconds):
        now_us = (second + 1) * SECOND_US
        reports = [report(index, now_us) for index in range(second % _REPORT_SECONDS, node_count, _REPORT_SECONDS)]
        lines = list(map(orjson.dumps, [*reports, pods[second], deleted(bound[second])]))
        cpu_seconds = {engine: engine.step(now_us, lines) for engine in engines[:: 1 if second % 2 else -1]}
        ratios.append(cpu_seconds[engines[1]] / cpu_seconds[engines[0]])
    by_order = [statistics.median(ratios[first::2]) for first in (0, 1)]
    click.echo(f"LowNodeLoad adds {100 * (statistics.geometric_mean(by_order) - 1):.1f}% to the engine's CPU")


if __name__ == "__main__":
    main()
