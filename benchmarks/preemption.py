"""The engine's CPU in a crowded cluster: pods that spread or repel, and pods that need others evicted."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import click

from benchmarks.engine_alone import EngineAlone, describe_times, require, require_count
from benchmarks.full_cluster import BORROWERS, LENDER, NODE_CORES, PODS_A_NODE, PRIORITIES, FullCluster
from benchmarks.workloads import WORKLOADS, make_nodes, owned_replicas
from streams.demo.manifests import QUOTA_NAME, ZONE, Json, bound_to, deleted, key_of, pod

_APP_SIZE = 100
_APPS = 10  # that arrive whole; one more arrives a pod at a time
_REPEATS = 20
_WORKLOADS = {"spread": WORKLOADS["spread"], "antiaffinity": WORKLOADS["antiaffinity"], "owned": owned_replicas}


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["placement", "preemption", "reclaim"]))
@click.option("--nodes", "node_count", type=click.IntRange(min=_APP_SIZE), default=5000)
@click.option("--cold", is_flag=True, help="Search at once after the pods are loaded, with no time between batches.")
def main(parts: tuple[str, ...], node_count: int, cold: bool) -> None:
    """Measure on the engine alone, with 20 bound pods a node. By default all three parts."""
    click.echo(f"{node_count:,} nodes, {node_count * PODS_A_NODE:,} bound pods")
    if not parts or "placement" in parts:
        for workload in _WORKLOADS:
            _placement(workload, node_count)
    for part, varied, budgets in product(("preemption", "reclaim"), (False, True), (False, True)):
        if not parts or part in parts:
            click.echo(f"\n{part}: pods {'varied' if varied else 'alike'}, {'with' if budgets else 'no'} budgets")
            _evictions(FullCluster(node_count, varied, budgets, quotas=part == "reclaim"), cold=cold)


def _placement(workload: str, node_count: int) -> None:
    """The bound pods are of the same workload, so each brings its own constraint."""
    click.echo(f"\n{workload}, CPU a pod")
    nodes = make_nodes(node_count)
    bound_count = node_count * PODS_A_NODE // _APP_SIZE * _APP_SIZE
    pods = _WORKLOADS[workload](bound_count + (_APPS + 1) * _APP_SIZE, node_count)
    bound = (bound_to(nodes[index % node_count]["metadata"]["name"], pods[index]) for index in range(bound_count))
    engine = EngineAlone([*nodes, *bound])
    zones = {each["metadata"]["name"]: each["metadata"]["labels"][ZONE] for each in nodes}
    *apps, last_app = (pods[start : start + _APP_SIZE] for start in range(bound_count, len(pods), _APP_SIZE))
    outcomes = [engine.place(app) for app in apps]
    singles = [engine.place([each]) for each in last_app]
    for of_app in (*([outcome] for outcome in outcomes), singles):
        _check_app(workload, [str(name) for each in of_app for name in each.pods("Scheduled").values()], zones)
    click.echo(f"  {_APP_SIZE} a batch: {describe_times([outcome.cpu_ms / _APP_SIZE for outcome in outcomes])}")
    click.echo(f"  one a batch: {describe_times([outcome.cpu_ms for outcome in singles])}")


def _check_app(workload: str, node_names: list[str], zones: dict[str, str]) -> None:
    by_zone = Counter(dict.fromkeys(zones.values(), 0))
    by_zone.update(zones[name] for name in node_names)
    if workload == "spread":
        require(max(by_zone.values()) - min(by_zone.values()) <= 1, f"an app is skewed: {dict(by_zone)}")
    elif workload == "antiaffinity":
        require_count(len(set(node_names)), len(node_names), "nodes hold an app")
    else:
        require(min(by_zone.values()) > 0, f"an app left a zone empty: {dict(by_zone)}")


def _evictions(cluster: FullCluster, *, cold: bool) -> None:
    engine = EngineAlone(cluster.objects())
    if not cold and (slices_ms := engine.keep_up()):
        click.echo(
            f"  between batches: {len(slices_ms)} slices, {sum(slices_ms):.0f} ms, worst {max(slices_ms):.1f} ms"
        )
    deciding, starting = zip(*_make_room(engine, cluster), strict=True)
    click.echo(f"  victims chosen: {describe_times(deciding)}")
    click.echo(f"  placed once they are gone: {describe_times(starting)}")
    labels = {QUOTA_NAME: BORROWERS[0]} if cluster.quotas else {}
    click.echo(f"  nobody ranks lower: {describe_times(list(_refuse(engine, 4000, PRIORITIES[0], labels)))}")
    if cluster.varied:
        times = list(_refuse(engine, (NODE_CORES - 1) * 1000, PRIORITIES[1], labels))
        click.echo(f"  too few rank lower: {describe_times(times)}")


def _make_room(engine: EngineAlone, cluster: FullCluster) -> Iterator[tuple[float, float]]:
    """Each pod is larger than any victim and than the pod before it, so no leftover room and no cache serves it."""
    labels, priority = ({QUOTA_NAME: LENDER}, 0) if cluster.quotas else ({}, 1000)
    reason = "QuotaReclaim" if cluster.quotas else "PreemptionByScheduler"
    for number in range(_REPEATS):
        urgent = pod(f"urgent-{number}", f"{4000 + 100 * number}m", labels=labels, priority=priority)
        search = engine.step([urgent])
        require_count(len(search.pods("Preempting")), 1, "pods are preempting")
        require({each["reason"] for each in search.evictions} == {reason}, f"the Evictions were {search.evictions}")
        start = engine.step(deleted(pod(each["pod"]["name"])) for each in search.evictions)
        require(start.pods("Scheduled") == search.pods("Preempting"), f"{key_of(urgent['metadata'])} lost its node")
        engine.bind([urgent], start)
        yield search.cpu_ms, start.cpu_ms


def _refuse(engine: EngineAlone, cpu_milli: int, priority: int, labels: Json) -> Iterator[float]:
    for number in range(_REPEATS):
        hopeless = pod(f"hopeless-{number}", f"{cpu_milli + number}m", labels=labels, priority=priority)
        outcome = engine.step([hopeless])
        require_count(len(outcome.pods("Unschedulable")), 1, "pods are unschedulable")
        require_count(len(outcome.evictions), 0, "pods were evicted")
        engine.step([deleted(hopeless)])
        yield outcome.cpu_ms


if __name__ == "__main__":
    main()
