"""How long nodes run hot under each policy, when pods use what Google's jobs used."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click
import numpy as np
import orjson

from benchmarks.charts import BarChart
from benchmarks.engine_alone import COUNT, EngineAlone, require, without_plugin
from benchmarks.google_trace import (
    DAY_STEPS,
    FILLING_STEPS,
    STEP_SECONDS,
    Series,
    ServiceNode,
    ServicePod,
    make_nodes,
    make_pods,
    read_series,
)
from streams.cli.messages import load_config_or_stop
from streams.demo.manifests import Json, bound_to, deleted
from streams.model.base.times import SECOND_US, format_time

_THRESHOLDS = (0.65, 0.95)  # CPU and memory: the defaults of LoadAwareScheduling
_REBALANCING = {
    "highThresholds": {"cpu": 63, "memory": 95},
    "lowThresholds": {"cpu": 60, "memory": 85},
    "anomalyCondition": {"consecutiveAbnormalities": 1},  # reports come five minutes apart here
    "skipCheckExpectedReplicas": True,
}


@dataclass(frozen=True)
class Day:
    hot_percent: float  # of node-time
    mean_cpu_percent: float
    pods: int
    placed: int
    waited: int  # not placed on arrival. A policy could keep nodes cool just by holding pods back
    evictions: int
    pod_days: float


class _Cluster(EngineAlone):
    """Plays the kubelets, the controllers, the binder and metrics-server."""

    def __init__(self, nodes: Sequence[ServiceNode], config: Json | None, *, replaces_late: bool) -> None:
        super().__init__([each.manifest() for each in nodes], config)
        self._rows = {each.name: row for row, each in enumerate(nodes)}
        self._replaces_late = replaces_late
        self._pods: dict[str, ServicePod] = {}
        self._node_of: dict[str, str] = {}
        self._unreplaced: set[str] = set()  # until the next step
        self.moves: Counter[str] = Counter()
        self.placed: set[str] = set()
        self.waited: set[str] = set()
        self.pod_steps = 0

    def advance(self, step: int, arriving: Sequence[ServicePod]) -> Series:
        """Returns each node's usage. The reports show the step before, so the scheduler never sees ahead."""
        self._now_us += STEP_SECONDS * SECOND_US
        reports = self._reports(self._usage(step - 1))
        leaving = [self._remove(each) for each in list(self._pods.values()) if each.end_step == step]
        self._pods |= {each.name: each for each in arriving}
        events = [*reports, *leaving, *(each.manifest() for each in arriving)]
        events += [self._manifest(name) for name in sorted(self._unreplaced & self._pods.keys())]
        self._unreplaced.clear()
        while events:
            outcome = self.step(events)
            events = [self._start(_service(key), str(node)) for key, node in outcome.pods("Scheduled").items()]
            events += [event for each in outcome.evictions for event in self._move(_service(each["pod"]["name"]))]
        self.waited |= self._pods.keys() - self._node_of.keys() - self._unreplaced
        self.pod_steps += len(self._node_of)
        return self._usage(step)

    def _manifest(self, name: str) -> Json:
        return self._pods[name].manifest(self.moves[name])

    def _start(self, name: str, node_name: str) -> Json:
        self._node_of[name] = node_name
        self.placed.add(name)
        return bound_to(node_name, self._manifest(name))

    def _move(self, name: str) -> list[Json]:
        gone = deleted(self._manifest(name))
        del self._node_of[name]
        self.moves[name] += 1
        if self._replaces_late:
            self._unreplaced.add(name)
            return [gone]
        return [gone, self._manifest(name)]

    def _remove(self, pod: ServicePod) -> Json:
        gone = deleted(self._manifest(pod.name))
        del self._pods[pod.name]
        self._node_of.pop(pod.name, None)
        return gone

    def _usage(self, step: int) -> Series:
        usage = np.zeros((len(self._rows), 2))
        rows = np.array([self._rows[node_name] for node_name in self._node_of.values()], dtype=int)
        np.add.at(usage, rows, np.reshape([self._pods[name].usage[step] for name in self._node_of], (-1, 2)))
        return usage

    def _reports(self, usage: Series) -> list[Json]:
        now = format_time(self._now_us)
        return [node_metrics(name, now, *used) for name, used in zip(self._rows, usage.tolist(), strict=True)]


def _service(pod_name: str) -> str:
    """Without a namespace, and the number of its moves."""
    return pod_name.rpartition("/")[2].rpartition(".")[0]


def node_metrics(name: str, timestamp: str, cores: float, gib: float) -> Json:
    return {
        "apiVersion": "metrics.k8s.io/v1beta1",
        "kind": "NodeMetrics",
        "metadata": {"name": name},
        "timestamp": timestamp,
        "window": "20s",
        "usage": {"cpu": f"{cores * 1000:.0f}m", "memory": f"{gib * 1024:.0f}Mi"},
    }


def run_day(
    nodes: Sequence[ServiceNode], pods: Sequence[ServicePod], config: Json | None, *, replaces_late: bool = False
) -> Day:
    require(bool(pods), "no pod arrived")
    arriving = defaultdict(list)
    for each in pods:
        arriving[each.first_step].append(each)
    cluster = _Cluster(nodes, config, replaces_late=replaces_late)
    usage = np.array([cluster.advance(step, arriving[step]) for step in range(DAY_STEPS)])[FILLING_STEPS:]
    sizes = np.array([(each.cores, each.gib) for each in nodes])
    return Day(
        hot_percent=100 * float((usage / sizes > _THRESHOLDS).any(axis=2).mean()),
        mean_cpu_percent=100 * float(usage[..., 0].mean() / sizes[:, 0].mean()),
        pods=len(pods),
        placed=len(cluster.placed),
        waited=len(cluster.waited),
        evictions=cluster.moves.total(),
        pod_days=cluster.pod_steps / DAY_STEPS,
    )


def with_rebalancing(config: Json) -> Json:
    changed = deepcopy(config)
    for profile in changed.setdefault("profiles", [{}]):
        enabled = profile.setdefault("plugins", {}).setdefault("multiPoint", {}).setdefault("enabled", [])
        if {"name": "LowNodeLoad"} not in enabled:
            enabled.append({"name": "LowNodeLoad"})
            profile.setdefault("pluginConfig", []).append({"name": "LowNodeLoad", "args": _REBALANCING})
    return changed


def describe(days: Sequence[Day]) -> str:
    hot = [day.hot_percent for day in days]
    return (
        f"hot {fmean(hot):.2f}% of node-time ({min(hot):.1f} to {max(hot):.1f}), "
        f"mean CPU {fmean(day.mean_cpu_percent for day in days):.1f}%, "
        f"{sum(day.placed for day in days):,} of {sum(day.pods for day in days):,} pods placed, "
        f"{sum(day.waited for day in days):,} waited, "
        f"{sum(day.evictions for day in days) / sum(day.pod_days for day in days):.2f} evictions a pod-day"
    )


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--config", default="services", metavar="FILE|NAME", help="The policy to compare.")
@click.option("--nodes", "node_count", type=COUNT, default=20)
@click.option(
    "--requested", type=click.IntRange(1, 100), multiple=True, default=[75], help="Percent of CPU. Repeatable."
)
@click.option("--seeds", type=COUNT, default=5, help="How many days to run.")
@click.option("--first-seed", type=click.IntRange(min=0), default=100)
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Write an SVG chart here.")
def main(
    folder: Path,
    config: str,
    node_count: int,
    requested: Sequence[int],
    seeds: int,
    first_seed: int,
    chart: Path | None,
) -> None:
    """Run a cluster for a day, and report the share of node-time above 65% of CPU or 95% of memory.

    FOLDER holds google_2011_usage.csv.gz, which docs/benchmarks.md describes.
    """
    chosen = orjson.loads(load_config_or_stop(config).json)
    policies = {
        "without LoadAwareScheduling": without_plugin("LoadAwareScheduling"),
        "default": None,
        f"--config {config}": chosen,
        "the same with LowNodeLoad": with_rebalancing(chosen),
    }
    series, nodes = read_series(folder), make_nodes(node_count)
    hot_percent = defaultdict(list)
    for percent in requested:
        cores = sum(each.cores for each in nodes) * percent / 100
        workloads = [make_pods(series, cores, first_seed + offset) for offset in range(seeds)]
        for name, policy in policies.items():
            days = [run_day(nodes, pods, policy) for pods in workloads]
            click.echo(f"{percent}% requested, {name}: {describe(days)}")
            hot_percent[f"{percent}% of CPU requested"].append(fmean(day.hot_percent for day in days))
        late = [run_day(nodes, pods, with_rebalancing(chosen), replaces_late=True) for pods in workloads]
        click.echo(f"{percent}% requested, with replacements that start a step late: {describe(late)}")
    if chart:
        BarChart("Node-time above the load threshold (less is better)", [*policies], hot_percent, "{:.1f}%").write(
            chart
        )


if __name__ == "__main__":
    main()
