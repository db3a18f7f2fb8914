"""How much room each policy leaves for 8-GPU pods, as Alibaba's cluster fills up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import fmean

import click
import orjson

from benchmarks.alibaba_trace import TraceNode, TracePod, audit, read_nodes, read_pods
from benchmarks.charts import BarChart
from benchmarks.engine_alone import COUNT, EngineAlone, require
from streams.cli.messages import load_config_or_stop
from streams.demo.manifests import Json

_LARGE_GPUS = 8
_FINAL_DEMAND = 1.3  # times the cluster's GPUs


@dataclass(frozen=True)
class Fill:
    large: int  # 8-GPU pods that arrived before the cluster was fully asked for
    large_placed: int
    allocated_percent: float  # of GPUs, at that point
    finally_allocated_percent: float


def draw_arrivals(trace: Sequence[TracePod], gpus: int, seed: int) -> list[TracePod]:
    """The shuffled trace, then random copies, until the final demand is met. The queue keeps this order."""
    require(any(each.gpus for each in trace), "no pod asks for a GPU")
    random = Random(seed)
    shuffled = random.sample(trace, len(trace))
    arrivals: list[TracePod] = []
    asked = 0
    while asked < gpus * _FINAL_DEMAND:
        drawn = shuffled.pop() if shuffled else random.choice(trace)
        arrivals.append(replace(drawn, name=f"pod-{len(arrivals)}", created_seconds=len(arrivals) + 1))
        asked += drawn.gpus
    return arrivals


def fill(nodes: Sequence[TraceNode], arrivals: Sequence[TracePod], config: Json | None) -> Fill:
    """No pod leaves, so one that does not fit at its turn never will."""
    engine = EngineAlone([each.manifest() for each in nodes], config)
    node_of = engine.step([each.manifest() for each in arrivals]).pods("Scheduled")
    placed = {each: str(node_of[key]) for each in arrivals if (key := f"default/{each.name}") in node_of}
    faults = audit(nodes, list(placed.items()))
    require(not faults, "; ".join(faults[:5]))
    gpus = sum(each.gpus for each in nodes)
    demands = accumulate(each.gpus for each in arrivals)
    early = [each for each, asked in zip(arrivals, demands, strict=True) if asked <= gpus]
    large = [each for each in early if each.gpus == _LARGE_GPUS]
    return Fill(
        large=len(large),
        large_placed=sum(each in placed for each in large),
        allocated_percent=100 * sum(each.gpus for each in early if each in placed) / gpus,
        finally_allocated_percent=100 * sum(each.gpus for each in placed) / gpus,
    )


def summarize(fills: Sequence[Fill]) -> dict[str, float]:
    require(all(each.large for each in fills), "no 8-GPU pod arrived before the cluster was fully asked for")
    return {
        "8-GPU pods placed": 100 * sum(each.large_placed for each in fills) / sum(each.large for each in fills),
        "GPUs allocated at 100% asked": fmean(each.allocated_percent for each in fills),
        "GPUs allocated at 130% asked": fmean(each.finally_allocated_percent for each in fills),
    }


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--config", default="gpu", metavar="FILE|NAME", help="The policy to compare.")
@click.option("--pod-list", default="default", help="The NAME of openb_pod_list_NAME.csv.")
@click.option("--seeds", type=COUNT, default=5, help="How many orders of arrival to run.")
@click.option("--first-seed", type=click.IntRange(min=0), default=100)
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Write an SVG chart here.")
def main(folder: Path, config: str, pod_list: str, seeds: int, first_seed: int, chart: Path | None) -> None:
    """Fill the GPU nodes of Alibaba's trace, and report the 8-GPU pods placed and the GPUs allocated.

    FOLDER holds the openb_*.csv files of github.com/alibaba/clusterdata (cluster-trace-gpu-v2023), gzipped or not.
    """
    policies = {"default": None, f"--config {config}": orjson.loads(load_config_or_stop(config).json)}
    nodes, trace = [each for each in read_nodes(folder) if each.gpus], read_pods(folder, pod_list)
    gpus = sum(each.gpus for each in nodes)
    require(gpus > 0, "no node has a GPU")
    workloads = [draw_arrivals(trace, gpus, first_seed + offset) for offset in range(seeds)]
    figures: dict[str, list[float]] = {}
    for name, policy in policies.items():
        fills = [fill(nodes, arrivals, policy) for arrivals in workloads]
        for measure, percent in summarize(fills).items():
            click.echo(f"{name}: {measure}: {percent:.1f}%")
            figures.setdefault(measure, []).append(percent)
        click.echo(f"{name}: 8-GPU pods by seed: {', '.join(f'{each.large_placed}/{each.large}' for each in fills)}")
    if chart:
        BarChart("Filling Alibaba's GPU cluster (more is better)", [*policies], figures, "{:.1f}%").write(chart)


if __name__ == "__main__":
    main()
