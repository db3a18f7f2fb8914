"""With every victim replaced at once, the cluster settles, and no pod is left beside room that it could have."""

import json
from collections import Counter

from streams.model.events import Batch
from tests.properties.closed_loop.history import MOST_CYCLES, play
from tests.properties.features import has_storage
from tests.properties.history import aftermaths
from tests.properties.holds import from_short_gangs
from tests.properties.seeds import for_calm_seeds, for_many_seeds
from tests.properties.waiting import beside_idle_room, overlooked
from tests.scenario import Scenario
from tests.twins.objects import key_of
from tests.twins.preemption.turn import MINUTE_US


@for_many_seeds
def test_evictions_stop_and_no_node_stays_held(seed):
    cycles = play(seed)
    assert len(cycles) < MOST_CYCLES, [len(cycle.records_of("Eviction")) for cycle in cycles[-30:]]
    assert cycles[-1].holds == {}


@for_calm_seeds
def test_in_the_end_no_pod_waits_beside_idle_room(seed):
    *_, (world, _) = aftermaths(play(seed))
    assert overlooked(world, world.queue()) == beside_idle_room(world) == []


@for_many_seeds
def test_after_any_cycle_a_retry_of_every_pod_would_place_and_evict_nobody(seed):
    ending_seen_us = 0
    for world, cycle in aftermaths(play(seed)):
        if any(pod.terminating for pod in world.pods.values()):
            ending_seen_us = cycle.time_us
        if is_earmark_in_doubt(cycle) or from_short_gangs(cycle):  # waiting pods hear of those in the next cycle
            continue
        if waiting := [pod for pod in world.queue() if not pod.hold]:
            # One that has held back for an ending pod may go on doing so until it has waited a minute.
            is_patient = any(
                world.waited_us(pod) < MINUTE_US and ending_seen_us >= pod.waiting_since_us for pod in waiting
            )
            done = retry_of_every_pod(cycle)
            assert done == [] or (is_patient and any("Scheduled" not in each for each in done)), cycle.time_us


def test_a_cycle_ends_although_its_trials_move_a_runtime_and_put_it_back():
    """In this history a gang of the default quota is tried beside a quota that borrows."""
    assert len(play(200678)) < MOST_CYCLES


def test_a_gang_is_retried_when_its_own_trial_would_shrink_a_guarantee_below_its_use():
    """In this history a later pod of the default quota leaves a scaled-down guarantee equal to its use."""
    test_after_any_cycle_a_retry_of_every_pod_would_place_and_evict_nobody.hypothesis.inner_test(484)


def is_earmark_in_doubt(cycle):
    """A placement on its nodes is weighed in the next cycle, which that pod's binding starts."""
    return bool(cycle.earmark and (cycle.earmark.get("outranked") or not cycle.earmark["startIsCurrent"]))


def retry_of_every_pod(cycle):
    """What a restored engine does if it skips nobody."""
    scenario = Scenario(explain=False)
    scenario.restart(list(cycle.rows.values()))
    assert scenario.engine.wake_us == cycle.wake_us
    scenario.engine.cluster.changes.everything = True
    records = map(json.loads, scenario.run(Batch(cycle.time_us, [])))
    return [
        (record["pod"]["name"], record.get("status", "Evicted"))
        for record in records
        if record["kind"] == "Eviction"
        or record.get("status") == "Scheduled"
        or (record.get("status") == "Preempting" and key_of(record["pod"]) not in cycle.holds)
    ]


def test_the_closed_loops_reach_every_outcome():
    seeds = [seed for seed in range(420) if not has_storage(seed)]
    reached = Counter(outcome for seed in seeds for outcome in set(outcomes(play(seed))))
    wanted = [
        *("PreemptionByScheduler", "QuotaReclaim", "QuotaPreemption", "a spare turn", "a gang preempts"),
        *("another scheduler nominates", "PodTopologySpread", "InterPodAffinity", "TaintToleration"),
        "a placement is undone",
    ]
    assert {outcome: reached[outcome] for outcome in wanted if reached[outcome] < 3} == {}


def outcomes(cycles):
    for cycle in cycles:
        yield from (eviction["reason"] for eviction in cycle.records_of("Eviction"))
        yield from ("a spare turn" for turn in cycle.turns if turn.is_spare)
        yield from ("a placement is undone" for turn in cycle.turns if turn.undone)
        if any("nominatedNodeName" in event.get("status", {}) for event in cycle.events):
            yield "another scheduler nominates"
        for decision in cycle.decisions:
            yield from (reason["plugin"] for reason in decision["reasons"])
            if decision["status"] == "Preempting" and decision.get("gang"):
                yield "a gang preempts"
