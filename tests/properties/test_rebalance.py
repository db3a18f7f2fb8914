"""With LowNodeLoad on, the four properties hold, and under steady load the moves stop."""

import json
import random
from itertools import pairwise

from tests.properties.rebalance import mixed, services
from tests.properties.rebalance.services import HIGH_PERCENT, LOW_PERCENT, NODE_MILLI
from tests.properties.seeds import SEEDS, for_seeds
from tests.scenario import Scenario, batch_of


def is_used(seed):
    return seed % 5 == 0


def for_some_seeds(test):
    return for_seeds(is_used, test)


def restored(step, seed=0):
    scenario = Scenario(explain=False)
    scenario.restart(random.Random(seed).sample(list(step.rows.values()), len(step.rows)))
    return scenario


def moves_in(step):
    return [each for each in step.records_of("Eviction") if each["reason"] == "Rebalance"]


def assert_restarts_alike(steps, seed):
    for before, step in pairwise(steps):
        scenario = restored(before, seed)
        assert scenario.engine.wake_us == before.wake_us
        for key in scenario.engine.cluster.pods if moves_in(step) else ():
            scenario.engine.why(key)
        assert scenario.run(batch_of(step.time_us, step.events)) == step.records
        assert scenario.rows == step.rows


@for_some_seeds
def test_an_engine_restored_after_any_batch_goes_on_alike(seed):
    assert_restarts_alike(services.play(seed)[: services.WILD_STEPS + 10], seed)


@for_some_seeds
def test_beside_every_other_plugin_it_restarts_alike_and_never_faults(seed):
    steps = mixed.play(seed)
    assert_restarts_alike(steps, seed)
    for step in steps:
        assert [each for each in step.records_of("Decision") if each["status"] == "Error"] == []
    assert restored(steps[-1]).gauge("moorline_paused")[("fault",)] == 0


@for_some_seeds
def test_pods_move_only_from_hot_nodes_to_cool_ones_and_no_node_is_overbooked(seed):
    for step in services.play(seed):
        for move in moves_in(step):
            assert 100 * step.usage_milli[move["node"]] > HIGH_PERCENT * NODE_MILLI
            assert 100 * step.usage_milli[move["to"]] <= LOW_PERCENT * NODE_MILLI
        for node in restored(step).engine.cluster.nodes if step.records else ():
            shapes = [pod.object.shape for pod in node.pods.values()]
            assert sum(shape.requests["cpu"] for shape in shapes) <= NODE_MILLI
            assert sum(bool(shape.host_ports) for shape in shapes) <= 1


@for_some_seeds
def test_no_pod_waits_that_a_full_retry_would_place(seed):
    for step in services.play(seed)[: services.WILD_STEPS + 20]:
        scenario = restored(step)
        scenario.engine.cluster.clock.missed_changes = True
        records = map(json.loads, scenario.run(batch_of(step.time_us, [])))
        assert [each for each in records if each.get("status") == "Scheduled"] == []


@for_some_seeds
def test_under_steady_load_the_moves_stop_and_leave_only_streaks(seed):
    steps = services.play(seed)
    assert [each for step in steps[-40:] for each in step.records_of("Eviction")] == []
    left = {key: json.loads(row.value) for (_, key), row in steps[-1].rows.items() if key.startswith("rebalance/")}
    assert all(note.keys() == {"streak"} for note in left.values()), left
    assert not restored(steps[-1]).engine.cluster.nominees.foreign


def test_the_histories_have_many_moves():
    for play, fewest in ((services.play, 50), (mixed.play, 5)):
        assert sum(len(moves_in(step)) for seed in filter(is_used, SEEDS) for step in play(seed)) >= fewest
