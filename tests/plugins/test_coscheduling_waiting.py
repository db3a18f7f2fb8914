import pytest

from tests.scenario import (
    Scenario,
    batch_of,
    decisions,
    members,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    statuses,
    time_us,
)

GROUPS = "gang.scheduling.koordinator.sh/groups"
INLINE = "pod-group.scheduling.sigs.k8s.io/"
INCOMPLETE = {
    "too few": ([pod_group("job", 4)], ["default/job", "3 of 4"]),
    "no PodGroup": ([], ["default/job", "not found"]),
    "a task is short": ([pod_group("job", 3, minTaskMember={"chief": 1})], ["default/job", "chief"]),
    "malformed groups": ([pod_group("job", 3, annotations={GROUPS: "[oops"})], [GROUPS, "[oops"]),
    "a missing partner": ([pod_group("job", 3, annotations={GROUPS: '["default/ps"]'})], ["default/ps"]),
}


@pytest.mark.parametrize(("groups", "cause"), INCOMPLETE.values(), ids=INCOMPLETE)
def test_an_incomplete_gang_waits_with_the_cause_and_evicts_nobody(groups, cause):
    scenario = Scenario()
    scenario.at(0, node("n1"), pod("filler", cpu="10", nodeName="n1"))

    records = scenario.at(1, *groups, *members("job", 3, priority=1000))

    assert of_kind("Eviction", records) == []
    assert [decision["status"] for decision in of_kind("Decision", records)] == ["UnschedulableAndUnresolvable"] * 3
    for decision in of_kind("Decision", records):
        assert [(reason["plugin"], reason["nodes"]) for reason in decision["reasons"]] == [("Coscheduling", 0)]
        assert all(word in decision["message"] for word in cause), decision["message"]
    assert scenario.gauge("moorline_waiting_gangs") == {("incomplete",): 1, ("room",): 0}


@pytest.mark.parametrize("groups", [groups for groups, _ in INCOMPLETE.values()], ids=INCOMPLETE)
def test_an_incomplete_gang_is_counted_as_unschedulable_and_not_as_an_error(groups):
    step = Scenario().engine.step(batch_of(time_us(0), [node("n1"), *groups, *members("job", 3)]))

    assert {result for (_, result), count in step.tally.attempts.items() if count} == {"unschedulable"}
    assert (step.tally.preemption_attempts, step.warnings) == (0, [])


def test_the_last_member_starts_the_whole_gang_also_after_a_restart():
    scenario, (*early, last) = Scenario(), members("job", 3)
    scenario.at(0, node("n1"), pod_group("job", 3), *early)
    scenario.restart()

    records = scenario.at(1, last)

    assert placements(records) == {"job-0": "n1", "job-1": "n1", "job-2": "n1"}
    assert [decision["gang"]["placed"] for decision in of_kind("Decision", records)] == [3, 3, 3]


@pytest.mark.parametrize("minimum", ["two", "-1", "1.0", "", str(2**31)])
def test_a_malformed_inline_minimum_makes_the_pod_wait_and_is_no_dead_letter(minimum):
    member = pod("solo", labels={INLINE + "name": "job", INLINE + "min-available": minimum})

    records = Scenario().at(0, node("n1"), member)

    assert of_kind("DeadLetter", records) == []
    assert statuses(records) == {"solo": "UnschedulableAndUnresolvable"}
    message = decisions(records)["solo"]["message"]
    assert all(word in message for word in ("default/job", "min-available", minimum)), message


@pytest.mark.parametrize(
    ("faulty", "field"),
    [
        (pod_group("job", -1), "spec.minMember"),
        (pod_group("job", 1.5), "spec.minMember"),
        (pod_group("job", 1, minTaskMember={"chief": -1}), "spec.minTaskMember.chief"),
        (pod_group("job", 1, minResources={"cpu": "plenty"}), "spec.minResources.cpu"),
    ],
)
def test_a_faulty_pod_group_is_a_dead_letter_and_its_last_good_version_stays(faulty, field):
    scenario, (first, second) = Scenario(), members("job", 2)
    scenario.at(0, node("n1"), pod_group("job", 2), first)

    (letter,) = scenario.at(1, faulty)

    assert (letter["kind"], letter["field"]) == ("DeadLetter", field)
    assert placements(scenario.at(2, second)) == {"job-0": "n1", "job-1": "n1"}


def test_a_started_unit_does_not_wait_for_a_linked_gang_of_which_only_failed_pods_are_left():
    job = pod_group("job", 1, annotations={GROUPS: '["default/job", "default/setup"]'})
    failed = members("setup", 1, nodeName="n1", status={"phase": "Failed"})
    scenario = Scenario()
    scenario.at(0, node("n1"), job, *members("job", 1, nodeName="n1"), *failed)

    assert statuses(scenario.at(1, members("job", 2)[1])) == {"job-1": "Scheduled"}
