import asyncio
import itertools

import orjson

from benchmarks.harness import new_worker
from benchmarks.large_cluster.parts import Parts, Sizes
from benchmarks.large_cluster.world import World
from streams.model.codec.reading import read_event
from streams.model.records import Source
from tests.benchmarks.test_engine_benchmarks import run

NOW_US = 1_800_000_000_000_000


def read(record):
    (event,) = read_event(record.value, Source(file="test")).events
    return event


def test_reports_list_exactly_the_pods_that_run():
    world = World(8)
    pods = [read(each).object for each in world.populate(240, NOW_US)]
    assert read(world.finish_oldest()).name == pods[0].name
    reports = [read(each).object for each in world.all_reports(NOW_US)]
    listed = {key: report.name for report in reports for key in report.pods}
    assert listed == {pod.key: pod.node_name for pod in pods[1:]}


def test_an_update_changes_nothing_but_the_status_and_the_version():
    world = World(4)
    (first,) = world.populate(1, NOW_US)
    old, new = (orjson.loads(each.value)["object"] for each in (first, world.event("MODIFIED", world.running[0])))
    assert int(new["metadata"].pop("resourceVersion")) > int(old["metadata"].pop("resourceVersion"))
    assert [part for part in old if old[part] != new[part]] == ["status"]
    assert len(first.value) > 3500


def test_waiting_pods_come_in_the_number_of_shapes_asked_for():
    world = World(4)
    pods = [read(world.event("ADDED", pod)).object for pod in world.oversized_pods(30, 7)]
    assert len({tuple(pod.shape.requests.items()) for pod in pods}) == 7
    assert len({pod.key for pod in pods}) == 30


def test_every_part_runs_on_a_small_cluster(broker, capsys):
    async def measure():
        async with new_worker(broker) as driver:
            parts = Parts(
                driver,
                Sizes(20, 600, burst=50, updates=100, waiting=20, shapes=4, rate=20, seconds=1, warm_up_seconds=1),
            )
            for part in (
                parts.load,
                parts.warm_up,
                parts.burst,
                parts.updates,
                parts.latency,
                parts.waiting,
                parts.idle,
            ):
                await part()

    asyncio.run(measure())
    output = capsys.readouterr().out
    assert (output.count("(goal: "), output.count(" ms, p99 ")) == (7, 3)


def test_scaling_compares_each_figure_at_both_larger_sizes():
    rows = run("scaling", "--nodes", "60", "--pods", "150").splitlines()
    assert rows[0].split()[3:] == ["60,", "150", "600,", "150", "60,", "1,500"]
    assert [row.count("x)") for row in itertools.islice(rows, 1, 6)] == [2] * 5
