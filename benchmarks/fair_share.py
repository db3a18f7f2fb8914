"""How evenly fair share divides GPU-hours between two busy teams, and what it costs with many Queues."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path

import click

from benchmarks.charts import LineChart
from benchmarks.engine_alone import COUNT, EngineAlone, describe_times, require
from benchmarks.workloads import WORKLOADS, make_nodes
from streams.demo.manifests import (
    GPU,
    POD_GROUP,
    QUEUE_NAME,
    QUOTA_NAME,
    Json,
    deleted,
    key_of,
    node,
    pod,
    pod_group,
    queue,
    quota,
)

_NODES = 4
_GPUS_A_NODE = 8
_GPUS = _NODES * _GPUS_A_NODE
_PERIOD_SECONDS = 300  # fair share's default
_PERIODS_AN_HOUR = 12
_PODS_A_BATCH = 500
_REPEATS = 3


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["shares", "cost"]))
@click.option("--hours", type=COUNT, default=48, help="For `shares`.")
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Write an SVG chart of `shares` here.")
@click.option("--nodes", "node_count", type=click.IntRange(min=20), default=5000, help="For `cost`.")
@click.option("--queues", "queue_count", type=COUNT, default=1000, help="For `cost`.")
@click.option("--pods", "pod_count", type=COUNT, default=20_000, help="For `cost`.")
def main(
    parts: tuple[str, ...], hours: int, chart: Path | None, node_count: int, queue_count: int, pod_count: int
) -> None:
    """Measure fair share on the engine alone, by default both parts."""
    if not parts or "shares" in parts:
        _shares(hours, chart)
    if not parts or "cost" in parts:
        _cost(node_count, queue_count, pod_count)


def _fair_share_in(resource: str) -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"pluginConfig": [{"name": "ElasticQuota", "args": {"fairShare": {"resource": resource}}}]}],
    }


@dataclass
class _Team:
    """It always has twice the cluster waiting, in jobs of one hour."""

    name: str
    weight: int = 1
    runs_gangs: bool = True
    numbers: Iterator[int] = field(default_factory=count)

    @property
    def gpus_a_pod(self) -> int:
        return _GPUS_A_NODE if self.runs_gangs else 1

    def submit(self, pods_waiting: int) -> list[Json]:
        gpus_short = 2 * _GPUS - pods_waiting * self.gpus_a_pod
        job_count = gpus_short // _GPUS if self.runs_gangs else gpus_short
        return [each for _ in range(job_count) for each in self._job(f"{self.name}-{next(self.numbers):04}")]

    def _job(self, name: str) -> list[Json]:
        gpus, labels = {GPU: str(self.gpus_a_pod)}, {QUEUE_NAME: self.name}
        if not self.runs_gangs:
            return [pod(name, labels=labels, resources=gpus)]
        members = [pod(f"{name}-{n}", labels=labels | {POD_GROUP: name}, resources=gpus) for n in range(_NODES)]
        return [pod_group(name, _NODES, queue=self.name), *members]


def _shares(hours: int, chart: Path | None) -> None:
    click.echo(f"Two teams on {_GPUS} GPUs for {hours} hours")
    fair, lines = _fair_share_in(GPU), {}
    for title, teams, config in (
        ("weights 3:1", (_Team("a", weight=3), _Team("b")), fair),
        ("equal weights", (_Team("a"), _Team("b")), fair),
        ("gangs against pods", (_Team("a"), _Team("b", runs_gangs=False)), fair),
        ("the same without fair share", (_Team("a"), _Team("b", runs_gangs=False)), None),
    ):
        used: Counter[str] = Counter()
        percents = []
        for period, gpus in enumerate(_gpus_in_use(teams, config, hours), 1):
            used += gpus
            if period % _PERIODS_AN_HOUR == 0:
                percents.append(100 * used["a"] / used.total())
        idle = 1 - used.total() / (_GPUS * hours * _PERIODS_AN_HOUR)
        click.echo(f"  {title}: the first team has {percents[-1]:.1f}% of the GPU-hours; {idle:.1%} are idle")
        lines[title] = percents
    if chart:
        LineChart("The first team's share of all GPU-hours so far", lines, "hours").write(chart)


def _gpus_in_use(teams: tuple[_Team, ...], config: Json | None, hours: int) -> Iterator[Counter[str]]:
    """By team, in each period."""
    nodes = [node(f"n{n}", "64", "256Gi", resources={GPU: str(_GPUS_A_NODE)}) for n in range(_NODES)]
    engine = EngineAlone([*nodes, *(queue(team.name, weight=team.weight) for team in teams)], config)
    gpus_a_pod = {team.name: team.gpus_a_pod for team in teams}
    waiting: dict[str, Json] = {}
    ending: dict[int, list[Json]] = {}  # the running pods, by the period in which they are gone
    for period in range(hours * _PERIODS_AN_HOUR):
        backlog = Counter(map(_team_of, waiting.values()))
        submitted = [each for team in teams for each in team.submit(backlog[team.name])]
        waiting |= {key_of(each["metadata"]): each for each in submitted if each["kind"] == "Pod"}
        outcome = engine.step([*map(deleted, ending.pop(period, ())), *submitted])
        require(not outcome.evictions, "a pod was evicted")
        placed = [waiting.pop(key) for key in outcome.pods("Scheduled")]
        ending[period + _PERIODS_AN_HOUR] = engine.bind(placed, outcome)
        running = Counter(_team_of(each) for pods in ending.values() for each in pods)
        yield Counter({name: pods * gpus_a_pod[name] for name, pods in running.items()})
        engine.skip(_PERIOD_SECONDS - 0.2)  # each of the two steps takes a tenth


def _team_of(manifest: Json) -> str:
    return str(manifest["metadata"]["labels"][QUEUE_NAME])


def _cost(node_count: int, queue_count: int, pod_count: int) -> None:
    """Half the pods run first, for long enough that every Queue has a past use of its own."""
    click.echo(f"{queue_count:,} Queues, {node_count:,} nodes, {pod_count:,} pods")
    nodes, names = make_nodes(node_count), [f"team-{n}" for n in range(queue_count)]
    ceiling = {"cpu": str(node_count * 16), "memory": f"{node_count * 64}Gi"}
    quotas = [quota(name, {}, ceiling) for name in names]
    queues = [queue(name, weight=1 + n, capability=ceiling) for n, name in enumerate(names)]
    for workload in ("replicas", "distinct"):
        pods = WORKLOADS[workload](pod_count, node_count)
        for each, name in zip(pods, cycle(names)):
            each["metadata"]["labels"][QUOTA_NAME] = name
        plain_ms, fair_ms = [], []
        for _ in range(_REPEATS):
            plain_ms.append(_run(EngineAlone(nodes + quotas), pods)[0])
            pod_ms, period_ends_ms = _run(EngineAlone(nodes + queues, _fair_share_in("cpu")), pods)
            fair_ms.append(pod_ms)
        plain, fair = statistics.median(plain_ms), statistics.median(fair_ms)
        click.echo(f"  {workload}: a pod takes {plain:.3f} ms with plain quotas")
        click.echo(f"    with Queues and fair share: {fair:.3f} ms ({fair / plain - 1:+.0%})")
        click.echo(f"    a period's end: {describe_times(period_ends_ms)}")


def _run(engine: EngineAlone, pods: list[Json]) -> tuple[float, list[float]]:
    """The CPU a pod of the second half, and that of each period's end before it."""
    running, timed = pods[: len(pods) // 2], pods[len(pods) // 2 :]
    engine.bind(running, engine.place(running))
    period_ends_ms = []
    for _ in range(_PERIODS_AN_HOUR):
        engine.skip(_PERIOD_SECONDS)
        period_ends_ms.append(engine.step([]).cpu_ms)
    batches = (timed[start : start + _PODS_A_BATCH] for start in range(0, len(timed), _PODS_A_BATCH))
    return sum(engine.place(batch).cpu_ms for batch in batches) / len(timed), period_ends_ms


if __name__ == "__main__":
    main()
