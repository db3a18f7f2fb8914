"""What quotas add to the CPU a pod, what a large gang costs, and whether waiting gangs slow other pods."""

import statistics
from collections.abc import Iterator
from itertools import cycle

import click

from benchmarks.engine_alone import COUNT, EngineAlone, describe_times, require, require_count
from benchmarks.harness import benchmark_broker, measure_worker
from benchmarks.workloads import WORKLOADS, make_nodes
from streams.demo.manifests import GPU, POD_GROUP, QUOTA_NAME, Json, deleted, node, pod, pod_group, quota

_LEVELS = (5, 25, 170, 800)  # how many quotas each has, from the top
_PODS_A_BATCH = 500
_REPEATS = 5
_WAITING_GANGS = 500
_WAITING_GANG_SIZE = 8
_UNRELATED_PODS = 100


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["quotas", "worker", "gang", "waiting"]))
@click.option("--nodes", "node_count", type=click.IntRange(min=20), default=5000)
@click.option("--pods", "pod_count", type=COUNT, default=20_000, help="Pods for `quotas` and `worker`.")
@click.option("--repeats", type=COUNT, default=4, help="Of each run of `worker`.")
def main(parts: tuple[str, ...], node_count: int, pod_count: int, repeats: int) -> None:
    """Measure quotas and gangs, by default all four parts. Only `worker` needs Kafka."""
    click.echo(f"{node_count:,} nodes")
    if not parts or "quotas" in parts:
        _quotas_on_the_engine(node_count, pod_count)
    if not parts or "worker" in parts:
        _quotas_on_a_worker(node_count, pod_count, repeats)
    if not parts or "gang" in parts:
        _large_gang(node_count)
    if not parts or "waiting" in parts:
        _waiting_gangs(node_count)


def _quota_tree(node_count: int) -> list[Json]:
    """The mins add up to about a core a node, far less than the pods ask for, so every quota borrows."""
    ceiling = {"cpu": str(node_count * 16), "memory": f"{node_count * 64}Gi"}
    quotas = []
    for level, count in enumerate(_LEVELS):
        share = node_count * 1000 // count // (level + 1)
        for index in range(count):
            parent = f"q{level - 1}-{index % _LEVELS[level - 1]}" if level else ""
            promise = {"cpu": f"{share}m", "memory": f"{share}Mi"}
            quotas.append(quota(f"q{level}-{index}", promise, ceiling, parent=parent, is_parent=count != _LEVELS[-1]))
    return quotas


def _pods_in_quotas(workload: str, pod_count: int, node_count: int) -> list[Json]:
    """Neighbours in the queue are in different quotas, so that each batch touches most of the tree."""
    pods = WORKLOADS[workload](pod_count, node_count)
    for each, leaf in zip(pods, cycle(range(_LEVELS[-1]))):
        each["metadata"]["labels"][QUOTA_NAME] = f"q{len(_LEVELS) - 1}-{leaf}"
    return pods


def _print_overhead(what: str, without_ms: float, with_ms: float) -> None:
    added = f"{with_ms / without_ms - 1:+.0%}" if without_ms else "too few pods to compare"
    click.echo(f"  {what}: {without_ms:.3f} ms without quotas, {with_ms:.3f} ms with ({added})")


def _quotas_on_the_engine(node_count: int, pod_count: int) -> None:
    click.echo(f"\nCPU a pod with {sum(_LEVELS):,} quotas in {len(_LEVELS)} levels, the engine alone")
    nodes = make_nodes(node_count)
    for workload in ("replicas", "distinct"):
        plain, labelled = WORKLOADS[workload](pod_count, node_count), _pods_in_quotas(workload, pod_count, node_count)
        for batch_size in (pod_count, _PODS_A_BATCH):
            without_ms = _cpu_ms_a_pod(nodes, plain, batch_size)
            with_ms = _cpu_ms_a_pod(nodes + _quota_tree(node_count), labelled, batch_size)
            _print_overhead(f"{workload}, {batch_size:,} a batch", without_ms, with_ms)


def _cpu_ms_a_pod(cluster: list[Json], pods: list[Json], batch_size: int) -> float:
    engine = EngineAlone(cluster)
    batches = (pods[start : start + batch_size] for start in range(0, len(pods), batch_size))
    return sum(engine.place(batch).cpu_ms for batch in batches) / len(pods)


def _quotas_on_a_worker(node_count: int, pod_count: int, repeats: int) -> None:
    """The two kinds of run take turns, since a host's speed can move by more than quotas cost."""
    click.echo("\nCPU a pod with those quotas, a whole worker")
    nodes = make_nodes(node_count)
    with benchmark_broker() as broker:
        for workload in ("replicas", "distinct"):
            plain = (nodes, WORKLOADS[workload](pod_count, node_count))
            in_quotas = (nodes + _quota_tree(node_count), _pods_in_quotas(workload, pod_count, node_count))
            runs = [measure_worker(broker, *each) for _ in range(repeats) for each in (plain, in_quotas)]
            for run in runs:
                require_count(len(run.placements), pod_count, "pods were placed")
            decided_ms = [run.to_decide.cpu_ms_per_pod for run in runs]
            confirmed_ms = [run.to_confirm.cpu_ms_per_pod for run in runs]
            for measure, each_ms in (("decided", decided_ms), ("confirmed", confirmed_ms)):
                _print_overhead(f"{workload}, {measure}", statistics.mean(each_ms[::2]), statistics.mean(each_ms[1::2]))


def _gpu_nodes(node_count: int, with_gpus: int) -> list[Json]:
    return [
        node(f"node-{index:05}", "64", "256Gi", resources={GPU: "8"} if index < with_gpus else None)
        for index in range(node_count)
    ]


def _members(gang: str, count: int, cpu: str = "4", **spec: object) -> list[Json]:
    """Each takes all the GPUs of a node."""
    labels = {POD_GROUP: gang}
    members = [pod(f"{gang}-{index:04}", cpu, "8Gi", labels=labels, resources={GPU: "8"}) for index in range(count)]
    for member in members:
        member["spec"] |= spec
    return members


def _large_gang(node_count: int) -> None:
    size = node_count // 5
    click.echo(f"\nA gang of {size:,}, the engine alone")
    for title, with_gpus, status, spec in (
        ("placed", node_count, "Scheduled", {}),
        ("refused, a node short", size - 1, "Unschedulable", {}),
        # No sum of free resources shows that a host port is short, so all the rest are placed first.
        ("refused and undone", size - 1, "Unschedulable", {"containers": [_container_with_port()]}),
    ):
        nodes = _gpu_nodes(node_count, with_gpus)
        click.echo(f"  {title}: {describe_times(list(_try_gangs(EngineAlone(nodes), size, status, spec)))}")


def _container_with_port() -> Json:
    amounts = {"requests": {"cpu": "4", GPU: "1"}, "limits": {GPU: "1"}}
    return {"name": "app", "resources": amounts, "ports": [{"containerPort": 2222, "hostPort": 2222}]}


def _try_gangs(engine: EngineAlone, size: int, status: str, spec: Json) -> Iterator[float]:
    for number in range(_REPEATS):
        gang = [pod_group(f"job-{number}", size), *_members(f"job-{number}", size, **spec)]
        outcome = engine.step(gang)
        require_count(len(outcome.pods(status)), size, f"members were {status}")
        if status != "Scheduled":
            message = outcome.records[0]["message"]
            require(f"room for {size - 1} of {size}" in message, f"the gang was refused with {message!r}")
        engine.step(map(deleted, gang))
        yield outcome.cpu_ms


def _waiting_gangs(node_count: int) -> None:
    click.echo(f"\nAn unrelated pod beside {_WAITING_GANGS} waiting gangs, the engine alone (median and mean)")
    nodes = _gpu_nodes(node_count, _WAITING_GANG_SIZE - 1)
    for title, gang_count, arrived, status in (
        ("no gangs", 0, 0, ""),
        ("incomplete gangs", _WAITING_GANGS, _WAITING_GANG_SIZE - 1, "UnschedulableAndUnresolvable"),
        ("gangs without room", _WAITING_GANGS, _WAITING_GANG_SIZE, "Unschedulable"),
    ):
        engine = EngineAlone(nodes)
        groups = [pod_group(f"job-{number}", _WAITING_GANG_SIZE) for number in range(gang_count)]
        # No two gangs ask for the same, so that one's refusal says nothing of the next.
        members = [
            each for number in range(gang_count) for each in _members(f"job-{number}", arrived, f"{1000 + number}m")
        ]
        require_count(len(engine.step(groups + members).pods(status)), len(members), "members wait")
        arrivals, finishes = zip(*_come_and_go(engine, nodes), strict=True)
        click.echo(f"  {title}: arrives in {_averages(arrivals)}; finishes in {_averages(finishes)}")


def _come_and_go(engine: EngineAlone, nodes: list[Json]) -> Iterator[tuple[float, float]]:
    """One event a batch. Every tenth pod runs on a node that the gangs want, the others anywhere."""
    for number in range(_UNRELATED_PODS):
        selector = {} if number % 10 else nodes[0]["metadata"]["labels"]
        pods = [pod(f"web-{number}", nodeSelector=selector)]
        arrival = engine.place(pods)
        (bound,) = engine.bind(pods, arrival)
        finish = engine.step([bound | {"status": {"phase": "Succeeded"}}])
        require_count(len(finish.records), 0, "records followed a pod's end")
        engine.step([deleted(bound)])
        yield arrival.cpu_ms, finish.cpu_ms


def _averages(cpu_ms: tuple[float, ...]) -> str:
    return f"{statistics.median(cpu_ms):.3f} and {statistics.mean(cpu_ms):.3f} ms"


if __name__ == "__main__":
    main()
