"""What only the long fault test does must keep working, although CI does not run it."""

from tests.faults.world import World
from tests.scenario import Scenario, placements


def test_a_full_list_ends_the_pause_after_a_loss_and_a_probe_is_still_placed():
    world, scenario = World(1), Scenario(explain=False)
    scenario.at(0, *world.opening())
    scenario.at(1, {"type": "LOSS", "source": {"topic": "pods", "partition": 0, "offset": 5}, "count": 1})
    assert placements(scenario.at(2, probe := world.probe())) == {}

    assert probe["metadata"]["name"] in placements(scenario.at(3, *world.full_list()))
