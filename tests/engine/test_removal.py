"""REMOVE."""

import pytest

from streams.engine.apply.feed import is_removed
from tests.scenario import (
    Restarting,
    Scenario,
    elastic_quota,
    full_list,
    members,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    report,
)

REMOVE, PAUSE, RESUME = ({"type": name} for name in ("REMOVE", "PAUSE", "RESUME"))


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def test_a_removed_cluster_cleans_up_after_itself_and_then_needs_no_tick(scenario):
    objects = [node("n1"), report("n1", 0), elastic_quota("team"), pod_group("job", 2), *members("job", 2)]
    scenario.at(0, *objects, pod("big", cpu="99"))
    records = scenario.at(5, PAUSE, REMOVE)
    assert {(each["kind"], each["name"]) for each in records if each.get("deleted")} >= {
        ("QuotaStatus", "team"),
        ("GangStatus", "default/job"),
    }
    assert {"node": "n1", "cluster": "default"} in [
        s for each in of_kind("MetricCleanup", records) for s in each["series"]
    ]
    assert scenario.idle_until_records() == (None, [])
    assert (scenario.engine.wake_us, is_removed(scenario.engine.cluster)) == (None, True)
    assert scenario.table("objects") == scenario.table("load-cache") == {}
    assert scenario.table("progress").keys() == {"clock", "feed", "removed"}


def test_a_cluster_with_valid_heartbeats_is_not_removed(scenario):
    scenario.at(0, node("n1"), {"type": "HEARTBEAT", "validSeconds": 60})
    (letter,) = scenario.at(60, REMOVE)
    assert "stop its bridge" in letter["message"]
    assert list(scenario.table("objects")) == ["Node/n1"]
    scenario.at(61, REMOVE)
    assert is_removed(scenario.engine.cluster)


def test_a_mistyped_cluster_leaves_no_pause_behind(scenario):
    scenario.at(0, PAUSE)
    scenario.at(1, REMOVE, REMOVE)
    assert placements(scenario.at(2, node("n1"), pod("web"))) == {"web": "n1"}


@pytest.mark.parametrize("way_on", [[RESUME], full_list(node("n1"), pod("web"))])
def test_a_feed_that_just_goes_on_cannot_overbook_the_nodes(scenario, way_on):
    scenario.at(0, node("n1"), pod("running", cpu="10", nodeName="n1"))
    scenario.at(1, REMOVE)
    (letter,) = scenario.at(2, node("n1"), pod("web"))
    assert letter["needsList"]
    assert not is_removed(scenario.engine.cluster)
    assert placements(scenario.at(3, *way_on)) == {"web": "n1"}


def test_a_second_removal_does_not_forget_that_there_were_objects(scenario):
    scenario.at(0, node("n1"), pod("running", cpu="10", nodeName="n1"))
    scenario.at(1, REMOVE, PAUSE, REMOVE)
    assert placements(scenario.at(2, node("n1"), pod("web"))) == {}


@pytest.mark.parametrize("first", [PAUSE, {"type": "SYNC", "phase": "begin", "kind": "Pod"}])
def test_whatever_brings_a_cluster_back_its_bridge_is_asked_for_a_full_list(scenario, first):
    scenario.at(0, node("n1"))
    scenario.at(1, REMOVE)
    (letter,) = scenario.at(2, first, node("n1"))
    assert letter["needsList"]
