"""Moorline overbooks no node or quota, gives no volume or device twice, and places no gang in part.

Others may: a pod bound behind its back, a node that shrinks, or a member that is deleted.
"""

import json

from tests.properties.closed_loop.history import play as play_closed_loop
from tests.properties.history import play, relive
from tests.properties.holds import follow_all, turns
from tests.properties.seeds import for_device_seeds, for_many_seeds, for_storage_seeds
from tests.scenario import Scenario, batch_of, of_kind
from tests.twins import device_share, node_ports, node_resources_fit, node_volume_limits, quota
from tests.twins.dynamic_resources.claims import device_ids, holdings
from tests.twins.gang import Unit, gang_of
from tests.twins.objects import allocatable, key_of
from tests.twins.open_claims import refers_to
from tests.twins.profile import args_of, is_on, profile_for
from tests.twins.world import Unreadable


def decisions_in(world, cycle):
    """Each with its turn."""
    return ((turn, decision) for turn in turns(world, cycle) for decision in turn.of_kind("Decision"))


@for_many_seeds
def test_no_placement_overbooks_its_node(seed):
    for world, cycle in relive(play(seed)):
        for _, decision in decisions_in(world, cycle):
            pod = world.pods[key_of(decision["pod"])]
            assert world.is_pending(pod), "a pod that holds a node, or is not ours, got a Decision"
            world.follow(decision)
            if decision["status"] == "Scheduled":
                assert_within_limits(world, pod, world.nodes[decision["node"]])


def assert_within_limits(world, pod, node):
    profile, pods, size = profile_for(world.config, pod.json), world.pods_on(node), allocatable(node)
    if is_on(profile, node_ports.NAME, "filter"):
        assert not any(node_ports.clash(pod.json, other.json) for other in pods if other is not pod)
    if not is_on(profile, node_resources_fit.NAME, "filter"):
        return
    assert len(pods) <= size.get("pods", 0)
    for resource, asked in pod.request.items():
        if asked and not node_resources_fit.is_ignored(resource, args_of(profile, node_resources_fit.NAME)):
            assert sum(each.request[resource] for each in pods) <= size.get(resource, 0), resource


def placements_in_both_histories(seed):
    """Each placed pod, with the world just after its Decision."""
    for cycles in (play(seed), play_closed_loop(seed)):
        for world, cycle in relive(cycles):
            for _, decision in decisions_in(world, cycle):
                world.follow(decision)
                if decision["status"] == "Scheduled":
                    yield world, world.pods[key_of(decision["pod"])]


@for_storage_seeds
def test_no_volume_is_promised_to_a_second_claim_unless_the_feed_gives_it_to_that_one(seed):
    for world, pod in placements_in_both_histories(seed):
        for own in (promise for promise in pod.promises if promise.volume):
            volume = world.objects["PersistentVolume"][own.volume]
            if "claimRef" in volume["spec"]:
                assert refers_to(volume, world.objects["PersistentVolumeClaim"][own.claim]), own
                continue
            # Where a claimRef has come and gone, two claims may have a promise. Each then keeps its own.
            others = [each for other in world.pods.values() if other is not pod for each in other.promises]
            earlier = {each.claim for each in others if each.volume == own.volume}
            assert own.claim in earlier or not earlier, (own, earlier)
            assert own.claim in earlier or [each.volume for each in pod.promises].count(own.volume) == 1, own


@for_storage_seeds
def test_no_placement_takes_a_driver_over_its_attach_limit(seed):
    for world, pod in placements_in_both_histories(seed):
        if is_on(profile_for(world.config, pod.json), node_volume_limits.NAME, "filter"):
            assert_within_attach_limits(world, pod, world.nodes[pod.node])


@for_device_seeds
def test_no_placement_takes_a_device_that_another_claim_has_or_more_of_a_gpu_than_is_free(seed):
    for world, cycle in relive(play(seed)):
        for _, decision in decisions_in(world, cycle):
            world.follow(decision)
            if decision["status"] == "Scheduled":
                assert_has_its_devices_alone(world, world.pods[key_of(decision["pod"])], decision)


def assert_has_its_devices_alone(world, pod, decision):
    for entry in decision.get("resourceClaims", ()):
        holders = {key for key, held in holdings(world) if held & device_ids(entry["allocation"])}
        assert holders <= {f"{pod.namespace}/{entry['claim']}"}, entry
    node = world.nodes[pod.node]
    booked = {other: device_share.allocation_of(other) for other in world.pods_on(node)}
    gpus = {gpu["minor"]: gpu for gpu in device_share.gpus_of(world, node)}
    for share in pod.devices:
        assert device_share.is_managed(world, node, booked)
        assert gpus[share["minor"]]["health"]
        assert min(device_share.free_on(gpus[share["minor"]], booked).values()) >= 0, share
    assert pod.devices or not device_share.has_share_name(pod)


def assert_within_attach_limits(world, pod, node):
    neighbours = [other for other in world.pods_on(node) if other is not pod]
    before = node_volume_limits.volumes_of_all(world, neighbours)
    added = node_volume_limits.volumes_of(world, pod) - before
    after = node_volume_limits.by_driver(before | added | node_volume_limits.attached_to(world, node))
    limits = node_volume_limits.limits_of(world, node)
    for driver in limits.keys() & dict(added).keys():
        assert after[driver] <= limits[driver], (pod.key, driver)


@for_many_seeds
def test_no_placement_puts_its_quota_over_its_max_nor_its_runtime_unless_lent_or_excused(seed):
    for world, cycle in relive(play(seed)):
        for turn, decision in decisions_in(world, cycle):
            pod = world.pods[key_of(decision["pod"])]
            world.follow(decision)
            if pod.node and is_on(profile_for(world.config, pod.json), quota.NAME, "preFilter"):
                hold = turn.holds.get(pod.key)
                assert_within_quota(quota.Ledger(world), pod, turn.is_spare, bool(hold and hold.is_excused))


def assert_within_quota(ledger, pod, is_lent, is_excused):
    name = ledger.tree.wanted_by(pod)
    assert ledger.tree.admits_to(name), f"{pod.key} escaped the quota {name}"
    for resource, most in ledger.tree[name].max.items():
        if pod.request[resource]:
            is_lifted = is_lent or (is_excused and not ledger.tree[name].min.get(resource))
            assert ledger.used(name, resource) <= (most if is_lifted else ledger.runtime(name, resource)) <= most, (
                name,
                resource,
            )


@for_many_seeds
def test_no_gang_is_placed_in_part(seed):
    for world, cycle in relive(play(seed)):
        waiting = [pod for pod in world.queue() if gang_of(world, pod)]
        follow_all(world, cycle)
        for pod in waiting:
            if pod.node:
                # The default match policy is that of whichever member led the turn.
                leaders = [other for other in waiting if gang_of(world, other) in Unit(world, pod).gangs]
                assert any(Unit(world, leader).is_met() for leader in leaders), pod.key


@for_many_seeds
def test_a_paused_cluster_gets_no_decision_and_no_eviction(seed):
    assert not [cycle.time_us for cycle in play(seed) if cycle.is_paused and cycle.records_of("Decision", "Eviction")]


@for_many_seeds
def test_only_unreadable_events_are_dead_letters_and_there_is_no_error_or_repeated_id(seed):
    records = [json.loads(record) for cycle in play(seed) for record in cycle.records]
    assert [record for record in records if record.get("status") == "Error"] == []
    unreadable = [event for cycle in play(seed) for event in cycle.events if isinstance(event, Unreadable)]
    assert [letter["field"] for letter in of_kind("DeadLetter", records)] == ["spec.overhead.cpu"] * len(unreadable)
    assert len({record["id"] for record in records}) == len(records)


@for_many_seeds
def test_in_a_cluster_that_never_had_a_node_no_turn_fails(seed):
    """Every column is empty then."""
    engine = Scenario().engine
    for cycle in play(seed):
        events = [event for event in cycle.events if event.get("object", event).get("kind") != "Node"]
        step = engine.step(batch_of(cycle.time_us, events))
        assert [warning for warning in step.warnings if "Traceback" in warning] == []
        engine.gauges()
