"""How much of Alibaba's GPU cluster each policy hands out, and whether its 8-GPU pods still find a node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, islice
from pathlib import Path
from random import Random
from statistics import fmean

import click
import orjson

from benchmarks.alibaba_trace import TraceNode, TracePod, audit, audit_shares, read_nodes, read_pods
from benchmarks.charts import BarChart
from benchmarks.engine_alone import COUNT, EngineAlone, Outcome, require
from streams.cli.messages import load_config_or_stop
from streams.demo.manifests import Json, deleted

_LARGE_GPUS = 8
_FINAL_DEMAND = 1.3  # times the cluster's GPUs
_ARRIVALS_PER_BATCH = 20  # while pods leave

_LARGE_PLACED = "8-GPU pods placed"
_AT_FULL, _AT_FINAL = "GPUs allocated at 100% asked", "GPUs allocated at 130% asked"
# Weng et al., USENIX ATC 2023: percent allocated at 100% and at 130% asked, as means of ten seeds.
_PUBLISHED = {
    "BestFit": {"default": (92.86, 93.08), "gpuspec33": (80.39, 93.09), "multigpu50": (95.62, 95.74)},
    "FGD": {"default": (95.23, 95.39), "gpuspec33": (87.84, 94.55), "multigpu50": (97.09, 97.18)},
}


@dataclass(frozen=True)
class Fill:
    large: int  # 8-GPU pods that arrived before the cluster was fully asked for
    large_placed: int
    allocated_percent: float  # of GPUs, at that point
    finally_allocated_percent: float


@dataclass(frozen=True)
class Turnover:
    large: int
    large_placed: int
    allocated_percent: float  # the mean over the batches


class TraceCluster:
    """The engine on the trace's nodes. A pod that does not fit at its turn is withdrawn."""

    def __init__(self, nodes: Sequence[TraceNode], config: Json | None) -> None:
        self._nodes = nodes
        self._engine = EngineAlone([manifest for each in nodes for manifest in each.manifests()], config)
        self._refused: list[TracePod] = []
        self.milli_gpus = 1000 * sum(each.gpus for each in nodes)
        self.running: dict[TracePod, Json] = {}  # each with its Decision

    def step(self, arriving: Sequence[TracePod], leaving: Sequence[TracePod] = ()) -> None:
        gone = self._refused + [each for each in leaving if self.running.pop(each, None)]
        outcome = self._engine.step([*(deleted(it.manifest()) for it in gone), *(it.manifest() for it in arriving)])
        placed = _placements(outcome)
        self.running |= {each: placed[each.name] for each in arriving if each.name in placed}
        self._refused = [each for each in arriving if each.name not in placed]

    def percent_allocated(self, pods: Sequence[TracePod]) -> float:
        return 100 * sum(each.milli_gpus for each in pods if each in self.running) / self.milli_gpus

    def audit(self) -> None:
        faults = audit(self._nodes, [(pod, decision["node"]) for pod, decision in self.running.items()])
        faults += audit_shares(self._nodes, self.running)
        require(not faults, "; ".join(faults[:5]))


def _placements(outcome: Outcome) -> dict[str, Json]:
    return {each["pod"]["name"]: each for each in outcome.records if each.get("status") == "Scheduled"}


def endless_arrivals(trace: Sequence[TracePod], random: Random) -> Iterator[TracePod]:
    """The shuffled trace, then random copies. The queue keeps this order."""
    require(any(each.gpus for each in trace), "no pod asks for a GPU")
    shuffled = random.sample(trace, len(trace))
    for number in count(1):
        drawn = shuffled.pop() if shuffled else random.choice(trace)
        yield replace(drawn, name=f"pod-{number}", created_seconds=number)


def take_until(arrivals: Iterator[TracePod], milli_gpus: float) -> list[TracePod]:
    taken, asked = [], 0
    while asked < milli_gpus:
        taken.append(next(arrivals))
        asked += taken[-1].milli_gpus
    return taken


def fill(cluster: TraceCluster, arrivals: Sequence[TracePod]) -> Fill:
    """No pod leaves, so one that does not fit at its turn never would."""
    cluster.step(arrivals)
    cluster.audit()
    demands = accumulate(each.milli_gpus for each in arrivals)
    early = [each for each, asked in zip(arrivals, demands, strict=True) if asked <= cluster.milli_gpus]
    large = [each for each in early if each.gpus == _LARGE_GPUS]
    large_placed = sum(each in cluster.running for each in large)
    return Fill(len(large), large_placed, cluster.percent_allocated(early), cluster.percent_allocated(arrivals))


def turn_over(cluster: TraceCluster, trace: Sequence[TracePod], seed: int, demand: float) -> Turnover:
    """Random pods leave as others come, whether or not they were placed, so that demand stays the same.

    As many come as first filled the cluster, twice over. The second time is measured.
    """
    random = Random(seed)
    arrivals, most = endless_arrivals(trace, random), demand * cluster.milli_gpus
    alive = take_until(arrivals, most)
    cluster.step(alive)
    batch_count, asked = -(-len(alive) // _ARRIVALS_PER_BATCH), sum(each.milli_gpus for each in alive)
    percents: list[float] = []
    large: list[bool] = []
    for batch in range(2 * batch_count):
        arriving, leaving = list(islice(arrivals, _ARRIVALS_PER_BATCH)), []
        asked += sum(each.milli_gpus for each in arriving)
        while asked > most and alive:
            leaving.append(alive.pop(random.randrange(len(alive))))
            asked -= leaving[-1].milli_gpus
        alive += arriving
        cluster.step(arriving, leaving)
        if batch >= batch_count:
            percents.append(100 * sum(each.milli_gpus for each in cluster.running) / cluster.milli_gpus)
            large += [each in cluster.running for each in arriving if each.gpus == _LARGE_GPUS]
    cluster.audit()
    return Turnover(len(large), sum(large), fmean(percents))


def large_percent(runs: Sequence[Fill | Turnover]) -> float:
    require(any(each.large for each in runs), "no 8-GPU pod arrived in the time that is measured")
    return 100 * sum(each.large_placed for each in runs) / sum(each.large for each in runs)


def measure(
    nodes: Sequence[TraceNode], trace: Sequence[TracePod], config: Json | None, seeds: range, leaving_at: int | None
) -> dict[str, float]:
    if leaving_at:
        runs = [turn_over(TraceCluster(nodes, config), trace, seed, leaving_at / 100) for seed in seeds]
        allocated = fmean(each.allocated_percent for each in runs)
        return {_LARGE_PLACED: large_percent(runs), f"GPUs allocated at {leaving_at}% asked": allocated}
    final_milli_gpus = _FINAL_DEMAND * 1000 * sum(each.gpus for each in nodes)
    workloads = (take_until(endless_arrivals(trace, Random(seed)), final_milli_gpus) for seed in seeds)
    fills = [fill(TraceCluster(nodes, config), arrivals) for arrivals in workloads]
    return {
        _LARGE_PLACED: large_percent(fills),
        _AT_FULL: fmean(each.allocated_percent for each in fills),
        _AT_FINAL: fmean(each.finally_allocated_percent for each in fills),
        "the same, on the worst seed": min(each.finally_allocated_percent for each in fills),
    }


def draw(path: Path, name: str, figures: dict[str, dict[str, float]]) -> None:
    """What is left over, since bars of 95 and 96 look alike."""
    bars = {
        pod_list: [*(100 - each[pod_list][1] for each in _PUBLISHED.values()), 100 - own[_AT_FINAL]]
        for pod_list, own in figures.items()
    }
    series = [*(f"{policy}, as published" for policy in _PUBLISHED), f"Moorline, {name}"]
    BarChart("GPUs left unallocated with 130% asked for (less is better)", series, bars, "{:.2f}%").write(path)


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--config", "configs", multiple=True, default=["gpu"], metavar="FILE|NAME", help="`default` is no file.")
@click.option(
    "--pod-list", "pod_lists", multiple=True, default=list(_PUBLISHED["FGD"]), help="NAME of openb_pod_list_NAME.csv."
)
@click.option("--seeds", type=COUNT, default=10, help="How many orders of arrival to run.")
@click.option("--first-seed", type=click.IntRange(min=0), default=200)
@click.option("--leaving-at", type=click.IntRange(1, 200), metavar="PERCENT", help="Let pods leave, at this demand.")
@click.option("--whole-gpus", is_flag=True, help="Round each share up to nvidia.com/gpu, on nodes with no Device.")
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Draw the last policy in this SVG.")
def main(
    folder: Path,
    configs: tuple[str, ...],
    pod_lists: tuple[str, ...],
    seeds: int,
    first_seed: int,
    leaving_at: int | None,
    whole_gpus: bool,
    chart: Path | None,
) -> None:
    """Fill the GPU nodes of Alibaba's trace, and report the 8-GPU pods placed and the GPUs allocated.

    FOLDER holds the openb_*.csv files of github.com/alibaba/clusterdata (cluster-trace-gpu-v2023), gzipped or not.
    """
    is_as_published = not (leaving_at or whole_gpus) and _PUBLISHED["FGD"].keys() >= set(pod_lists)
    if chart and not is_as_published:
        raise click.UsageError("--chart draws the published figures too, so it needs their experiment and pod lists")
    nodes = [each for each in read_nodes(folder, with_shares=not whole_gpus) if each.gpus]
    require(bool(nodes), "no node has a GPU")
    traces = {name: read_pods(folder, name, with_shares=not whole_gpus) for name in pod_lists}
    figures = {}
    for name in configs:
        config = None if name == "default" else orjson.loads(load_config_or_stop(name).json)
        for pod_list, trace in traces.items():
            figures[pod_list] = measure(nodes, trace, config, range(first_seed, first_seed + seeds), leaving_at)
            for what, percent in figures[pod_list].items():
                click.echo(f"{name} on {pod_list}: {what}: {percent:.2f}%")
    for policy, published in _PUBLISHED.items() if is_as_published else ():
        for pod_list in pod_lists:
            click.echo("{} on {}, as published: {:.2f}%, {:.2f}%".format(policy, pod_list, *published[pod_list]))
    if chart:
        draw(chart, configs[-1], figures)


if __name__ == "__main__":
    main()
