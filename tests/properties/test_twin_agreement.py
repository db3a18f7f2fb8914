"""The vectorised plugins and their naive twins say the same."""

import json
from collections import Counter

from tests.properties.history import play, relive
from tests.properties.seeds import for_many_seeds
from tests.twins.objects import key_of
from tests.twins.scheduler import TWINS, decide, feasible_nodes


@for_many_seeds
def test_each_decision_is_what_the_twins_say_of_the_world_just_before_it(seed):
    for world, cycle in relive(play(seed)):
        for decision in cycle.decisions:
            pod = world.pods[key_of(decision["pod"])]
            if pod.backoff_until_us > world.now_us:
                assert_announces_refusal(decision, pod)
            else:
                assert_agrees(decision, decide(world, pod))
            assert pod.decision is None or gist(decision) != gist(pod.decision), "a retry repeated its Decision"
            world.follow(decision)
        assert not [pod.key for pod in world.pods.values() if pod.unannounced_refusal and world.is_pending(pod)]


def assert_agrees(decision, expected):
    reasons = sorted(decision["reasons"], key=lambda reason: (reason["plugin"], reason["message"]))
    actual = {"nodes": {}, **decision, "reasons": reasons}
    for name, explanation in expected["nodes"].items():
        assert actual["nodes"].get(name) == explanation, f"{key_of(decision['pod'])} on {name} at {decision['time']}"
    assert {field: actual[field] for field in expected} == expected


def assert_announces_refusal(decision, pod):
    assert gist(decision) == ("UnschedulableAndUnresolvable", None, {"DefaultBinder"})
    assert pod.unannounced_refusal in decision["message"]


def gist(decision):
    return decision["status"], decision["node"], {reason["plugin"] for reason in decision["reasons"]}


@for_many_seeds
def test_no_pod_is_placed_ahead_of_an_earlier_one_that_fits(seed):
    for world, cycle in relive(play(seed)):
        passed_over = set()
        for decision in cycle.decisions:
            if decision["status"] == "Scheduled":
                queue = [pod.key for pod in world.queue()]
                for key in set(queue[: queue.index(key_of(decision["pod"]))]) - passed_over:
                    assert feasible_nodes(world, world.pods[key]) == [], key
                    passed_over.add(key)
            world.follow(decision)


@for_many_seeds
def test_the_load_cache_holds_the_node_and_first_time_of_each_pod_that_counts(seed):
    for world, cycle in relive(play(seed)):
        for decision in cycle.decisions:
            world.follow(decision)
        rows = {key: json.loads(row.value) for (table, key), row in cycle.rows.items() if table == "load-cache"}
        expected = {pod.key: (pod.node, pod.load_time_us) for pod in world.pods.values() if pod.node}
        assert {key: (row["node"], row["loadTimeUs"]) for key, row in rows.items()} == expected


def test_the_histories_reach_every_outcome():
    """Agreement on histories in which every pod fits anywhere would show nothing."""
    reached = Counter(outcome for seed in range(80) for cycle in play(seed) for outcome in outcomes(cycle))
    wanted = [
        *(f"{twin.NAME} rejects" for twin in TWINS if hasattr(twin, "reject")),
        *(f"{twin.NAME} tells nodes apart" for twin in TWINS if hasattr(twin, "score")),
        *("Scheduled", "Unschedulable", "UnschedulableAndUnresolvable", "DefaultBinder rejects", "MetricCleanup"),
        *("Too many pods", "Insufficient example.com/gpu", "node(s) nodeMetric expired"),
        *("node(s) memory usage exceed threshold", "node(s) cpu aggregated usage exceed threshold"),
        *("placed by a tick", "a tie"),
    ]
    assert {outcome: reached[outcome] for outcome in wanted if reached[outcome] < 3} == {}


def outcomes(cycle):
    yield from (json.loads(record)["kind"] for record in cycle.records)
    for decision in cycle.decisions:
        yield decision["status"]
        for reason in decision["reasons"]:
            yield from (f"{reason['plugin']} rejects", reason["message"])
        scored = [node for node in decision.get("nodes", {}).values() if "scores" in node]
        for plugin in scored[0]["scores"] if scored else ():
            if len({node["scores"][plugin] for node in scored}) > 1:
                yield f"{plugin} tells nodes apart"
        if scored and [node["total"] for node in scored].count(decision["nodes"][decision["node"]]["total"]) > 1:
            yield "a tie"
        if scored and not cycle.events:
            yield "placed by a tick"
