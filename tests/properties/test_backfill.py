"""Only a pod that ends in time gets past an earmark, and that time is when the earmark's owner would fit."""

from collections import Counter
from functools import partial

from streams.model.base.times import format_time
from tests.properties.closed_loop.history import play as play_closed_loop
from tests.properties.features import is_batch_cluster, is_calm
from tests.properties.history import play, relive
from tests.properties.holds import copy_holds, follow_all, subject, turns
from tests.properties.seeds import for_seeds
from tests.twins.gang import Unit, gang_of
from tests.twins.gang.expected_start import deadline_us, expected_start_us


def may_backfill(seed):
    return is_batch_cluster(seed) and not is_calm(seed)


for_backfill_seeds = partial(for_seeds, may_backfill)


def owners_pods(world, earmark):
    """Those that wait, in queue order."""
    if not earmark["gang"]:
        return [world.pods[earmark["pod"]]]
    pending = [pod for pod in world.pods.values() if world.is_pending(pod) and gang_of(world, pod)]
    return next(unit.pending() for unit in map(partial(Unit, world), pending) if earmark["gang"] in unit.gangs)


def backfilled(seed):
    """Each pod placed on an earmarked node from behind its owner, with the time that it had until the owner's start."""
    for cycles in (play(seed), play_closed_loop(seed)):
        for world, cycle in relive(cycles):
            for turn in turns(world, cycle):
                for decision in turn.of_kind("Decision") if turn.earmark else ():
                    if decision["status"] == "Scheduled" and decision["node"] in turn.earmark["nodes"]:
                        pod, own = world.pods[subject(decision)], owners_pods(world, turn.earmark)
                        if pod not in own and world.place_in_queue(pod) > world.place_in_queue(own[0]):
                            yield pod, (turn.earmark["expectedStartUs"] or 0) - world.now_us


@for_backfill_seeds
def test_a_pod_behind_the_owner_takes_an_earmarked_node_only_if_it_ends_by_the_expected_start(seed):
    for pod, left_us in backfilled(seed):
        assert 0 < deadline_us(pod) <= left_us, pod.key


@for_backfill_seeds
def test_the_expected_start_is_the_first_end_after_which_the_owner_fits(seed):
    """Closed loops have no load, in which an earmark has no interest."""
    for world, cycle in relive(play_closed_loop(seed)):
        earmark, holds = (cycle.turns[0].earmark, cycle.turns[0].holds) if cycle.turns else (cycle.earmark, cycle.holds)
        copy_holds(world, holds)
        if earmark and depends_on_its_nodes_alone(world, first := owners_pods(world, earmark)[0]):
            assert earmark["expectedStartUs"] == expected_start_us(world, first, earmark["nodes"]), cycle.time_us
        follow_all(world, cycle)


def depends_on_its_nodes_alone(world, pod):
    """Neither a change elsewhere nor another scheduler's nomination is cause to work the start out again."""
    looks_further = pod.json["spec"].keys() & {"affinity", "topologySpreadConstraints", "volumes"}
    return not (looks_further or any(world.holders_binding(pod)))


@for_backfill_seeds
def test_the_owners_status_alone_has_the_expected_start(seed):
    for cycles in (play(seed), play_closed_loop(seed)):
        told = {}
        for world, cycle in relive(cycles):
            follow_all(world, cycle)
            told |= {status["name"]: status.get("expectedStart") for status in cycle.records_of("GangStatus")}
            if not cycle.is_paused:
                assert {name: start for name, start in told.items() if start} == expected_starts(world, cycle.earmark)


def expected_starts(world, earmark):
    if not (earmark and earmark["gang"] and earmark["expectedStartUs"]):
        return {}
    names = Unit(world, owners_pods(world, earmark)[0]).gangs.keys() & world.objects["PodGroup"].keys()
    return dict.fromkeys(names, format_time(earmark["expectedStartUs"]))


def test_the_histories_reach_backfill():
    reached = Counter(seed for seed in filter(may_backfill, range(200)) for _ in backfilled(seed))
    assert len(reached) >= 3, reached
