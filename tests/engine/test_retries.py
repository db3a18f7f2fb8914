import pytest

from tests.scenario import (
    Scenario,
    bind_result,
    decisions,
    deleted,
    node,
    placements,
    pod,
    policy,
    report,
    statuses,
    time_us,
)


@pytest.fixture(params=["running", "restarted"])
def full_node(request):
    """`web` has been told that `db` fills the only node."""
    scenario = Scenario()
    records = scenario.at(0, node("n1"), pod("db", cpu="8", nodeName="n1"), pod("web", cpu="4"))
    assert statuses(records) == {"web": "Unschedulable"}
    if request.param == "restarted":
        scenario.restart()
    return scenario


def test_a_retry_with_the_same_outcome_repeats_no_decision(full_node):
    assert full_node.at(1) == []
    assert full_node.at(2, pod("web", cpu="4")) == []
    assert full_node.at(3, pod("web", cpu="5")) == []
    assert full_node.at(4, pod("db", cpu="7", nodeName="n1")) == []
    assert full_node.at(5, node("n2", cpu="1")) == []
    assert placements(full_node.at(6, deleted(pod("db")))) == {"web": "n1"}


def test_a_retry_that_another_plugin_rejects_is_a_new_decision(full_node):
    decision = decisions(full_node.at(1, report("n1", 1, cpu="9"), deleted(pod("db"))))["web"]
    assert [reason["plugin"] for reason in decision["reasons"]] == ["LoadAwareScheduling"]


def test_a_retry_with_another_status_is_a_new_decision(full_node):
    assert statuses(full_node.at(1, pod("web", cpu="11"))) == {"web": "UnschedulableAndUnresolvable"}


def test_a_hold_neither_expires_nor_is_announced_again():
    scenario = Scenario()
    assert placements(scenario.at(0, node("n1"), pod("web", cpu="8"))) == {"web": "n1"}
    scenario.restart()
    assert statuses(scenario.at(86_400, pod("web", cpu="8"), pod("db", cpu="8"))) == {"db": "Unschedulable"}


def test_a_pod_is_retried_at_once_after_one_refused_bind_and_backs_off_after_more():
    scenario = Scenario()
    first = decisions(scenario.at(0, node("n1"), pod("web")))["web"]
    placed = decisions(scenario.at(1, bind_result(first, bound=False)))["web"]
    assert placed["status"] == "Scheduled"
    assert scenario.at(2, bind_result(first, bound=False)) == [], "that Decision is superseded"

    for now, backoff in [(100, 1), (200, 2), (300, 4), (400, 8), (500, 10)]:
        refused = decisions(scenario.at(now, bind_result(placed, bound=False, message="no")))["web"]
        assert [reason["plugin"] for reason in refused["reasons"]] == ["DefaultBinder"]
        scenario.restart()
        assert scenario.engine.wake_us == time_us(now + backoff)
        assert scenario.at(now + backoff - 0.001) == []
        placed = decisions(scenario.at(now + backoff))["web"]
        assert placed["status"] == "Scheduled"


def test_a_pod_whose_profile_goes_and_comes_back_is_told_anew_why_it_waits(full_node):
    assert full_node.at(1, policy({"schedulerName": "other"})) == []
    assert statuses(full_node.at(2, policy())) == {"web": "Unschedulable"}
