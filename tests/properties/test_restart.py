"""Whatever can decide an output is in a row."""

import json
import random
from itertools import pairwise

from tests.properties.history import play
from tests.properties.seeds import for_many_seeds
from tests.scenario import Scenario


def restored(rows, dice):
    """A changelog gives its rows back in no useful order."""
    scenario = Scenario()
    scenario.restart(dice.sample(list(rows.values()), len(rows)))
    return scenario


def assert_goes_on_alike(scenario, cycle):
    assert scenario.run(cycle.batch) == cycle.records
    assert scenario.rows == cycle.rows
    assert scenario.engine.wake_us == cycle.wake_us


@for_many_seeds
def test_an_engine_restored_after_every_batch_gives_the_same_records_and_rows(seed):
    dice = random.Random(seed)
    for before, cycle in pairwise(play(seed)):
        assert_goes_on_alike(restored(before.rows, dice), cycle)


@for_many_seeds
def test_an_engine_restored_once_goes_on_as_one_that_never_stopped(seed):
    dice, cycles = random.Random(seed), play(seed)
    stop = dice.randrange(len(cycles) - 1)
    scenario = restored(cycles[stop].rows, dice)
    assert scenario.engine.wake_us == cycles[stop].wake_us
    for cycle in cycles[stop + 1 :]:
        assert_goes_on_alike(scenario, cycle)


@for_many_seeds
def test_explaining_and_reading_gauges_change_nothing_else(seed):
    terse = Scenario(explain=False)
    for cycle in play(seed):
        expected = [json.loads(record) for record in cycle.records]
        for record in expected:
            record.pop("nodes", None)
        assert [json.loads(record) for record in terse.run(cycle.batch)] == expected
        assert terse.rows == cycle.rows
        terse.engine.gauges()
