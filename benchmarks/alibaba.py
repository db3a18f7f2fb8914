"""A production trace through Kafka and a worker."""

from pathlib import Path

import click

from benchmarks.alibaba_trace import audit, read_nodes, read_pods
from benchmarks.harness import benchmark_broker, measure_worker


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--pod-list", default="default", help="The NAME of openb_pod_list_NAME.csv.")
def main(folder: Path, pod_list: str) -> None:
    """Place the pods of Alibaba's GPU trace, all at once, and check that no node is overbooked.

    FOLDER holds the openb_*.csv files of github.com/alibaba/clusterdata (cluster-trace-gpu-v2023), gzipped or not.
    """
    nodes, pods = read_nodes(folder), {pod.name: pod for pod in read_pods(folder, pod_list)}
    with benchmark_broker() as broker:
        run = measure_worker(broker, [node.manifest() for node in nodes], [pod.manifest() for pod in pods.values()])
    placed = [(pods[decision["pod"]["name"]], decision["node"]) for decision in run.placements]
    if faults := audit(nodes, placed):
        raise click.ClickException("\n".join([f"{len(faults)} faults in the placements:", *faults[:20]]))
    cost = run.to_decide
    click.echo(f"{len(nodes):,} nodes, {len(pods):,} pods: {len(placed):,} placed, {len(pods) - len(placed):,} wait")
    click.echo(f"GPUs allocated: {sum(pod.gpus for pod, _ in placed):,} of {sum(node.gpus for node in nodes):,}")
    click.echo("No node is overbooked, and no pod was placed twice.")
    click.echo(f"{cost.pods_per_second:,.0f} pods a second, {cost.cpu_ms_per_pod:.3f} ms of worker CPU a pod")


if __name__ == "__main__":
    main()
