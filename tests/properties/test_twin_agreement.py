"""The vectorised plugins and their naive twins say the same."""

import json
from collections import Counter
from itertools import takewhile

from streams.model.base.times import format_time
from tests.properties.agreement import assert_agrees, gist, is_news, is_ripe, is_wrong
from tests.properties.history import aftermaths, play, relive
from tests.properties.holds import subject, turns
from tests.properties.seeds import for_calm_seeds, for_many_seeds
from tests.properties.waiting import overlooked
from tests.twins.dynamic_resources import deallocations
from tests.twins.gang import Unit, gang_of, spare
from tests.twins.gang.turn import turn as units_turn
from tests.twins.objects import key_of
from tests.twins.preemption import lone_turn
from tests.twins.quota import in_turn_order
from tests.twins.scheduler import TWINS
from tests.twins.units import amounts


@for_calm_seeds
def test_each_decision_is_what_the_twins_say_of_the_world_just_before_its_turn(seed):
    for world, cycle in relive(play(seed)):
        for turn in turns(world, cycle):
            pod = world.pods[turn.key]
            if not gang_of(world, pod):
                (check_spare_turn if turn.is_spare else check_lone_turn)(world, pod, turn)
            elif not is_preempting(Unit(world, pod), turn):
                check_units_turn(world, pod, turn)
        assert not [pod.key for pod in world.pods.values() if world.is_pending(pod) and pod.decision is None]


def check_lone_turn(world, pod, turn):
    expected, plan = lone_turn(world, pod)
    expected |= deallocations(world, pod, expected)
    where, evictions = f"{pod.key} at {format_time(world.now_us)}", turn.of_kind("Eviction")
    assert {key_of(each["pod"]) for each in evictions} == (plan.evicted(world) if plan else set()), (where, plan)
    assert all(each["reason"] == plan.reason for each in evictions), where
    assert turn.undone >= {victim.key for victim in (plan.victims if plan else ())} & world.placed_now, where
    decisions = turn.of_kind("Decision")
    is_owed = is_news(pod, expected) or (is_ripe(world, pod) and is_wrong(pod, expected))
    is_retold = is_ripe(world, pod) and any(each["message"] != pod.told["message"] for each in decisions)
    assert len(decisions) == (is_owed or is_retold), f"{where}: {expected}"
    for decision in decisions:
        assert_agrees(decision, expected | {"gang": None})


def check_spare_turn(world, pod, turn):
    (decision,) = turn.records
    assert spare.has_waited(world, pod), decision
    assert_lent_alike(decision, spare.lend(world, pod))


def assert_lent_alike(decision, expected):
    """The twins leave out the nodes that a rival waits for, where the engine explains them."""
    assert_agrees(decision | {"nodes": {}}, expected | {"nodes": {}})


def is_preempting(unit, turn):
    """No twin makes a unit's attempt with victims; `test_preemption.py` judges what comes of it."""
    told = [*turn.records, *(pod.decision for pod in unit.pending() if pod.decision)]
    return turn.undone or any(record["kind"] == "Eviction" or record["status"] == "Preempting" for record in told)


def check_units_turn(world, leader, turn):
    outcomes = units_turn(world, leader, is_spare=turn.is_spare)
    placed = [key for key, outcome in outcomes.items() if outcome["node"]]
    outcomes = {key: each | deallocations(world, world.pods[key], each, placed) for key, each in outcomes.items()}
    retold = retold_members(world, turn)
    expected = {key: each for key, each in outcomes.items() if key in retold or is_news(world.pods[key], each)}
    assert [subject(decision) for decision in turn.records] == list(expected), (format_time(world.now_us), outcomes)
    for decision in turn.records:
        (assert_lent_alike if turn.is_spare else assert_agrees)(decision, expected[subject(decision)])


def retold_members(world, turn):
    """Those with a new message, if the last Decision of one of them is old enough."""
    told = [(world.pods[subject(each)], each) for each in turn.records if each["status"] != "Scheduled"]
    changed = [pod for pod, each in told if pod.decision and each["message"] != pod.told["message"]]
    return {pod.key for pod in changed} if any(is_ripe(world, pod) for pod in changed) else set()


@for_many_seeds
def test_a_cycle_sends_a_pods_last_decision_unless_it_repeats_what_the_pod_knew(seed):
    for world, cycle in relive(play(seed)):
        knew = {pod.key: pod.decision and gist(pod.decision) for pod in world.pods.values()}
        messages = {pod.key: pod.told["message"] for pod in world.pods.values() if pod.decision}
        may_be_retold = {pod.key for pod in world.pods.values() if is_ripe(world, pod)}
        for turn in turns(world, cycle):
            told = {subject(each): each for each in turn.of_kind("Decision")}
            may_be_retold |= {key for key in told if not is_news(world.pods[key], told[key])}
        made = [decision for turn in cycle.turns for decision in turn.of_kind("Decision")]
        last = {subject(decision): decision for decision in made}
        news = {key for key, each in last.items() if gist(each) != knew[key]}
        news |= {key for key in may_be_retold & last.keys() if last[key]["message"] != messages.get(key)}
        assert cycle.decisions == [each for each in made if each is last[subject(each)] and subject(each) in news]


@for_calm_seeds
def test_no_pod_is_placed_ahead_of_an_earlier_one_that_fits(seed):
    for world, cycle in relive(play(seed)):
        passed_over = set()
        for turn in turns(world, cycle):
            if any(record.get("status") == "Scheduled" for record in turn.records):
                pod = world.pods[turn.key]
                own = {each.key for each in (Unit(world, pod).pending() if gang_of(world, pod) else [pod])}
                ahead = list(takewhile(lambda each, own=own: each.key not in own, in_turn_order(world)))
                if not own & passed_over:
                    assert overlooked(world, [each for each in ahead if each.key not in passed_over]) == [], (
                        cycle.time_us
                    )
                passed_over |= own | {each.key for each in ahead}


@for_many_seeds
def test_the_load_cache_holds_the_node_and_first_time_of_each_pod_that_counts(seed):
    for world, cycle in aftermaths(play(seed)):
        rows = {key: json.loads(row.value) for (table, key), row in cycle.rows.items() if table == "load-cache"}
        expected = {pod.key: (pod.node, pod.load_time_us) for pod in world.pods.values() if pod.node}
        assert {key: (row["node"], row["loadTimeUs"]) for key, row in rows.items()} == expected


def test_the_histories_reach_every_outcome():
    """Agreement on histories in which every pod fits anywhere would show nothing."""
    seeds = [*range(80), *range(81, 148, 3), 173]  # the later ones have most features, and so the rarer rejections
    reached = Counter(outcome for seed in seeds for cycle in play(seed) for outcome in outcomes(cycle))
    wanted = [
        *(f"{twin.NAME} rejects" for twin in TWINS if hasattr(twin, "reject")),
        *(f"{twin.NAME} tells nodes apart" for twin in TWINS if hasattr(twin, "score")),
        *("Scheduled", "Unschedulable", "UnschedulableAndUnresolvable", "DefaultBinder rejects", "MetricCleanup"),
        *("Too many pods", "Insufficient example.com/gpu", "node(s) nodeMetric expired"),
        *("node(s) memory usage exceed threshold", "node(s) cpu aggregated usage exceed threshold"),
        *("placed by a tick", "a tie"),
        *("ElasticQuota rejects", "Insufficient quotas", "Insufficient non-preemptible quotas"),
        *("a detached quota", "a deleted quota", "a quota that borrows"),
        *(f"a member is {status}" for status in ("Scheduled", "Unschedulable", "UnschedulableAndUnresolvable")),
        *("Coscheduling rejects", "a gang over its quota"),
        *("Preempting", "PreemptionByScheduler", "QuotaReclaim", "QuotaPreemption", "a member is Preempting"),
        *("Reservation rejects", "DeadLetter", "a pause"),
        *("an earmark", "a spare turn", "over its runtime and short of nodes"),
        *(f"a gang is {phase}" for phase in ("Pending", "Inqueue", "Running", "Unknown", "Completed")),
        *("GangBelowMinimum", "a Workload's member is placed", "a closed queue", "past use"),
    ]
    assert {outcome: reached[outcome] for outcome in wanted if reached[outcome] < 3} == {}


def outcomes(cycle):
    yield from (json.loads(record)["kind"] for record in cycle.records)
    yield from quota_outcomes(cycle)
    yield from (eviction["reason"] for eviction in cycle.records_of("Eviction"))
    if cycle.is_paused:
        yield "a pause"
    yield from (f"a gang is {status.get('phase')}" for status in cycle.records_of("GangStatus"))
    yield from ("a spare turn" for turn in cycle.turns if turn.is_spare)
    for decision in cycle.decisions:
        yield decision["status"]
        if decision.get("gang"):
            yield f"a member is {decision['status']}"
            if ":" in decision["gang"]["name"] and decision["status"] == "Scheduled":
                yield "a Workload's member is placed"
        if " is Clos" in decision["message"]:
            yield "a closed queue"
        if [reason["plugin"] for reason in decision["reasons"]] == ["Coscheduling", "ElasticQuota"]:
            yield "a gang over its quota"
        if decision["waitReason"] == "Unschedulable" and "Insufficient quotas" in decision["message"]:
            yield "over its runtime and short of nodes"
        for reason in decision["reasons"]:
            yield from (f"{reason['plugin']} rejects", reason["message"].split(" in ")[0])
            if "earmarked" in reason["message"]:
                yield "an earmark"
        scored = [node for node in decision.get("nodes", {}).values() if "scores" in node]
        for plugin in scored[0]["scores"] if scored else ():
            if len({node["scores"][plugin] for node in scored}) > 1:
                yield f"{plugin} tells nodes apart"
        if scored and [node["total"] for node in scored].count(decision["nodes"][decision["node"]]["total"]) > 1:
            yield "a tie"
        if scored and not cycle.events:
            yield "placed by a tick"


def quota_outcomes(cycle):
    for status in cycle.records_of("QuotaStatus"):
        if status.get("problem"):
            yield "a detached quota"
        if int(status.get("pastUse", 0)):
            yield "past use"
        if status.get("deleted"):
            yield "a deleted quota"
        if any(
            amounts(status["used"]).get(resource, 0) > least > 0 for resource, least in amounts(status["min"]).items()
        ):
            yield "a quota that borrows"
