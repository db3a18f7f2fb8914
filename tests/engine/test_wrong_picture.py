"""Lost inputs, a backlog and a wrong clock: the engine does not act on a picture that it knows to be wrong."""

import pytest

from tests.engine.test_holds import Restarting
from tests.scenario import (
    Scenario,
    decisions,
    deleted,
    evictions,
    full_list,
    node,
    of_kind,
    placements,
    pod,
    report,
    statuses,
    time_us,
    timestamp,
)

DAY = 86400
LOSS = {"type": "LOSS", "source": {"topic": "moorline.pods", "partition": 0, "offset": 5}, "count": 1200}
BEHIND = {"type": "BEHIND"}


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def test_after_a_loss_only_a_list_of_every_kind_that_began_later_ends_the_pause(scenario):
    *nodes_again, pods_begin, _, pods_end = full_list(node("n1"), pod("web"))
    scenario.at(0, *full_list(node("n1"), pod("old", nodeName="n1")))

    (letter,) = of_kind("DeadLetter", scenario.at(1, *nodes_again, LOSS, pod("web")))

    assert (letter["needsList"], "(1,200 in all)" in letter["message"]) == (True, True)
    assert scenario.at(2, pods_begin, pod("web"), pods_end) == []
    assert scenario.engine.why("default/web")["paused"] == ["gap"]
    assert placements(scenario.at(3, *nodes_again)) == {"web": "n1"}


def test_a_list_with_a_gap_deletes_nothing_and_resume_accepts_the_loss(scenario):
    scenario.at(0, *full_list(node("n1"), pod("large", cpu="10", nodeName="n1")))
    begin, end = (each for each in full_list(node("n1"), pod("web")) if "phase" in each and each["kind"] == "Pod")

    assert statuses(scenario.at(1, begin, LOSS, pod("web"), end)) == {}
    assert statuses(scenario.at(2, {"type": "RESUME"})) == {"web": "Unschedulable"}


def test_a_list_of_nodes_alone_makes_up_for_no_loss(scenario):
    markers = [{"type": "SYNC", "phase": phase, "kind": "Node"} for phase in ("begin", "end")]
    assert statuses(scenario.at(0, LOSS, pod("web"), markers[0], node("n1"), markers[1])) == {}


def crowded(scenario):
    scenario.at(0, node("n1"), node("n2", cpu="1"), pod("low", cpu="10", nodeName="n1"))
    records = scenario.at(1, BEHIND, pod("high", cpu="10", priority=100), pod("small"))
    assert (evictions(records), statuses(records)) == ({}, {"high": "Unschedulable", "small": "Scheduled"})


def test_nobody_is_evicted_for_a_pod_that_the_backlog_deletes(scenario):
    crowded(scenario)
    assert scenario.at(2, deleted(pod("high"))) == []


def test_the_eviction_follows_with_the_first_tick_that_is_not_behind(scenario):
    crowded(scenario)
    assert scenario.engine.wake_us == time_us(1) + 1
    assert scenario.at(2, BEHIND) == []
    assert scenario.gauge("moorline_evictions_put_off") == {(): 1}
    assert scenario.engine.why("default/high")["evictionsPutOff"] is True
    assert list(evictions(scenario.at(3))) == ["low"]


def heartbeat(seconds):
    return {"type": "HEARTBEAT", "validSeconds": 60, "sentTime": timestamp(seconds)}


def truly_at(scenario, seconds, *events):
    """After a batch that was a day ahead."""
    return scenario.at(DAY + seconds / 1000, {"type": "CLOCK", "now": timestamp(seconds)}, *events)


@pytest.mark.parametrize("sent_seconds", [1, DAY])
def test_after_a_wrong_clock_the_rules_go_by_the_true_time_and_records_stay_in_order(scenario, sent_seconds):
    scenario.at(0, node("hot"), node("cool"), heartbeat(0), report("hot", 0, cpu="9"), report("cool", 0, cpu="5"))
    scenario.at(DAY, heartbeat(sent_seconds), pod("large", cpu="20"))

    decision = decisions(truly_at(scenario, 10, heartbeat(10), pod("web")))["web"]

    assert (decision["node"], decision["nodes"]["hot"]) == ("cool", {"rejectedBy": ["LoadAwareScheduling"]})
    assert decision["time"] == timestamp(DAY + 0.01)
    assert scenario.table("load-cache")["default/web"]["loadTimeUs"] == time_us(10)
    assert scenario.engine.why("default/large")["since"] == timestamp(10)
    assert truly_at(scenario, 71, pod("late")) == [], "the feed must still be able to go stale"


def test_a_node_that_failed_at_the_wrong_time_goes_last_for_five_true_minutes(scenario):
    scenario.at(0, node("n1"), node("n2", cpu="5"), pod("first", nodeName="n1"))
    scenario.at(DAY, pod("first", nodeName="n1", status={"phase": "Failed", "reason": "OutOfcpu"}))

    assert placements(truly_at(scenario, 10, pod("soon"))) == {"soon": "n2"}
    assert placements(truly_at(scenario, 310, pod("later"))) == {"later": "n1"}
