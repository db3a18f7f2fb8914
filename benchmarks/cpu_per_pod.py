"""The CPU that a worker spends on a pod, and kube-scheduler's on the same workloads."""

from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import mean
from time import time_ns
from typing import NamedTuple

import click

from benchmarks.charts import BarChart
from benchmarks.harness import Run, benchmark_broker, measure_worker
from benchmarks.kube_scheduler import BINARIES, Baseline, measure_kube_scheduler
from benchmarks.workloads import WORKLOADS, make_nodes, make_reports

_COUNT = click.IntRange(min=1)
_GOALS = {"replicas": 25, "distinct": 12, "spread": 25, "antiaffinity": 40}  # times less CPU than kube-scheduler


class Comparison(NamedTuple):
    """CPU a pod."""

    kube_scheduler_ms: float
    decided_ms: float
    confirmed_ms: float


def _check_binaries(_context: click.Context, _option: click.Parameter, folder: Path | None) -> Path | None:
    if folder and (missing := [name for name in BINARIES if not (folder / name).is_file()]):
        raise click.BadParameter(f"{folder} has no {', '.join(missing)}")
    return folder


def bin_option(help_text: str, *, required: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    return click.option("--bin", "binaries", required=required, type=folder, callback=_check_binaries, help=help_text)


@click.command(context_settings={"show_default": True})
@click.argument("workloads", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--nodes", "node_count", type=_COUNT, default=5000)
@click.option("--pods", "pod_count", type=_COUNT, default=20_000)
@click.option("--reports", is_flag=True, help="Give every node a NodeMetric, so that load is filtered and scored.")
@bin_option("A folder with etcd, kube-apiserver and kube-scheduler, to compare with.")
@click.option("--kube-pods", type=_COUNT, default=2000, help="Pods for kube-scheduler.")
@click.option("--repeats", type=_COUNT, default=3, help="Of each comparison; the table gives the means.")
@click.option("--score-all", is_flag=True, help="Have kube-scheduler score every node, as Moorline does.")
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Draw the comparison in this SVG file.")
def main(
    workloads: tuple[str, ...],
    node_count: int,
    pod_count: int,
    reports: bool,
    binaries: Path | None,
    kube_pods: int,
    repeats: int,
    score_all: bool,
    chart: Path | None,
) -> None:
    """Measure CPU a pod, by default on every workload."""
    if chart and not binaries:
        raise click.UsageError("--chart draws a comparison, so it needs --bin")
    nodes, comparisons = make_nodes(node_count), {}
    with benchmark_broker() as broker:
        for name in workloads or WORKLOADS:
            click.echo(f"\n{name}, {node_count:,} nodes")
            each_time = []
            for _ in range(repeats if binaries else 1):  # in turns, since a host's speed can move within a minute
                cluster = nodes + make_reports(nodes, time_ns() // 1000) if reports else nodes
                run = measure_worker(broker, cluster, WORKLOADS[name](pod_count, node_count))
                _print_worker(run)
                if binaries:
                    pods = WORKLOADS[name](kube_pods, node_count)
                    baseline = measure_kube_scheduler(binaries, nodes, pods, score_all=score_all)
                    _print_baseline(baseline)
                    each_time.append(_compare(baseline, run))
            if each_time:
                comparisons[name] = Comparison(*map(mean, zip(*each_time, strict=True)))
    if comparisons:
        click.echo("\n" + ratio_table(comparisons))
    if chart:
        bars = {name: (each.kube_scheduler_ms, each.decided_ms) for name, each in comparisons.items()}
        title = f"CPU to place one pod among {node_count:,} nodes"
        BarChart(title, ("kube-scheduler", "Moorline"), bars, "{:.3g} ms").write(chart)


def _print_worker(run: Run) -> None:
    cost = run.to_decide
    if len(run.placements) != cost.pods:
        raise click.ClickException(f"{len(run.placements)} of {cost.pods} pods were placed: is the cluster too small?")
    click.echo(
        f"  Moorline: {cost.pods:,} pods, {cost.pods_per_second:,.0f} a second, {cost.cpu_ms_per_pod:.3f} ms of CPU "
        f"a pod ({run.to_confirm.cpu_ms_per_pod:.3f} ms with its binding confirmed)"
    )


def _print_baseline(baseline: Baseline) -> None:
    cost = baseline.cost
    click.echo(
        f"  kube-scheduler {baseline.version}: {cost.pods:,} pods, {cost.pods_per_second:,.0f} a second, "
        f"{cost.cpu_ms_per_pod:.3f} ms of CPU a pod"
    )


def _compare(baseline: Baseline, run: Run) -> Comparison:
    if not run.to_decide.cpu_seconds:
        raise click.ClickException("the worker used less CPU than the clock can show: give it more --pods")
    return Comparison(*(cost.cpu_ms_per_pod for cost in (baseline.cost, run.to_decide, run.to_confirm)))


def ratio_table(comparisons: Mapping[str, Comparison]) -> str:
    """As Markdown."""
    rows = [["workload", "kube-scheduler", "Moorline", "times less", "goal", "with the binding confirmed"], ["---"] * 6]
    for name, (theirs_ms, decided_ms, confirmed_ms) in comparisons.items():
        ratio, goal = theirs_ms / decided_ms, _GOALS[name]
        verdict = f"{goal}, {'met' if ratio >= goal else 'missed'}"
        confirmed = f"{confirmed_ms:.3f} ms, {theirs_ms / confirmed_ms:.1f} times less"
        rows.append([name, f"{theirs_ms:.2f} ms", f"{decided_ms:.3f} ms", f"{ratio:.1f}", verdict, confirmed])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    main()
