import json

import pytest

from tests.scenario import (
    Scenario,
    decisions,
    evictions,
    node,
    pod,
    policy,
    profile,
    report,
    statuses,
)


@pytest.mark.parametrize(("tracked", "status"), [([], "Unschedulable"), (["ephemeral-storage"], "Scheduled")])
def test_a_nodes_prod_threshold_displaces_the_usual_ones_only_if_its_resource_is_tracked(tracked, status):
    hot = node("hot")
    custom = json.dumps({"prodUsageThresholds": {"ephemeral-storage": 50}})
    hot["metadata"]["annotations"] = {"scheduling.koordinator.sh/usage-thresholds": custom}
    tracking = policy(profile(LoadAwareScheduling={"supportedResources": tracked}))

    assert statuses(Scenario().at(0, tracking, hot, report("hot", 0, cpu="9"), pod("web"))) == {"web": status}


@pytest.mark.parametrize(
    ("args", "setting"),
    [
        ({}, "usageThresholds"),
        ({"prodUsageThresholds": {"cpu": 60}}, "prodUsageThresholds"),
        ({"aggregated": {"usageThresholds": {"cpu": 60}, "usageAggregationType": "p95"}}, "aggregated.usageThresholds"),
    ],
)
def test_a_pod_too_large_for_all_but_an_idle_node_is_told_which_setting_refuses_it(args, setting):
    busy = node("n1"), pod("new", cpu="2", nodeName="n1"), report("n1", 0)
    records = Scenario().at(0, policy(profile(LoadAwareScheduling=args)), *busy, pod("a", cpu="8"))

    assert decisions(records)["a"]["message"].endswith(
        ". The pod's own cpu estimate, 6800m, is over the threshold, so only a nearly idle node takes it: "
        f"raise cpu in {setting}, or lower it in estimatedScalingFactors."
    )


def test_its_size_is_not_blamed_while_a_larger_node_is_merely_busy():
    nodes = [node("n1"), report("n1", 0, cpu="2"), node("large", cpu="20"), report("large", 0, cpu="10")]

    records = Scenario().at(0, *nodes, pod("a", cpu="8"))

    assert decisions(records)["a"]["message"] == "0/2 nodes are available: 2 node(s) cpu usage exceed threshold."


def test_a_busy_node_behind_a_taken_port_is_searched_for_victims_once_it_lacks_room_too():
    victim, urgent = pod("victim", cpu="5", nodeName="n1"), pod("urgent", cpu="4", priority=10)
    for each in (victim, urgent):
        each["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    scenario = Scenario()
    assert evictions(scenario.at(0, node("n1"), victim, report("n1", 0, cpu="5", pods={"victim": "5"}), urgent)) == {}
    assert "victim" in evictions(scenario.at(1, pod("late", cpu="2", nodeName="n1")))
