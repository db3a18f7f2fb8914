"""GangStatus records."""

import pytest

from streams.demo.manifests import bound_to, queue
from tests.scenario import (
    Restarting,
    Scenario,
    batch_of,
    deleted,
    members,
    node,
    of_kind,
    pod_group,
    policy,
    time_us,
    volcano_group,
)


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def told(records, *fields):
    return [tuple(status[field] for field in ("phase", *fields)) for status in of_kind("GangStatus", records)]


def ended(phase, member):
    return bound_to("n1", member) | {"status": {"phase": phase}}


def test_a_job_goes_from_inqueue_to_completed_and_leaves_nothing_behind(scenario):
    group, (first, second) = volcano_group("job", 2), members("job", 2)
    scenario.at(0, node("n1"))
    rows = set(scenario.rows)

    assert told(scenario.at(1, group), "schedulerName") == [("Inqueue", None)]
    assert told(scenario.at(2, first), "reason") == [("Inqueue", "NotEnoughTasks")]
    assert told(scenario.at(3, second), "reason", "running") == [("Inqueue", None, 0)]
    assert told(scenario.at(4, bound_to("n1", first), bound_to("n1", second)), "running") == [("Running", 2)]
    assert told(scenario.at(5, ended("Succeeded", first)), "running", "succeeded") == [("Running", 1, 1)]
    assert told(scenario.at(6, ended("Failed", second)), "succeeded", "failed") == [("Completed", 1, 1)]
    (last,) = of_kind("GangStatus", scenario.at(7, *map(deleted, (group, first, second))))

    assert (last["name"], last["deleted"]) == ("default/job", True)
    assert [key for _, key in scenario.rows.keys() - rows if not key.startswith("deleted/")] == []
    assert [series for series in scenario.series() if "gang" in series] == []


def test_a_gang_whose_replacement_has_no_room_is_unknown(scenario):
    running, *_ = members("job", 2, nodeName="n1")
    _, replacement = members("job", 2, cpu="10")

    records = scenario.at(0, node("n1"), volcano_group("job", 2), running, replacement)

    (decision,) = of_kind("Decision", records)
    assert told(records, "reason", "message") == [("Unknown", "NotEnoughResources", decision["message"])]


def test_a_group_with_no_pod_follows_its_queue(scenario):
    records = scenario.at(0, queue("other"), volcano_group("job", 2, queue="team"))
    assert told(records, "reason", "message") == [("Pending", "QueueNotReady", "queue team not found")]
    assert told(scenario.at(1, queue("team"))) == [("Inqueue",)]
    assert told(scenario.at(2, queue("team") | {"status": {"state": "Closed"}})) == [("Pending",)]
    assert told(scenario.at(3, deleted(queue("team")), deleted(queue("other")))) == [("Inqueue",)]


@pytest.mark.parametrize(
    ("stop", "go_on"), [({"type": "PAUSE"}, {"type": "RESUME"}), (policy() | {"shadow": True}, policy())]
)
def test_statuses_wait_for_the_end_of_a_pause_or_a_shadow_run(scenario, stop, go_on):
    scenario.at(0, pod_group("old", 1))
    assert told(scenario.at(1, stop, deleted(pod_group("old", 1)), pod_group("new", 1), pod_group("brief", 1))) == []
    assert told(scenario.at(2, deleted(pod_group("brief", 1)))) == []

    sent = of_kind("GangStatus", scenario.at(3, go_on))

    assert [(each["name"], each.get("deleted", False)) for each in sent] == [
        ("default/new", False),
        ("default/old", True),
    ]


def test_a_group_made_again_under_its_name_gets_its_own_status(scenario):
    old, new = volcano_group("job", 1), volcano_group("job", 1)
    old["metadata"]["uid"], new["metadata"]["uid"] = "old", "new"
    scenario.at(0, old)

    (status,) = of_kind("GangStatus", scenario.at(1, deleted(old), new))

    assert status["object"]["uid"] == "new"


def test_a_written_phase_wakes_no_pod():
    scenario, group = Scenario(), volcano_group("job", 2)
    scenario.at(0, node("n1"), group, *members("job", 2, cpu="10"))

    step = scenario.engine.step(batch_of(time_us(1), [group | {"status": {"phase": "Inqueue"}}]))

    assert (step.records, step.tally.attempts) == ([], {})


def test_no_status_is_sent_where_no_profile_counts_members(scenario):
    off = policy({"plugins": {"multiPoint": {"disabled": [{"name": "Coscheduling"}]}}})

    assert told(scenario.at(0, off, node("n1"), volcano_group("job", 1), *members("job", 1, nodeName="n1"))) == []
