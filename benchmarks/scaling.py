"""How the engine's time and memory grow with ten times the nodes, and with ten times the pods."""

import itertools
import multiprocessing
import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor

import click
import orjson

from benchmarks.engine_alone import COUNT, EngineAlone, require_count
from benchmarks.harness import resident_mib
from benchmarks.large_cluster.world import World
from benchmarks.workloads import WORKLOADS
from streams.kafka.producer import Input, to_input
from streams.model.base.times import parse_time

_FACTOR = 10
_BATCH_SIZE = 1000
_BOUND_PER_NEW_POD = 15
_NOW_US = parse_time("2026-01-01T00:00:00Z")  # where the engine's clock starts


def measure(node_count: int, pod_count: int) -> dict[str, float]:
    """Each figure is a total, so linear growth is tenfold."""
    world, engine = World(node_count), EngineAlone([])
    before_mib = resident_mib(os.getpid())
    figures = {
        "load nodes and pods, ms": _apply(engine, map(to_input, world.nodes))
        + _apply(engine, world.populate(pod_count, _NOW_US)),
        "a report from every node, ms": _apply(engine, (world.next_report(_NOW_US) for _ in world.nodes)),
    }
    new_count = max(1, pod_count // _BOUND_PER_NEW_POD)
    owned = (world.event("ADDED", world.new_pod()) for _ in range(new_count))
    figures["place ReplicaSets' pods, ms"] = _apply(engine, owned, placing=True)
    distinct = map(to_input, WORKLOADS["distinct"](new_count, node_count))
    figures["place pods that all differ, ms"] = _apply(engine, distinct, placing=True)
    figures["pods finish, ms"] = _apply(engine, (world.finish_oldest() for _ in range(new_count)))
    return figures | {"memory, MiB": resident_mib(os.getpid()) - before_mib}


def _apply(engine: EngineAlone, inputs: Iterable[Input], *, placing: bool = False) -> float:
    events, cpu_ms = (orjson.loads(each.value or b"") for each in inputs), 0.0
    while batch := list(itertools.islice(events, _BATCH_SIZE)):
        outcome = engine.step(batch)
        require_count(len(outcome.pods("Scheduled")), len(batch) if placing else 0, "pods were placed")
        cpu_ms += outcome.cpu_ms
    return cpu_ms


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--nodes", type=COUNT, default=5000, help="In the smallest cluster.")
@click.option("--pods", type=COUNT, default=15_000, help="Bound there. A fifteenth as many are placed, and finish.")
def main(nodes: int, pods: int) -> None:
    sizes = [(nodes, pods), (_FACTOR * nodes, pods), (nodes, _FACTOR * pods)]
    # A new process for each size, since one does not give memory back.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        base, *larger = [pool.submit(measure, *size).result() for size in sizes]
    click.echo(f"{'nodes, bound pods':32}" + "".join(f"{f'{size[0]:,}, {size[1]:,}':>20}" for size in sizes))
    for name, small in base.items():
        grown = [f"{each[name]:,.0f} ({each[name] / small:.1f}x)" if small else "" for each in larger]
        click.echo(f"{name:32}{small:>20,.0f}" + "".join(f"{cell:>20}" for cell in grown))
    click.echo(f"goal: at most {_FACTOR}x")


if __name__ == "__main__":
    main()
