"""Holds, give-ups and sparing. Each test runs without a restart, and with one after every batch."""

import pytest

from tests.scenario import (
    QUOTA_PREFIX,
    Restarting,
    Scenario,
    decisions,
    deleted,
    elastic_quota,
    eviction_result,
    evictions,
    members,
    node,
    placements,
    pod,
    pod_group,
    policy,
    profile,
    statuses,
    time_us,
)

PATIENCE_SECONDS = 1800


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def low(name="low", cpu="8", node_name="n1"):
    return pod(name, cpu=cpu, nodeName=node_name)


def in_quota(quota, name, **fields):
    return pod(name, labels={QUOTA_PREFIX + "name": quota}, **fields)


def preempt(scenario, *others):
    """`high` needs all of n1, where `low` leaves 2 CPUs free. Returns the Eviction."""
    records = scenario.at(0, node("n1"), low(), pod("high", cpu="10", priority=100), *others)
    assert statuses(records) == {"high": "Preempting"}
    return evictions(records)["low"]


def test_a_held_node_is_closed_to_lower_pods_and_taken_once_the_victim_is_gone(scenario):
    preempt(scenario)
    assert statuses(scenario.at(1, pod("small"))) == {"small": "Unschedulable"}
    assert placements(scenario.at(2, deleted(low()))) == {"high": "n1"}


def test_a_higher_pod_does_not_see_the_hold(scenario):
    preempt(scenario)
    assert placements(scenario.at(1, pod("urgent", priority=200))) == {"urgent": "n1"}


def test_a_higher_pod_takes_over_the_hold_with_no_second_eviction(scenario):
    preempt(scenario)
    records = scenario.at(1, pod("urgent", cpu="10", priority=200))
    assert statuses(records) == {"urgent": "Preempting", "high": "Unschedulable"}
    assert evictions(records) == {}


def test_a_holder_takes_room_elsewhere_and_frees_its_node(scenario):
    preempt(scenario)
    scenario.at(1, pod("small"))
    assert placements(scenario.at(2, node("n2"))) == {"high": "n2", "small": "n1"}


def test_a_refused_eviction_moves_the_preemption_to_another_victim(scenario):
    eviction = preempt(scenario, node("n2"), low("other", node_name="n2"))
    records = scenario.at(1, eviction_result(eviction, evicted=False))
    assert (list(evictions(records)), decisions(records)["high"]["node"]) == (["other"], "n2")


def test_a_victim_whose_eviction_was_refused_is_spared_for_30_minutes(scenario):
    first = preempt(scenario)
    assert statuses(scenario.at(10, eviction_result(first, evicted=False))) == {"high": "Unschedulable"}
    assert scenario.at(9 + PATIENCE_SECONDS) == []
    assert scenario.engine.wake_us == time_us(10 + PATIENCE_SECONDS)

    second = evictions(scenario.at(10 + PATIENCE_SECONDS))["low"]

    assert second["id"] != first["id"]
    assert scenario.at(11 + PATIENCE_SECONDS, eviction_result(first, evicted=False)) == []


def test_a_preemption_is_given_up_when_the_victim_stays_for_30_minutes(scenario):
    preempt(scenario)
    scenario.at(1, pod("small"))
    assert scenario.at(PATIENCE_SECONDS - 1) == []
    assert statuses(scenario.at(PATIENCE_SECONDS)) == {"high": "Unschedulable", "small": "Scheduled"}


def reclaim(scenario):
    quotas = elastic_quota("lender", min={"cpu": "10"}), elastic_quota("borrower")
    running = in_quota("borrower", "low", cpu="8", nodeName="n1")
    records = scenario.at(0, node("n1"), *quotas, running, in_quota("lender", "owner", cpu="6"))
    assert evictions(records)["low"]["reason"] == "QuotaReclaim"
    return evictions(records)["low"]


def test_no_priority_overrides_a_quotas_hold(scenario):
    reclaim(scenario)
    assert placements(scenario.at(1, pod("urgent", priority=200, preemptionPolicy="Never"))) == {}


def test_a_quotas_hold_ends_with_a_refusal_even_after_it_was_renewed(scenario):
    eviction = reclaim(scenario)
    assert evictions(scenario.at(1, node("n1", labels={"changed": "yes"}))) == {}
    assert statuses(scenario.at(2, eviction_result(eviction, evicted=False))) == {"owner": "Unschedulable"}


def test_one_refusal_ends_all_the_holds_of_a_gang(scenario):
    cluster = policy(profile(Coscheduling={"enablePreemption": True})), node("n1"), node("n2")
    job = pod_group("job", 2), *members("job", 2, cpu="10", priority=100)
    sent = evictions(scenario.at(0, *cluster, low(), low("other", node_name="n2"), *job))
    assert sent.keys() == {"low", "other"}

    records = scenario.at(1, eviction_result(sent["low"], evicted=False))

    assert statuses(records) == {"job-0": "Unschedulable", "job-1": "Unschedulable"}


def test_an_extra_members_hold_binds_the_lower_members_of_its_gang(scenario):
    running, extra, last = members("job", 3)
    running["spec"] |= {"nodeName": "n1"}
    extra["spec"] = pod("", cpu="9", priority=100)["spec"]

    records = scenario.at(0, node("n1"), low(), pod_group("job", 1), running, extra, last)

    assert statuses(records) == {"job-1": "Preempting", "job-2": "Unschedulable"}
    assert placements(scenario.at(1, deleted(low()))) == {"job-1": "n1"}


def test_a_holder_is_placed_as_soon_as_its_quota_has_room_for_it(scenario):
    first, second = (in_quota("team", name, nodeName="n1") for name in ("first", "second"))
    quota, high = elastic_quota("team", max={"cpu": "2"}), in_quota("team", "high", priority=100)
    assert list(evictions(scenario.at(0, node("n1"), node("n2"), quota, first, second, high))) == ["second"]
    elsewhere = in_quota("team", "first", nodeName="n2")
    scenario.at(1, elsewhere)

    assert placements(scenario.at(2, deleted(elsewhere))) == {"high": "n1"}


def test_a_pod_that_a_quotas_hold_kept_out_takes_the_room_as_soon_as_the_holder_would_have_it(scenario):
    cluster = node("n1"), node("cordoned", cpu="50", unschedulable=True), elastic_quota("team", max={"cpu": "50"})
    victim = in_quota("team", "low", cpu="8", nodeName="n1")
    scenario.at(0, *cluster, victim, in_quota("team", "middle", cpu="6", priority=10))
    assert statuses(scenario.at(1, in_quota("team", "high", cpu="6", priority=100))) == {"high": "Unschedulable"}

    assert statuses(scenario.at(2, deleted(victim))) == {"middle": "Unschedulable", "high": "Scheduled"}
