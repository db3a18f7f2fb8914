"""`big` needs a whole node, and n1 is the one to drain."""

import pytest

from tests.engine.test_holds import Restarting, in_quota
from tests.scenario import Scenario, deleted, elastic_quota, members, node, placements, pod, pod_group, statuses

HOUR = 3600
RUNNING = pod("running", cpu="3", nodeName="n1")


@pytest.fixture(params=[Scenario, Restarting])
def waiting(request):
    scenario = request.param()
    assert statuses(scenario.at(0, node("n1"), RUNNING, pod("big", cpu="10"))) == {"big": "Unschedulable"}
    return scenario


def notes(scenario):
    return {key for key in scenario.table("progress") if not key.startswith("deleted/")}


def is_earmarked(scenario):
    return "earmarkedNodes" in scenario.engine.why("default/big")


def test_the_node_drains_and_nothing_of_the_earmark_is_left(waiting):
    assert statuses(waiting.at(HOUR, pod("small"))) == {"small": "Unschedulable"}
    assert placements(waiting.at(HOUR + 1, deleted(RUNNING), deleted(pod("small")))) == {"big": "n1"}
    assert notes(waiting) == {"clock"}


def test_it_lapses_if_nothing_leaves_and_the_wait_for_it_starts_anew(waiting):
    waiting.at(HOUR, pod("small"))

    seconds, records = waiting.idle_until_records()

    assert (seconds, placements(records)) == (2 * HOUR, {"small": "n1"})
    waiting.at(3 * HOUR - 1)
    assert not is_earmarked(waiting)
    waiting.at(3 * HOUR)
    assert is_earmarked(waiting)


def test_a_pod_that_is_deleted_after_a_lapse_leaves_no_row(waiting):
    waiting.at(HOUR)
    waiting.at(2 * HOUR)
    waiting.at(2 * HOUR + 1, deleted(pod("big")))
    assert notes(waiting) == {"clock"}


def test_a_gang_takes_it_over_from_behind_in_the_queue(waiting):
    waiting.at(10, pod_group("job", 2), *members("job", 2, cpu="4"))
    waiting.at(HOUR)
    assert is_earmarked(waiting)

    waiting.at(HOUR + 10)

    assert (is_earmarked(waiting), waiting.gauge("moorline_gang_earmarked_nodes")) == (False, {("default/job",): 1})


def test_any_number_of_pods_that_their_quota_refuses_keep_it_from_nobody():
    scenario, refused = Scenario(), [in_quota("a", f"a{i}", cpu="8", memory=f"{i + 1}Mi") for i in range(40)]
    scenario.at(0, node("n1"), RUNNING, elastic_quota("a"), *refused, pod("big", cpu="10"))
    scenario.at(HOUR)
    assert is_earmarked(scenario)
