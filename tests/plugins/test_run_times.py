"""The minimum run time of victims, and the eviction of gangs that stay below their minimum."""

import pytest

from streams.demo.manifests import bound_to
from streams.replay.why.text.lines import describe
from tests.scenario import (
    QUOTA_PREFIX,
    Restarting,
    Scenario,
    deleted,
    elastic_quota,
    eviction_result,
    evictions,
    members,
    node,
    pod,
    policy,
    profile,
    timestamp,
    volcano_group,
)

TEN_MINUTES = profile(DefaultPreemption={"minRunTime": "10m"})
FILLER = pod("filler", cpu="10", nodeName="n1")


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def next_evictions(scenario):
    seconds, records = scenario.idle_until_records()
    return seconds, list(evictions(records))


def test_a_victim_is_safe_until_the_minimum_after_the_start_that_its_kubelet_reports(scenario):
    assert not evictions(scenario.at(0, policy(TEN_MINUTES), node("n1"), FILLER, pod("urgent", priority=1)))
    scenario.at(50, FILLER | {"status": {"startTime": timestamp(40)}})

    assert next_evictions(scenario) == (640, ["filler"])


def test_a_start_that_turns_out_to_be_long_ago_retries_the_preemptor(scenario):
    scenario.at(0, policy(TEN_MINUTES), node("n1"), FILLER, pod("urgent", priority=1))

    assert list(evictions(scenario.at(1, FILLER | {"status": {"startTime": timestamp(-600)}}))) == ["filler"]


def test_a_critical_pod_does_not_wait(scenario):
    assert evictions(scenario.at(0, policy(TEN_MINUTES), node("n1"), FILLER, pod("dns", priority=2_000_000_000)))


def test_it_binds_reclaim_where_default_preemption_is_off(scenario):
    off = {"plugins": {"multiPoint": {"disabled": [{"name": "DefaultPreemption"}]}}}
    quotas = [elastic_quota("lender", min={"cpu": "10"}), elastic_quota("borrower")]
    borrowed = pod("borrowed", cpu="10", nodeName="n1", labels={QUOTA_PREFIX + "name": "borrower"})
    claimant = pod("claimant", labels={QUOTA_PREFIX + "name": "lender"})

    assert not evictions(scenario.at(0, policy(TEN_MINUTES | off), node("n1"), *quotas, borrowed, claimant))
    assert next_evictions(scenario) == (600, ["borrowed"])


def start_short_gang(scenario, *running):
    evicting = policy(profile(Coscheduling={"evictShortGangAfterSeconds": 60}))
    scenario.at(0, evicting, node("n1"), volcano_group("job", 4), *running)


def test_a_short_gang_loses_all_but_its_protected_members(scenario):
    running = members("job", 3, nodeName="n1")
    running[1]["metadata"]["labels"]["volcano.sh/preemptable"] = "false"
    running[2]["metadata"]["labels"][QUOTA_PREFIX + "preemptible"] = "false"
    start_short_gang(scenario, *running)

    assert next_evictions(scenario) == (60, ["job-0"])


def test_a_placed_replacement_starts_the_time_anew(scenario):
    *running, replacement = members("job", 4)
    start_short_gang(scenario, *(bound_to("n1", each) for each in running))
    scenario.at(59, replacement)
    scenario.at(70, deleted(replacement))

    assert next_evictions(scenario) == (130, ["job-0", "job-1", "job-2"])


def test_a_gang_with_a_succeeded_member_is_not_short(scenario):
    running, done = members("job", 2, nodeName="n1")
    start_short_gang(scenario, running, done | {"status": {"phase": "Succeeded"}})

    assert next_evictions(scenario) == (None, [])


def test_a_refusal_spares_the_member_for_half_an_hour(scenario):
    start_short_gang(scenario, *members("job", 1, nodeName="n1"))
    eviction = evictions(scenario.at(60))["job-0"]

    assert (eviction["reason"], eviction["for"]) == ("GangBelowMinimum", eviction["pod"])
    assert scenario.at(100, eviction_result(eviction, evicted=False)) == []
    assert next_evictions(scenario) == (1900, ["job-0"])


def test_nobody_is_evicted_while_inputs_wait(scenario):
    start_short_gang(scenario, *members("job", 1, nodeName="n1"))

    assert scenario.at(60, {"type": "BEHIND"}) == []
    assert next_evictions(scenario) == (60.000001, ["job-0"])


def test_why_says_until_when_pods_are_spared(scenario):
    scenario.at(0, policy(TEN_MINUTES), node("n1"), FILLER, pod("urgent", priority=1))

    assert scenario.engine.why("default/urgent")["minRunTime"] == {"pods": 1, "until": timestamp(600)}
    assert "minRunTime spares 1 pod, the first until" in "".join(describe(scenario.engine.why("default/urgent")))


def test_why_says_when_a_short_gang_will_be_evicted(scenario):
    start_short_gang(scenario, *members("job", 3, nodeName="n1"))

    assert scenario.engine.why("default/job-0")["gang"]["evictAt"] == timestamp(60)
    assert "evicted if it is still short at" in "".join(describe(scenario.engine.why("default/job-0")))


def test_waiting_pods_hear_of_a_short_gangs_eviction_at_once(scenario):
    start_short_gang(scenario, *members("job", 1, nodeName="n1"))
    assert list(evictions(scenario.at(60))) == ["job-0"]

    assert scenario.engine.wake_us == scenario.engine.now_us + 1
