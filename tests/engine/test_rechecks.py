"""A waiting pod's message stays true, at a bounded cost."""

import json

import pytest

from streams.engine.base.step import Row
from streams.model.base.times import SECOND_US
from tests.scenario import (
    START_US,
    Restarting,
    Scenario,
    decisions,
    deleted,
    members,
    node,
    pod,
    pod_group,
    time_us,
    timestamp,
)
from tests.searches import record_searches


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param(explain=False)


def messages(records):
    return {name: decision["message"] for name, decision in decisions(records).items()}


def lacking(count):
    return f"0/{count} nodes are available: {count} Insufficient cpu."


def rest_of_pass(scenario):
    """The records of each tick that the engine asks for."""
    while (wake_us := scenario.engine.wake_us) is not None:
        yield scenario.at((wake_us - START_US) / SECOND_US)


def test_a_message_that_nothing_retries_is_put_right_once_the_last_is_five_minutes_old(scenario):
    assert messages(scenario.at(0, node("n1"), pod("large", cpu="20"))) == {"large": lacking(1)}
    assert scenario.at(10, node("n2")) == scenario.at(299.999) == []
    assert messages(scenario.at(300)) == {"large": lacking(2)}
    assert scenario.at(301, node("n3")) == scenario.at(599) == []
    assert messages(scenario.at(600)) == {"large": lacking(3)}


def test_a_true_message_is_not_repeated_and_a_late_change_takes_four_minutes_at_most(scenario):
    scenario.at(0, node("n1"), pod("large", cpu="20"))
    row = scenario.table("progress")["pod/default/large"]
    assert not any(scenario.at(seconds) for seconds in range(30, 2401, 30))
    assert scenario.table("progress")["pod/default/large"] == row
    scenario.at(2401, node("n2"))
    assert messages(scenario.at(2641)) == {"large": lacking(2)}
    scenario.at(2642, deleted(pod("large")))
    assert "rechecks" not in scenario.table("progress")


def test_a_claim_that_has_come_is_no_longer_said_to_be_missing_to_any_of_its_pods(scenario):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {}}
    first = messages(scenario.at(0, node("n1"), pod("a", volumes=volumes), pod("b", volumes=volumes)))
    assert "not found" in first["a"] and scenario.at(300) == []
    later = messages(scenario.at(310, claim) + scenario.at(480))
    assert later.keys() == {"a", "b"} and all("unbound immediate" in message for message in later.values())


def test_a_retry_gives_the_new_message_to_every_replica_whose_last_is_old(scenario):
    full = pod("full", cpu="10", nodeName="n1")
    scenario.at(0, node("n1"), full, pod("a"), pod("b"))
    scenario.at(200, pod("young"))
    scenario.at(300)
    scenario.at(310, {"type": "PAUSE"}, node("n2", cpu="500m"))
    assert messages(scenario.at(311, {"type": "RESUME"})) == {"a": lacking(2), "b": lacking(2)}


def test_a_gangs_members_are_put_right_together(scenario):
    scenario.at(0, node("n1"), pod_group("job", 4))
    for number, member in enumerate(members("job", 3)):
        assert messages(scenario.at(100 * number, member)) == {
            f"job-{number}": f"gang default/job has {number + 1} of 4 members"
        }
    assert messages(scenario.at(300)) == dict.fromkeys(("job-0", "job-1"), "gang default/job has 3 of 4 members")
    scenario.at(310, pod_group("job", 5))
    assert messages(scenario.at(500)) == {f"job-{n}": "gang default/job has 3 of 5 members" for n in range(3)}
    assert scenario.at(510, pod_group("job", 6)) == scenario.at(799) == []


def test_a_paused_cluster_says_nothing_until_it_goes_on(scenario):
    scenario.at(0, node("n1"), pod("large", cpu="20"))
    assert scenario.at(1, {"type": "PAUSE"}, node("n2")) == scenario.at(900) == []
    assert messages(scenario.at(901, {"type": "RESUME"})) == {"large": lacking(2)}


def test_a_row_without_the_time_is_timed_from_its_next_turn_and_told_once(scenario):
    scenario.at(0, node("n1"), pod("large", cpu="20"))
    row = scenario.table("progress")["pod/default/large"]
    del row["said"]
    scenario.restart([*scenario.rows.values(), Row("progress", "pod/default/large", json.dumps(row).encode())])
    assert scenario.at(1000) == scenario.at(1299) == []
    assert messages(scenario.at(1300)) == {"large": lacking(1)}
    assert scenario.at(1600) == []


def test_a_clock_that_was_ahead_delays_no_recheck(scenario):
    scenario.at(9000, node("n1"), pod("large", cpu="20"))
    scenario.at(9300)
    scenario.at(9301, {"type": "CLOCK", "now": timestamp(0)}, node("n2"))
    assert messages(scenario.at(9302, {"type": "CLOCK", "now": timestamp(300)})) == {"large": lacking(2)}


def test_many_replicas_are_told_in_slices_with_one_search_each(scenario, monkeypatch):
    scenario.at(0, node("n1"), *(pod(f"p-{number}", cpu="20") for number in range(4500)))
    scenario.at(1, node("n2"))
    searches = record_searches(monkeypatch)

    slices = [scenario.at(300), *rest_of_pass(scenario)]

    assert [len(records) for records in slices] == [2001, 2000, 499]
    assert len({name for records in slices for name in decisions(records)}) == 4500
    assert len(searches) == len(slices)


def test_unlike_pods_are_searched_for_a_few_at_a_time(scenario):
    scenario.at(0, node("n1"), *(pod(f"p-{number}", cpu=f"{20_000 + number}m") for number in range(600)))
    scenario.at(1, node("n2"))
    assert len(scenario.at(300)) == 250
    assert scenario.engine.wake_us == time_us(301) and scenario.at(300.5) == []
    assert [len(records) for records in rest_of_pass(scenario)] == [250, 100]


def test_a_pod_that_changes_in_a_pause_is_told_at_the_same_time_with_or_without_a_restart(scenario):
    scenario.at(0, node("n1"), pod("b", cpu="20"))
    scenario.at(200, pod("a", cpu="20"))
    scenario.at(300)
    scenario.at(310, {"type": "PAUSE"}, node("n2"), pod("b", cpu="20", labels={"team": "ml"}))
    assert scenario.at(311, {"type": "RESUME"}) == []
    assert messages(scenario.at(480)) == {"b": lacking(2)}


def test_pods_that_change_in_a_pause_still_share_their_search(scenario):
    names = [f"p-{number}" for number in range(260)]
    scenario.at(0, node("n1"), *(pod(name, cpu="20") for name in names))
    scenario.at(1, {"type": "PAUSE"}, *(pod(name, cpu="20", labels={"team": "ml"}) for name in names))
    assert scenario.at(300, {"type": "RESUME"}) == []
    assert scenario.engine.wake_us is None
