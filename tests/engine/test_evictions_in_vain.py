"""Evictions stop when they bring no room, and a promise or a nomination keeps no pod from room that it may have."""

import pytest

from tests.engine.test_holds import Restarting, in_quota
from tests.scenario import (
    QUOTA_PREFIX,
    Scenario,
    deleted,
    elastic_quota,
    evictions,
    node,
    placements,
    pod,
    policy,
    profile,
    report,
    statuses,
)

ONLY_MOORLINE = policy({"schedulerName": "moorline"})


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def foreign(index):
    return pod(f"foreign-{index}", cpu="10", nodeName="n1")


def refill_until_it_gives_up(scenario, *others):
    """Another scheduler binds each victim's replacement as soon as the victim is gone."""
    high = pod("high", cpu="10", priority=100, schedulerName="moorline")
    assert list(evictions(scenario.at(0, ONLY_MOORLINE, node("n1"), foreign(0), high, *others))) == ["foreign-0"]
    for index in (1, 2):
        assert list(evictions(scenario.at(index, deleted(foreign(index - 1)), foreign(index)))) == [f"foreign-{index}"]
    return scenario.at(3, deleted(foreign(2)), foreign(3))


def test_a_pod_stops_evicting_another_schedulers_pods_after_three_times(scenario):
    records = refill_until_it_gives_up(scenario)

    assert (evictions(records), statuses(records)) == ({}, {"high": "Unschedulable"})
    assert scenario.engine.why("default/high")["sparesOtherSchedulers"] is True
    assert scenario.idle_until_records() == (None, [])


def test_it_still_takes_moorlines_own_pods_and_its_count_ends_with_its_wait(scenario):
    own = pod("own", cpu="10", nodeName="n2", priority=50, schedulerName="moorline")

    assert list(evictions(refill_until_it_gives_up(scenario, node("n2"), own))) == ["own"]
    assert placements(scenario.at(4, deleted(own))) == {"high": "n2"}
    assert not any("foreignPreemptions" in row for row in scenario.table("progress").values())


def test_a_like_pod_behind_it_has_three_tries_of_its_own(scenario):
    refill_until_it_gives_up(scenario)

    records = scenario.at(4, pod("twin", cpu="10", priority=100, schedulerName="moorline"))

    assert (list(evictions(records)), statuses(records)) == (["foreign-3"], {"twin": "Preempting"})


@pytest.mark.parametrize(("labels", "victims"), [({}, ["theirs"]), ({QUOTA_PREFIX + "name": "team"}, [])])
def test_no_pod_of_a_team_evicts_one_that_another_scheduler_has_preempted_for(scenario, labels, victims):
    nominated, bound = (
        pod("theirs", cpu="10", status={"nominatedNodeName": "n1"}),
        pod("theirs", cpu="10", nodeName="n1"),
    )
    scenario.at(0, ONLY_MOORLINE, node("n1"), node("n2", unschedulable=True), elastic_quota("team"), nominated)
    scenario.at(1, bound)

    records = scenario.at(2, pod("ours", priority=100, labels=labels, schedulerName="moorline"))

    assert list(evictions(records)) == victims


def test_a_held_pod_that_another_scheduler_nominates_takes_no_second_room(scenario):
    scenario.at(0, node("n1"), pod("held", cpu="10"))
    scenario.at(1, ONLY_MOORLINE, node("n2"))
    scenario.at(2, pod("held", cpu="10", status={"nominatedNodeName": "n2"}))

    assert statuses(scenario.at(3, pod("ours", schedulerName="moorline"))) == {"ours": "Scheduled"}


def test_a_nominee_whose_runtime_falls_looks_for_more_victims_at_once(scenario):
    low = [in_quota("team", f"low-{i}", cpu="3", nodeName="n1") for i in range(3)]
    first = scenario.at(0, node("n1"), elastic_quota("team"), *low, in_quota("team", "high", cpu="4", priority=10))

    second = scenario.at(1, pod("elsewhere", cpu="3", nodeName="unknown"))

    assert (len(evictions(first)), len(evictions(second))) == (1, 1)


def test_a_reclaiming_pod_takes_its_victims_room_without_waiting_for_a_later_nominees(scenario):
    quotas = elastic_quota("owner", min={"cpu": "4"}), elastic_quota("borrower")
    lent, low = in_quota("borrower", "lent", cpu="4", nodeName="n1"), pod("low", cpu="6", nodeName="n1")
    assert list(evictions(scenario.at(0, node("n1"), *quotas, lent, low, in_quota("owner", "claim", cpu="4")))) == [
        "lent"
    ]
    assert list(evictions(scenario.at(1, pod("high", cpu="6", priority=100)))) == ["low"]

    assert placements(scenario.at(2, deleted(lent))) == {"claim": "n1"}
    assert placements(scenario.at(3, deleted(low))) == {"high": "n1"}


def borrowing_cpu_within_a_memory_promise():
    quota = elastic_quota("team", min={"cpu": "2", "memory": "5000Mi"}, max={"cpu": "10", "memory": "10000Mi"})
    return node("n1"), quota, *(in_quota("team", f"v{i}", cpu="2", memory="100Mi", nodeName="n1") for i in range(5))


def test_a_promise_of_a_resource_that_no_node_lacks_protects_nobody(scenario):
    records = scenario.at(0, *borrowing_cpu_within_a_memory_promise(), pod("high", cpu="2", priority=100))
    assert list(evictions(records)) == ["v4"]


def test_it_protects_them_while_a_replacement_could_claim_it_on_another_node(scenario):
    hog = pod("hog", memory="10000Mi", nodeName="n2", priority=500)
    high = pod("high", cpu="2", priority=100, nodeSelector={"pool": "a"})
    first, *rest = borrowing_cpu_within_a_memory_promise()
    first["metadata"]["labels"] = {"pool": "a"}

    assert statuses(scenario.at(0, first, *rest, node("n2"), hog, high)) == {"high": "Unschedulable"}
    assert list(evictions(scenario.at(1, deleted(hog)))) == ["v4"]


def test_a_pod_within_its_promise_is_waited_for_once_somebody_else_has_evicted_it(scenario):
    quota, running = elastic_quota("team", min={"cpu": "10"}), in_quota("team", "low", cpu="10", nodeName="n1")
    assert evictions(scenario.at(0, node("n1"), quota, running, pod("middle", cpu="4", priority=10))) == {}

    records = scenario.at(1, pod("critical", cpu="4", priority=2_000_000_000))

    assert statuses(records) == {"critical": "Preempting", "middle": "Preempting"}


def test_a_nominated_pod_takes_a_busy_node_once_it_has_waited_long_enough(scenario):
    patient = policy(profile(LoadAwareScheduling={"ignoreThresholdsAfter": "30s"}))
    nodes = node("busy"), report("busy", 0, cpu="9"), node("full"), pod("low", cpu="10", nodeName="full")
    assert statuses(scenario.at(0, patient, *nodes, pod("high", priority=10))) == {"high": "Preempting"}

    seconds, records = scenario.idle_until_records()

    assert (seconds, placements(records)) == (30, {"high": "busy"})


def test_a_claimant_is_retried_when_a_node_with_a_more_important_borrower_cools(scenario):
    quotas = elastic_quota("owner", min={"cpu": "4"}), elastic_quota("borrower")
    lent, claim = (
        in_quota("borrower", "lent", cpu="10", nodeName="n1", priority=100),
        in_quota("owner", "claim", cpu="4"),
    )
    scenario.at(0, node("n1"), *quotas, lent)
    assert statuses(scenario.at(100, report("n1", 100, cpu="9", pods={"lent": "1"}), claim)) == {
        "claim": "Unschedulable"
    }

    assert list(evictions(scenario.at(110, report("n1", 110, cpu="2", pods={"lent": "1"})))) == ["lent"]


@pytest.mark.parametrize("labels", [{}, {QUOTA_PREFIX + "name": "team"}])
def test_nominees_in_the_emptiest_domain_hide_no_victim_from_a_pod_that_spreads(scenario, labels):
    spread = {"maxSkew": 1, "topologyKey": "host", "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    low = [pod(f"low-{i}", cpu="5", nodeName="n1", labels=labels) for i in range(2)]
    web = [
        pod(f"web-{i}", cpu="5", priority=10, labels=labels | {"app": "web"}, topologySpreadConstraints=[spread])
        for i in range(2)
    ]
    quota = elastic_quota("team", max={"cpu": "100"}), node("spare", cpu="90", unschedulable=True)

    records = scenario.at(0, node("n1", labels={"host": "n1"}), *quota, *low, *web)

    assert sorted(evictions(records)) == ["low-0", "low-1"]
