"""Kubernetes' own PodGroups and Workloads."""

import pytest

from tests.scenario import (
    Restarting,
    Scenario,
    decisions,
    deleted,
    evictions,
    native_group,
    node,
    of_kind,
    placements,
    pod,
    workload,
)


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def in_group(count, **fields):
    return [pod(f"job-{n}", schedulingGroup={"podGroupName": "job"}, **fields) for n in range(count)]


def in_workload(name, **reference):
    return pod(name, workloadRef={"name": "job", "podGroup": "workers", **reference})


def test_each_replica_key_is_a_gang_that_waits_for_the_workloads_entry(scenario):
    pods = [in_workload(name, podGroupReplicaKey=name[0]) for name in ("a1", "a2", "b1")]
    assert "Workload default/job not found" in decisions(scenario.at(0, node("n1"), *pods))["a1"]["message"]
    assert placements(scenario.at(1, workload("job", driver=1))) == {}

    placed = decisions(scenario.at(2, workload("job", driver=1, workers=2)))

    assert {name: each["gang"]["name"] for name, each in placed.items()} == dict.fromkeys(
        ("a1", "a2"), "default/job:workers:a"
    )


def test_a_deleted_workload_and_its_pods_leave_no_series_and_no_row(scenario):
    things = [workload("job", workers=2), in_workload("a")]
    scenario.at(0, *things)

    (cleanup,) = of_kind("MetricCleanup", scenario.at(1, *map(deleted, things)))

    assert cleanup["series"] == [{"cluster": "default", "gang": "default/job:workers"}]
    assert [series for series in scenario.series() if "gang" in series] == []
    assert [key for _, key in scenario.rows if "job" in key] == []


@pytest.mark.parametrize(("mode", "evicted"), [("Pod", 1), ({"single": {}}, 1), ("PodGroup", 3), ({"all": {}}, 3)])
def test_the_disruption_mode_says_whether_a_member_can_be_surplus(scenario, mode, evicted):
    running = in_group(3, cpu="3", nodeName="n1")
    scenario.at(0, node("n1"), native_group("job", 1, disruptionMode=mode), *running)

    assert len(evictions(scenario.at(1, pod("urgent", cpu="2", priority=1)))) == evicted


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("schedulingConstraints", {"topology": [{"key": "rack"}]}),
        ("parentCompositePodGroupName", "all"),
        ("resourceClaims", [{"name": "link"}]),
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(field, value):
    records = Scenario().at(0, node("n1"), native_group("job", 1, **{field: value}), *in_group(1))

    decision = decisions(records)["job-0"]
    assert (decision["waitReason"], f"spec.{field}" in decision["message"]) == ("WaitingForGang", True)


@pytest.mark.parametrize("policy", [None, {}, {"gang": {}}, {"gang": {"minCount": 0}}, {"basic": 1}, {"other": {}}])
def test_a_wrong_policy_is_a_dead_letter_and_the_last_good_version_stays(policy):
    scenario, good = Scenario(), [native_group("job", 2), workload("job", workers=2)]
    scenario.at(0, node("n1"), *good)
    specs = [{"schedulingPolicy": policy}, {"podGroups": [{"name": "workers", "policy": policy}]}]

    letters = scenario.at(1, *(each | {"spec": spec} for each, spec in zip(good, specs, strict=True)))

    assert [(each["kind"], "olicy" in each["field"]) for each in letters] == [("DeadLetter", True)] * 2
    assert placements(scenario.at(2, *in_group(2), in_workload("a"))).keys() == {"job-0", "job-1"}


@pytest.mark.parametrize("field", ["schedulingGroup", "workloadRef"])
def test_a_pod_as_an_earlier_release_stored_it_waits_until_it_is_sent_whole(scenario, field):
    records = scenario.at(0, node("n1"), native_group("job", 1), pod("job-0", **{field: {}}))

    assert decisions(records)["job-0"]["waitReason"] == "Unsupported"
    assert placements(scenario.at(1, *in_group(1))) == {"job-0": "n1"}
