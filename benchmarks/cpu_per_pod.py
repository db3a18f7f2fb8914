"""The CPU that a worker spends on a pod, and kube-scheduler's on the same workloads."""

from pathlib import Path
from time import time_ns

import click

from benchmarks.harness import Run, benchmark_broker, measure_worker
from benchmarks.kube_scheduler import BINARIES, Baseline, measure_kube_scheduler
from benchmarks.workloads import WORKLOADS, make_nodes, make_reports

_COUNT = click.IntRange(min=1)


def _check_binaries(_context: click.Context, _option: click.Parameter, folder: Path | None) -> Path | None:
    if folder and (missing := [name for name in BINARIES if not (folder / name).is_file()]):
        raise click.BadParameter(f"{folder} has no {', '.join(missing)}")
    return folder


@click.command(context_settings={"show_default": True})
@click.argument("workloads", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--nodes", "node_count", type=_COUNT, default=5000)
@click.option("--pods", "pod_count", type=_COUNT, default=20_000)
@click.option("--reports", is_flag=True, help="Give every node a NodeMetric, so that load is filtered and scored.")
@click.option(
    "--bin",
    "binaries",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_check_binaries,
    help="A folder with etcd, kube-apiserver and kube-scheduler, to compare with.",
)
@click.option("--kube-pods", type=_COUNT, default=3000, help="Pods for kube-scheduler.")
@click.option("--score-all", is_flag=True, help="Have kube-scheduler score every node, as Moorline does.")
def main(
    workloads: tuple[str, ...],
    node_count: int,
    pod_count: int,
    reports: bool,
    binaries: Path | None,
    kube_pods: int,
    score_all: bool,
) -> None:
    """Measure CPU a pod, by default on the workloads `replicas` and `distinct`."""
    nodes = make_nodes(node_count)
    with benchmark_broker() as broker:
        for name in workloads or ("replicas", "distinct"):
            click.echo(f"\n{name}, {node_count:,} nodes")
            cluster = nodes + make_reports(nodes, time_ns() // 1000) if reports else nodes
            run = measure_worker(broker, cluster, WORKLOADS[name](pod_count, node_count))
            _print_worker(run)
            if binaries:
                pods = WORKLOADS[name](kube_pods, node_count)
                _print_baseline(measure_kube_scheduler(binaries, nodes, pods, score_all=score_all), run)


def _print_worker(run: Run) -> None:
    cost = run.to_decide
    if len(run.placements) != cost.pods:
        raise click.ClickException(f"{len(run.placements)} of {cost.pods} pods were placed: is the cluster too small?")
    click.echo(
        f"  Moorline: {cost.pods:,} pods, {cost.pods_per_second:,.0f} a second, {cost.cpu_ms_per_pod:.3f} ms of CPU "
        f"a pod ({run.to_confirm.cpu_ms_per_pod:.3f} ms with its binding confirmed)"
    )


def _print_baseline(baseline: Baseline, run: Run) -> None:
    cost = baseline.cost
    click.echo(
        f"  kube-scheduler {baseline.version}: {cost.pods:,} pods, {cost.pods_per_second:,.0f} a second, "
        f"{cost.cpu_ms_per_pod:.3f} ms of CPU a pod"
    )
    if not run.to_decide.cpu_seconds:
        raise click.ClickException("the worker used less CPU than the clock can show: give it more --pods")
    decided, confirmed = (cost.cpu_ms_per_pod / ours.cpu_ms_per_pod for ours in (run.to_decide, run.to_confirm))
    click.echo(f"  kube-scheduler / Moorline: {decided:.1f} ({confirmed:.1f} with the binding confirmed)")


if __name__ == "__main__":
    main()
