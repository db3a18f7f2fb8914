"""Moves off hot nodes. The fixture's engine is restored from its rows after each batch."""

import pytest

from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.model.events import Batch, BringBack, SetAside
from streams.plugins.registry import PLUGINS
from streams.policy.config import ConfigError, check_config
from streams.replay.why.text.lines import describe
from tests.rebalancing import HOUR, hot_and_cool, rebalancing, replica, rows_of, two_nodes
from tests.scenario import (
    QUOTA_PREFIX,
    Restarting,
    Scenario,
    deleted,
    elastic_quota,
    eviction_result,
    evictions,
    node,
    of_kind,
    placements,
    pod,
    policy,
    profile,
    report,
    statuses,
    time_us,
)

A = replica("a", on="hot")


@pytest.fixture
def scenario():
    return Restarting()


def begin_move(scenario, *more, moving=A, **args):
    eviction = evictions(scenario.at(0, *two_nodes(moving, **args), *more))["a"]
    assert (eviction["reason"], eviction["to"]) == ("Rebalance", "cool")
    return eviction


def assert_ends_quiet(scenario, seconds):
    assert scenario.at(seconds, *hot_and_cool(seconds, hot_cpu="2")) == []
    assert scenario.at(seconds + 61, *hot_and_cool(seconds + 61, hot_cpu="2")) == []
    assert scenario.idle_until_records() == (None, [])
    assert rows_of(scenario) == []
    assert not scenario.engine.cluster.nominees.node_of


def pinned(name, to="cool", **fields):
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [to]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return pod(name, affinity={"nodeAffinity": required}, **fields)


def with_port(made):
    made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return made


def test_the_hold_keeps_even_the_host_port_of_a_pod_that_is_gone(scenario):
    begin_move(scenario, moving=with_port(replica("a", on="hot")))
    scenario.at(1, deleted(A))
    assert statuses(scenario.at(2, with_port(pinned("other")))) == {"other": "Unschedulable"}
    assert placements(scenario.at(3, with_port(replica("b")))) == {"b": "cool"}


def test_a_higher_priority_takes_the_held_room(scenario):
    begin_move(scenario, moving=with_port(replica("a", on="hot")))
    assert placements(scenario.at(2, with_port(pinned("urgent", priority=1)))) == {"urgent": "cool"}


def test_a_replacement_that_never_comes_frees_the_room_five_minutes_after_the_pod_went(scenario):
    begin_move(scenario, moving=with_port(replica("a", on="hot")))
    scenario.at(10, deleted(A), with_port(pinned("other")))
    seconds, records = scenario.idle_until_records()
    assert (seconds, placements(records)) == (310, {"other": "cool"})
    assert_ends_quiet(scenario, 400)


def test_a_refused_eviction_ends_the_move_and_spares_the_pod(scenario):
    scenario.at(1, eviction_result(begin_move(scenario), evicted=False))
    assert evictions(scenario.at(100, *hot_and_cool(100))) == {}
    assert "an Eviction of it failed" in scenario.engine.why("default/a")["rebalance"]["stays"][0]
    assert_ends_quiet(scenario, 200)


def test_a_pod_that_never_goes_is_given_up_after_half_an_hour(scenario):
    begin_move(scenario)
    scenario.at(1799)
    assert scenario.gauge("moorline_rebalance_open_moves") == {(): 1}
    scenario.at(1800)
    assert scenario.gauge("moorline_rebalance_open_moves") == {(): 0}
    assert_ends_quiet(scenario, 1900)


def test_reports_that_swing_each_minute_move_nobody_by_default(scenario):
    scenario.at(0, *two_nodes(anomalyCondition={}))
    for minute in range(1, 30):
        assert scenario.at(60 * minute, *hot_and_cool(60 * minute, hot_cpu="2" if minute % 2 else "9")) == []
    assert_ends_quiet(scenario, HOUR)


def test_a_report_that_goes_back_in_time_and_forth_again_counts_once(scenario):
    scenario.at(0, *two_nodes(anomalyCondition={"consecutiveAbnormalities": 2}))
    for seconds, dated in ((1, -20), (2, -10), (3, 0)):
        assert scenario.at(seconds, *hot_and_cool(dated)) == []
    assert list(evictions(scenario.at(4, *hot_and_cool(4)))) == ["a"]


def test_a_replacement_shuns_a_target_that_has_grown_hot_and_takes_the_source_last(scenario):
    begin_move(scenario, node("warm"), report("warm", 0, cpu="5"))
    scenario.at(1, deleted(A), *hot_and_cool(1, hot_cpu="0", cool="9", warm="5"))
    assert placements(scenario.at(2, replica("b"))) == {"b": "warm"}


def test_with_its_target_deleted_a_replacement_goes_back_to_the_source(scenario):
    begin_move(scenario)
    scenario.at(1, deleted(A), deleted(node("cool")), report("hot", 1, cpu="1"))
    assert placements(scenario.at(2, replica("b"))) == {"b": "hot"}
    assert scenario.gauge("moorline_rebalance_open_moves") == {(): 0}


def test_a_replacement_in_a_full_quota_keeps_the_target_until_the_old_pod_is_gone(scenario):
    labels = {QUOTA_PREFIX + "name": "team"}
    moving = replica("a", on="hot", labels=labels)
    begin_move(scenario, elastic_quota("team", min={"cpu": "1"}, max={"cpu": "1"}), moving=moving)
    assert statuses(scenario.at(1, replica("b", labels=labels))) == {"b": "Preempting"}
    assert "it replaces default/a, which was moved off hot to cool" in "".join(
        describe(scenario.engine.why("default/b"))
    )
    assert placements(scenario.at(2, node("empty"), report("empty", 2), deleted(moving))) == {"b": "cool"}


def test_a_stateful_sets_pod_is_replaced_under_its_own_name_within_one_batch(scenario):
    begin_move(scenario, moving=replica("a", on="hot", kind="StatefulSet"))
    records = scenario.at(1, node("empty"), report("empty", 1), replica("a", kind="StatefulSet", uid="second"))
    assert placements(records) == {"a": "cool"}
    assert scenario.gauge("moorline_rebalance_nodes") == {("hot",): 0, ("cool",): 1, ("settling",): 2}


def test_a_move_leaves_a_weaker_nominee_its_room(scenario):
    victim = pod("victim", cpu="9", nodeName="cool", priority=-2)
    scenario.at(0, rebalancing(), node("hot"), node("cool"), A, victim, pinned("nominee", cpu="10", priority=-1))
    quiet_victim = report("cool", 100, cpu="1", pods={"victim": "1"})
    assert evictions(scenario.at(100, *hot_and_cool(100), quiet_victim)) == {}
    assert "held for other pods" in scenario.engine.why("default/a")["rebalance"]["stays"][0]


def test_a_paused_cluster_moves_in_its_first_cycle_after_if_the_node_is_still_hot(scenario):
    assert scenario.at(0, {"type": "PAUSE"}, *two_nodes()) == []
    assert list(evictions(scenario.at(10, {"type": "RESUME"}))) == ["a"]


def test_a_report_that_has_expired_during_a_pause_moves_nobody(scenario):
    scenario.at(0, {"type": "PAUSE"}, *two_nodes())
    assert scenario.at(180, report("cool", 180), {"type": "RESUME"}) == []


def test_switching_it_off_ends_its_holds_and_rows(scenario):
    begin_move(scenario, moving=with_port(replica("a", on="hot")))
    scenario.at(1, with_port(pinned("other")))
    assert placements(scenario.at(2, policy(profile()))) == {"other": "cool"}
    assert rows_of(scenario) == []


def test_a_move_never_changes_a_load_time(scenario):
    scenario.at(0, *two_nodes(anomalyCondition={"consecutiveAbnormalities": 2}))
    before = scenario.table("load-cache")
    assert evictions(scenario.at(60, *hot_and_cool(60)))
    assert scenario.table("load-cache") == before


def test_a_dry_run_leaves_no_row_and_no_hold(scenario):
    records = scenario.at(0, *two_nodes(dryRun=True))
    assert [record["kind"] for record in records] == ["EvictionPlan"]
    assert records[0]["message"].startswith("would be moved to cool")
    assert (rows_of(scenario), scenario.engine.cluster.nominees.node_of) == ([], {})
    assert len(of_kind("EvictionPlan", scenario.at(60, *hot_and_cool(60)))) == 1


@pytest.mark.parametrize(
    ("moving", "args", "reason"),
    [
        (replica("a", on="hot", volumes=[{"name": "tmp", "emptyDir": {}}]), {}, "evictLocalStoragePods is off"),
        (replica("a", on="hot", kind="Job"), {}, "no ReplicaSet, StatefulSet or ReplicationController"),
        (A, {"skipCheckExpectedReplicas": False}, "the only running pod of ReplicaSet default/web"),
        (A, {"cooldown": "3h"}, "the cooldown has 60 min left"),
        (A, {"evictableNamespaces": {"include": ["other"]}}, "evictableNamespaces"),
        (A, {"podSelectors": [{"name": "x", "selector": {"matchLabels": {"a": "b"}}}]}, "podSelectors"),
        (A, {"nodeSelector": {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}}, "nodeSelector"),
        (A, {"priorityThreshold": {"value": 0}}, "priorityThreshold"),
        (A, {"numberOfNodes": 1}, "numberOfNodes"),
        (A, {"lowThresholds": {"cpu": 5}}, "no node is cool"),
        (A, {"highThresholds": {"cpu": 30}}, "it would take every cool node above the high threshold"),
        (A, {"anomalyCondition": {}}, "a move needs 5 hot reports in a row, and the node has had 1"),
        (A, {"paused": True}, "the argument paused is set"),
        (replica("a", on="hot", nodeSelector={"disk": "ssd"}), {}, "didn't match Pod's node affinity/selector"),
    ],
)
def test_why_says_what_keeps_a_pod_on_a_hot_node(scenario, moving, args, reason):
    assert scenario.at(0, *two_nodes(moving, **args)) == []
    text = "\n".join(describe(scenario.engine.why("default/a")))
    assert "cpu is at 90%" in text
    assert reason in text


def test_why_says_why_a_pod_was_moved(scenario):
    begin_move(scenario)
    text = "\n".join(describe(scenario.engine.why("default/a")))
    assert "moved to cool, since on hot cpu is at 90%, above the threshold of 65%" in text


def test_arguments_without_the_plugin_get_a_warning():
    warnings = check_config(policy(profile(LowNodeLoad={}))["config"]).warnings
    assert warnings == ["profiles[0].pluginConfig[0]: LowNodeLoad stays off until plugins.multiPoint.enabled names it"]


def test_a_misspelt_resource_gets_a_warning():
    (warning,) = check_config(rebalancing(highThresholds={"cpus": 60})["config"]).warnings
    assert "highThresholds.cpus: is neither cpu nor memory" in warning


def test_every_wrong_argument_is_named():
    wrong = {
        "lowThresholds": {"pods": 1},
        "nodePools": [{}],
        "maxMigratingPerNode": "10%",
        "podSelectors": [{"name": "x"}],
        "nodeSelector": {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]},
        "priorityThreshold": {"name": "high"},
    }
    with pytest.raises(ConfigError) as raised:
        check_config(rebalancing(**wrong)["config"])
    assert sorted(fault.split(".args.")[1].split(":")[0] for fault in raised.value.faults) == [
        "lowThresholds.pods",
        "maxMigratingPerNode",
        "nodePools",
        "nodeSelector.matchExpressions[0].operator",
        "podSelectors[0].selector",
        "priorityThreshold.name",
    ]


def two_sources(scenario, *more, of=("first", "second"), **args):
    """`b` is on the hotter node, and so moves first. Each pod asks for 2 cores and uses 3."""
    pods = [replica(name, of=owner, on=f"hot-{name}", cpu="2") for name, owner in zip("ab", of, strict=True)]
    hot = [report("hot-a", 0, cpu="9", pods={"a": "3"}), report("hot-b", 0, cpu="10", pods={"b": "3"})]
    records = scenario.at(0, rebalancing(**args), node("hot-a"), node("hot-b"), *pods, *hot, *more)
    return {name: eviction["to"] for name, eviction in evictions(records).items()}


def test_the_load_filter_sees_the_earlier_moves_of_the_cycle(scenario):
    """Else the second replacement would be refused there, at 70% against LoadAwareScheduling's 65%."""
    high = {"highThresholds": {"cpu": 85}}
    cool = [node("cool", cpu="20"), report("cool", 0, cpu="10500m")]
    assert two_sources(scenario, *cool, **high) == {"b": "cool"}


def test_the_scores_see_the_earlier_moves_of_the_cycle():
    scenario, cool = Scenario(), [node("c1"), node("c2"), report("c1", 0, cpu="0"), report("c2", 0, cpu="500m")]
    assert two_sources(scenario, *cool) == {"b": "c1", "a": "c2"}
    assert scenario.gauge("moorline_node_estimated_usage_ratio")["c1", "cpu"] == 0


def test_of_two_holds_of_one_cycle_the_first_made_is_the_oldest(scenario):
    cool = [node("c1"), node("c2"), report("c1", 0, cpu="2"), report("c2", 0, cpu="3")]
    assert two_sources(scenario, *cool, of=("web", "web"), maxMigratingPerWorkload=2) == {"b": "c1", "a": "c2"}
    assert placements(scenario.at(1, replica("new", cpu="2"))) == {"new": "c1"}


def test_a_running_engine_follows_which_nodes_are_cool():
    scenario, pool = Scenario(), {"nodeSelector": {"matchExpressions": [{"key": "out", "operator": "DoesNotExist"}]}}
    steps = [
        (0, [rebalancing(**pool), node("n1"), node("n2"), report("n1", 0), report("n2", 10, cpu="6")], 2),
        (1, [pod("new", nodeName="n2")], 1),
        (2, [deleted(pod("new"))], 2),
        (3, [node("n1", labels={"out": "yes"})], 1),
        (4, [node("n1"), *(node(f"more-{number}") for number in range(70)), report("more-69", 4)], 3),
        (5, [deleted(node("more-69"))], 2),
        (6, [node("other")], 2),
        (180, [], 1),
        (181, [deleted(report("n2", 10))], 0),
    ]
    for seconds, events, cool_count in steps:
        scenario.at(seconds, *events)
        assert scenario.gauge("moorline_rebalance_nodes")["cool",] == cool_count, seconds


def test_a_plugin_that_fails_on_one_pod_keeps_only_that_pod_from_moving():
    class Faulty(Plugin, Rule):
        name = "Faulty"

        def admit(self, pod):
            if pod.object.name == "b":
                raise ValueError("not this one")

    scenario = Scenario(plugins=[*PLUGINS, Faulty])
    assert two_sources(scenario, node("c1"), node("c2"), report("c1", 0), report("c2", 0)) == {"a": "c1"}
    assert scenario.gauge("moorline_paused")["fault",] == 0
    assert "not this one" in scenario.engine.why("default/b")["rebalance"]["stays"][0]


def test_one_report_from_the_far_future_does_not_stop_the_count(scenario):
    scenario.at(0, *two_nodes(anomalyCondition={"consecutiveAbnormalities": 2}), report("hot", 24 * HOUR))
    assert scenario.at(60, *hot_and_cool(60)) == scenario.at(120, *hot_and_cool(120)) == []
    assert list(evictions(scenario.at(180, *hot_and_cool(180)))) == ["a"]


def test_a_node_that_goes_while_the_cluster_is_set_aside_leaves_no_row(scenario):
    scenario.at(0, *two_nodes(anomalyCondition={}))
    scenario.run(Batch(time_us(1), [SetAside("a fault")]))
    scenario.at(2, deleted(node("hot")))
    scenario.run(Batch(time_us(3), [BringBack()]))
    assert rows_of(scenario) == []
