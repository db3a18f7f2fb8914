"""A gang of two whole nodes waits behind small pods. n1 and n2 are the emptiest, so they are the ones to drain."""

import pytest

from tests.scenario import (
    Restarting,
    Scenario,
    bind_result,
    decisions,
    deleted,
    elastic_quota,
    members,
    node,
    placements,
    pod,
    pod_group,
    policy,
    profile,
    report,
    statuses,
    time_us,
)

HOUR = 3600
RUNNING = [pod("r1", nodeName="n1"), pod("r2", nodeName="n2"), pod("r3", cpu="9", nodeName="n3")]
THEIRS = pod("theirs", schedulerName="another")


@pytest.fixture(params=[Scenario, Restarting])
def waiting(request):
    scenario = request.param()
    records = scenario.at(
        0, node("n1"), node("n2"), node("n3"), *RUNNING, pod_group("big", 2), *members("big", 2, cpu="10")
    )
    assert set(statuses(records).values()) == {"Unschedulable"}
    return scenario


def earmarked(scenario):
    return scenario.gauge("moorline_gang_earmarked_nodes")


def test_after_the_period_the_emptiest_nodes_drain_and_the_gang_starts(waiting):
    assert waiting.at(HOUR - 1) == []
    assert waiting.engine.wake_us == time_us(HOUR)
    records = waiting.at(HOUR, pod("small", cpu="2"), pod("tiny"))

    assert placements(records) == {"tiny": "n3"}
    assert "2 node(s) were earmarked for gang default/big" in decisions(records)["small"]["message"]
    assert waiting.at(HOUR + 1, deleted(RUNNING[0])) == []
    assert placements(waiting.at(HOUR + 2, deleted(RUNNING[1]))) == {"big-0": "n1", "big-1": "n2"}
    assert earmarked(waiting) == {}


def test_a_pod_ahead_in_the_queue_may_use_the_nodes(waiting):
    assert placements(waiting.at(HOUR, pod("a-first", cpu="2"))) == {"a-first": "n1"}


def test_busy_nodes_are_earmarked_too_since_their_load_leaves_with_their_pods(waiting):
    waiting.at(HOUR, *(report(name, HOUR, cpu="9") for name in ("n1", "n2", "n3")))

    assert earmarked(waiting) == {("default/big",): 2}


def test_it_ends_when_no_pod_leaves_for_a_period_and_the_wait_starts_anew(waiting):
    waiting.at(HOUR, pod("small", cpu="2"))
    waiting.at(HOUR + 100, deleted(RUNNING[0]))

    assert placements(waiting.at(2 * HOUR + 99)) == {}
    assert placements(waiting.at(2 * HOUR + 100)) == {"small": "n1"}
    assert waiting.engine.wake_us == time_us(3 * HOUR + 100)


@pytest.mark.parametrize(
    "change",
    [
        deleted(pod_group("big", 2)),
        elastic_quota("default", max={"cpu": "19"}),
        pod("vip", cpu="1", nodeName="n1", priority=9, labels={}),
    ],
    ids=["deleted", "over its quota", "outranked"],
)
def test_it_ends_when_the_gang_no_longer_qualifies(waiting, change):
    waiting.at(HOUR, pod("vip-too", cpu="1", nodeName="n3", priority=9), pod("small", cpu="2"))

    assert "small" in placements(waiting.at(HOUR + 1, change))
    assert earmarked(waiting) == {}


def test_a_gang_that_could_never_fit_earmarks_nothing_until_it_could(waiting):
    blockers = [pod(f"vip-{name}", cpu="0.5", nodeName=name, priority=9) for name in ("n2", "n3")]
    waiting.at(1, *blockers)
    waiting.at(HOUR)
    assert earmarked(waiting) == {}

    waiting.at(HOUR + 1, deleted(blockers[0]))
    assert earmarked(waiting) == {("default/big",): 2}


def test_a_gang_whose_min_resources_the_cluster_lacks_earmarks_nothing(waiting):
    waiting.at(1, pod_group("big", 2, minResources={"cpu": "500"}))

    assert placements(waiting.at(HOUR, pod("small", cpu="2"))) == {"small": "n1"}


def test_it_ends_when_moorline_itself_places_a_pod_that_the_gang_cannot_outwait(waiting):
    waiting.at(HOUR, pod("vip-too", cpu="1", nodeName="n3", priority=9))
    assert placements(waiting.at(HOUR + 1, pod("vip", cpu="2", priority=9))) == {"vip": "n1"}

    waiting.at(HOUR + 2)

    assert earmarked(waiting) == {}


def test_a_pod_that_leaves_during_a_pause_renews_it(waiting):
    waiting.at(HOUR, pod("small", cpu="2"))
    waiting.at(HOUR + 100, {"type": "PAUSE"}, deleted(RUNNING[0]))
    waiting.at(HOUR + 101, {"type": "RESUME"})

    assert placements(waiting.at(2 * HOUR + 99)) == {}


@pytest.mark.parametrize(
    "changes",
    [
        [pod("r1", nodeName="n1", labels={"leader": "true"})],
        [pod("r1", nodeName="n1", cpu="500m")],
        [THEIRS | {"status": {"nominatedNodeName": "n1"}}, deleted(THEIRS)],
    ],
    ids=["a new label", "a resize", "a nomination that ends"],
)
def test_no_change_renews_it_but_a_pod_that_leaves(waiting, changes):
    waiting.at(1, policy(profile()))
    waiting.at(HOUR, pod("small", cpu="2"))
    for change in changes:
        waiting.at(HOUR + 100, change)

    assert placements(waiting.at(2 * HOUR - 1)) == {}
    assert list(placements(waiting.at(2 * HOUR))) == ["small"]


def test_a_refused_bind_does_not_renew_it(waiting):
    placed = decisions(waiting.at(HOUR, pod("a-first", cpu="2"), pod("small", cpu="2")))["a-first"]
    waiting.at(HOUR + 10, bind_result(placed, bound=False), deleted(pod("a-first")))

    assert placements(waiting.at(2 * HOUR - 1)) == {}
    assert list(placements(waiting.at(2 * HOUR))) == ["small"]


def test_a_restart_beside_another_schedulers_nominee_changes_no_row():
    def row_after_a_change_in_a_pause(scenario):
        gang = pod_group("big", 2), *members("big", 2, cpu="10")
        scenario.at(0, policy(profile()), node("n1"), node("n2"), node("n3"), *RUNNING, *gang)
        scenario.at(HOUR)
        scenario.at(HOUR + 1, THEIRS | {"status": {"nominatedNodeName": "n1"}})
        scenario.at(HOUR + 2, {"type": "PAUSE"})
        scenario.at(HOUR + 3, pod("r2", nodeName="n2", labels={"leader": "true"}))
        return scenario.table("progress")["earmark"]

    assert row_after_a_change_in_a_pause(Restarting()) == row_after_a_change_in_a_pause(Scenario())


def test_it_ends_when_shadow_mode_begins(waiting):
    waiting.at(HOUR)
    waiting.at(HOUR + 1, {"type": "POLICY", "config": None, "shadow": True})

    assert earmarked(waiting) == {}


def test_a_gang_of_two_sizes_that_its_quota_refused_gets_one_once_the_quota_has_room():
    scenario, (large, small) = Scenario(), (members("mixed", 2, cpu=cpu) for cpu in ("8", "7"))
    others = [pod(name, cpu="5", nodeName=name) for name in ("n1", "n2", "n3")]
    for each in others[:2]:
        each["metadata"]["namespace"] = "other"
    nodes = [node("n1"), node("n2"), node("n3", cpu="100", unschedulable=True)]
    scenario.at(
        0, *nodes, *others, elastic_quota("default", max={"cpu": "16"}), pod_group("mixed", 2), large[0], small[1]
    )
    scenario.at(HOUR)
    assert earmarked(scenario) == {}

    scenario.at(HOUR + 1, deleted(others[2]))

    assert earmarked(scenario) == {("default/mixed",): 2}


def test_a_wait_that_runs_out_during_a_pause_hides_no_later_deadline(waiting):
    waiting.at(1000, pod_group("next", 2), *members("next", 2, cpu="10"))
    waiting.at(HOUR - 1, {"type": "PAUSE"})
    waiting.at(HOUR + 1)
    assert waiting.engine.wake_us == time_us(HOUR + 1000)
