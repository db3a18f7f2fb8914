"""Nobody is evicted in vain, and evictions come to an end."""

from streams.model.base.times import SECOND_US
from tests.properties.features.binder import bound_to, held_pods
from tests.properties.features.pods import instance, unbound
from tests.properties.history import aftermaths, play, relive, run_cycle
from tests.properties.holds import follow, from_short_gangs, subject, turns
from tests.properties.seeds import for_calm_seeds, for_many_seeds
from tests.properties.story import Story
from tests.scenario import Scenario
from tests.twins.gang import Unit, gang_of
from tests.twins.objects import key_of
from tests.twins.preemption import lone_turn
from tests.twins.preemption.turn import MINUTE_US, is_ending
from tests.twins.preemption.victims import heeds_quotas, is_untouchable
from tests.twins.quota import Ledger
from tests.twins.scheduler import is_by_threshold, plain_rejections, scheduled

MOST_ROUNDS, QUIET_ROUNDS = 40, 4


@for_many_seeds
def test_nobody_is_evicted_unless_the_pod_or_its_whole_gang_then_fits(seed):
    for world, cycle in relive(play(seed)):
        for turn in turns(world, cycle):
            if evictions := turn.of_kind("Eviction"):
                for eviction in evictions:
                    assert_may_be_evicted(world, eviction)
                assert_fit_afterwards(world.snapshot(), turn, subject(evictions[0]))


def assert_may_be_evicted(world, eviction):
    victim, pod = world.pods[key_of(eviction["pod"])], world.pods[subject(eviction)]
    assert victim.node == eviction["node"]
    assert not victim.eviction, "a second Eviction while the first stands"
    assert not is_untouchable(world, victim, pod), eviction
    assert world.preemption_policy(pod) != "Never"
    assert eviction["reason"] == "QuotaReclaim" or world.priority(victim) < world.priority(pod)
    assert not gang_of(world, pod) or gang_of(world, victim) not in Unit(world, pod).gangs


def assert_fit_afterwards(world, turn, key):
    """Supposes that all victims have gone, and puts the pod, or its unit, on the held nodes."""
    follow(world, turn)
    pod, fixed = world.pods[key], Ledger(world.snapshot())
    takers = Unit(world, pod).pending() if gang_of(world, pod) else [pod]
    holders = [each for each in takers if each.decision and each.decision["status"] == "Preempting"]
    assert pod in holders, f"{key} evicts and holds nothing"
    for other in world.pods.values():
        if other.node and (other.eviction or other.terminating):
            other.node, other.json = None, other.json | {"status": {"phase": "Failed"}}
    world.tried_together = {each.key for each in takers if gang_of(world, each)}
    for each in takers:
        each.hold = None  # as it was before the turn, which may have passed that node to another member
    for holder in holders:
        node = world.nodes[holder.decision["node"]]
        # Which neighbours a pod may have depends on the order of placement, and on pods that are not its victims.
        # The report still shows the victims' load.
        found = {
            plugin for plugin, rejection in plain_rejections(world, holder, node) if not is_by_threshold(rejection)
        }
        in_the_way = found - {"PodTopologySpread", "InterPodAffinity"}
        assert not in_the_way, f"{holder.key} at {world.now_us}"
        holder.place(scheduled(world, holder, holder.decision["node"]), world.now_us)
        assert_within_quota(world, holder, fixed)
    assert not gang_of(world, pod) or any(Unit(world, leader).is_met() for leader in takers)


def assert_within_quota(world, pod, fixed):
    if heeds_quotas(world, pod):
        name = fixed.tree.wanted_by(pod)
        for resource, most in fixed.tree[name].max.items():
            # A victim of a built-in quota adds to what the tree shares, and later members see that.
            runtime = max(ledger.runtime(name, resource) for ledger in (fixed, Ledger(world)))
            limit = runtime if fixed.tree[name].min.get(resource) else most  # it may be excused
            assert not pod.request[resource] or Ledger(world).used(name, resource) <= limit


@for_calm_seeds
def test_no_lone_pod_waits_for_which_a_full_retry_would_find_victims(seed):
    ending_seen_us = 0
    for world, cycle in aftermaths(play(seed)):
        if any(pod.node and is_ending(world, pod) for pod in world.pods.values()):
            ending_seen_us = cycle.time_us
        if from_short_gangs(cycle):  # waiting pods hear of these in the next cycle
            continue
        for pod in world.queue():
            # One that has held back for an ending pod may go on doing so until it has waited a minute.
            is_patient = world.waited_us(pod) < MINUTE_US and ending_seen_us >= pod.waiting_since_us
            if not (gang_of(world, pod) or pod.hold or is_patient):
                outcome, plan = lone_turn(world, pod)
                assert plan is None, f"{pod.key} at {cycle.time_us} could hold {outcome['node']}"


@for_many_seeds
def test_no_node_stays_held_when_there_is_no_victim_to_wait_for(seed):
    for world, cycle in aftermaths(play(seed)):
        if not cycle.is_paused:
            for pod in world.queue():
                assert bool(pod.hold) == (pod.decision["status"] == "Preempting"), f"{pod.key} at {cycle.time_us}"
                assert not pod.hold or any(other.victim_since_us for other in world.pods.values()), (
                    pod.key,
                    cycle.time_us,
                )


@for_calm_seeds
def test_evictions_stop_when_controllers_recreate_the_victims(seed):
    *_, (world, last) = aftermaths(play(seed))
    story, scenario, counts = Story(seed, [], []), Scenario(explain=False), []
    story.take_over(world)
    scenario.restart(list(last.rows.values()))
    while counts[-QUIET_ROUNDS:] != [0] * QUIET_ROUNDS:
        assert len(counts) < MOST_ROUNDS, counts
        world.now_us += 70 * SECOND_US
        counts.append(len(run_cycle(story, scenario, [bind_all, replace_victims]).records_of("Eviction")))
    assert [pod.key for pod in world.pods.values() if pod.hold] == []


def bind_all(story):
    yield from [bound_to(story, pod, pod.node) for pod in held_pods(story)]


def replace_victims(story):
    for known in [pod for pod in story.world.pods.values() if pod.eviction or (pod.terminating and pod.node)]:
        yield story.deletion(known.json)
        yield instance(story, unbound(story, known))
