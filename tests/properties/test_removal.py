"""A cluster can be removed at any point of its history."""

import random
from functools import partial

from msgspec.structs import replace

from streams.engine.apply.feed import is_removed
from streams.model.events import REMOVE, Switch
from tests.properties.history import play
from tests.properties.seeds import for_seeds
from tests.properties.test_restart import restored
from tests.scenario import Scenario


@partial(for_seeds, lambda seed: seed % 8 == 2)
def test_a_removal_leaves_no_object_or_hold_and_a_restored_engine_goes_on_alike(seed):
    dice, batches, scenario = random.Random(seed), [cycle.batch for cycle in play(seed)], Scenario()
    stop = dice.randrange(len(batches) - 1)
    for batch in batches[:stop]:
        scenario.run(batch)
    scenario.run(replace(batches[stop], events=[*batches[stop].events, REMOVE]))
    if is_removed(scenario.engine.cluster):  # unless its heartbeats were valid
        assert scenario.table("objects") == scenario.table("load-cache") == {}
    twin = restored(scenario.rows, dice)
    for batch in (replace(batches[stop + 1], events=[Switch(paused=False)]), *batches[stop + 2 :]):
        assert twin.run(batch) == scenario.run(batch)
        assert (twin.rows, twin.engine.wake_us) == (scenario.rows, scenario.engine.wake_us)
