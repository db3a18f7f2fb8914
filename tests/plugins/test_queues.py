"""Volcano's Queues as quotas, and fair share over time."""

import pytest

from streams.demo.manifests import QUEUE_NAME, queue
from streams.model.events import Batch, Clock
from streams.policy import ConfigError, check_config
from tests.scenario import (
    Scenario,
    decisions,
    deleted,
    elastic_quota,
    matches,
    members,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    policy,
    profile,
    statuses,
    time_us,
    volcano_group,
)

HOUR = 3600


def fair(**args):
    return policy(profile(ElasticQuota={"fairShare": {"resource": "cpu", **args}}))


def in_queue(name, queue_name, **fields):
    return pod(name, labels={QUEUE_NAME: queue_name}, **fields)


def quotas(records):
    return {record["name"]: record for record in of_kind("QuotaStatus", records)}


def past_use(scenario):
    return {name: use for (name,), use in scenario.gauge("moorline_quota_past_use_seconds").items()}


def test_running_members_move_with_their_pod_groups_queue():
    scenario = Scenario()
    scenario.at(0, node("n1"), queue("a"), queue("b"), volcano_group("job", 2, queue="a"), *members("job", 2))
    scenario.restart()
    moved = quotas(scenario.at(1, volcano_group("job", 2, queue="b")))
    assert {name: each["used"]["cpu"] for name, each in moved.items()} == {"a": "0", "b": "2"}
    assert quotas(scenario.at(2, deleted(volcano_group("job", 2))))["b"]["used"]["cpu"] == "0"


def test_a_member_that_is_sent_again_changes_no_row():
    scenario, (member,) = Scenario(), members("job", 1, cpu="20")
    scenario.at(0, node("n1"), queue("a"), volcano_group("job", 1, queue="a"), member)
    scenario.rows.clear()
    assert (scenario.at(1, member), scenario.table("objects")) == ([], {})


def test_a_pod_that_waits_for_nodes_hears_that_its_queue_has_closed_and_opened():
    scenario = Scenario()
    scenario.at(0, node("n1"), queue("a"), in_queue("p", "a", nodeSelector={"none": "has"}))
    closed = decisions(scenario.at(1, queue("a") | {"status": {"state": "Closing"}}))["p"]
    assert (closed["reasons"][0]["message"], closed["waitReason"]) == ("queue a is Closing", "WaitingForQuota")
    assert decisions(scenario.at(2, queue("a")))["p"]["waitReason"] == "Unschedulable"


def test_a_queue_governs_what_nodes_list_for_as_long_as_they_do():
    scenario, with_gpu = Scenario(), node("gpu")
    with_gpu["status"]["allocatable"]["nvidia.com/gpu"] = "8"
    assert list(quotas(scenario.at(0, node("n1"), queue("a")))["a"]["used"]) == ["cpu", "memory"]
    assert list(quotas(scenario.at(1, with_gpu))["a"]["used"]) == ["cpu", "memory", "nvidia.com/gpu"]
    scenario.restart()
    assert list(quotas(scenario.at(2, deleted(with_gpu)))["a"]["used"]) == ["cpu", "memory"]


def test_what_is_unlimited_is_left_out_of_records_and_series():
    scenario = Scenario()
    events = policy(profile(ElasticQuota={"enableRuntimeQuota": False})), node("n1"), queue("a", capability={"cpu": 4})
    status = quotas(scenario.at(0, *events))["a"]
    assert (status["max"], status["runtime"]) == ({"cpu": "4"}, {"cpu": "4"})
    assert max(scenario.gauge("scheduler_elastic_quota_status").values()) == 4000


def test_a_wrong_queue_is_a_dead_letter_and_its_last_good_version_stays():
    scenario = Scenario()
    scenario.at(0, node("n1"), queue("a", capability={"cpu": 1}))
    wrong = [{"weight": -1}, {"priority": 1.5}, {"parent": "a"}, {"guarantee": {"resource": {"cpu": "x"}}}]
    records = scenario.at(1, *(queue("a", **spec) for spec in wrong), in_queue("p", "a", cpu="2"))
    fields = [record["field"] for record in of_kind("DeadLetter", records)]
    assert fields == ["spec.weight", "spec.priority", "spec.parent", "spec.guarantee.resource.cpu"]
    assert statuses(records) == {"p": "UnschedulableAndUnresolvable"}


def test_a_deleted_queue_leaves_no_series_and_no_row():
    scenario = Scenario()
    scenario.at(0, fair(), node("n1"))
    rows_before = set(scenario.rows)
    scenario.at(1, queue("a"), running := in_queue("p", "a", nodeName="n1"))
    scenario.at(HOUR)
    series = [each for each in scenario.series() if each.get("name") == "a"]
    records = scenario.at(HOUR + 1, deleted(queue("a")), deleted(running))
    (cleanup,) = [each for each in of_kind("MetricCleanup", records) if each["object"]["kind"] == "Queue"]
    assert quotas(records)["a"]["deleted"]
    assert all(any(matches(matcher, each) for matcher in cleanup["series"]) for each in series)
    assert not any(each.get("name") == "a" for each in scenario.series())
    scenario.at(2 * HOUR)
    assert set(scenario.rows) == rows_before


def test_quotas_that_an_earlier_release_reported_are_reported_once_with_their_objects():
    scenario = Scenario()
    scenario.at(0, node("n1"), elastic_quota("a"))
    scenario.restart([row for row in scenario.rows.values() if row.key != "quota-status"])
    assert [record["object"]["name"] for record in scenario.at(1)] == ["a"]
    scenario.restart()
    assert scenario.at(2) == []


@pytest.mark.parametrize("restarts", [False, True])
def test_past_use_is_the_same_whether_or_not_time_is_told_in_steps(restarts):
    stepped, jumped = Scenario(), Scenario()
    for scenario in (stepped, jumped):
        scenario.at(7, fair(halfLife="25m", period="10m"), node("n1"), queue("a"), in_queue("p", "a", nodeName="n1"))
    for second in range(100, 20 * HOUR, 377):
        stepped.at(second)
        if restarts:
            stepped.restart()
    # A core's halvings tend towards 1,500 core-seconds from below, and the last of them was 600 s ago.
    assert quotas(jumped.at(20 * HOUR + 1))["a"]["pastUse"] == "2099999"
    stepped.at(20 * HOUR + 1)
    assert past_use(stepped) == past_use(jumped) == {"a": 2_099_999}


def test_past_use_fades_to_nothing_and_then_needs_no_tick():
    scenario = Scenario()
    scenario.at(0, fair(halfLife="10m"), node("n1"), queue("a"), running := in_queue("p", "a", nodeName="n1"))
    scenario.at(290, deleted(running))
    told = []
    while records := scenario.idle_until_records()[1]:
        told.append(int(quotas(records)["a"]["pastUse"]))
    assert told == [290_000 >> halvings for halvings in range(20)]
    assert scenario.engine.wake_us is None
    assert not any(key.startswith("past-use/") for key in scenario.table("progress"))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [(fair(halfLife="1m"), {"a": 3_600_000}), (fair(resource="memory"), {"a": 0}), (policy({}), {})],
    ids=["half-life", "resource", "off"],
)
def test_a_new_policy_does_not_rewrite_the_past(changed, expected):
    scenario = Scenario()
    scenario.at(0, fair(), node("n1"), queue("a"), in_queue("p", "a", nodeName="n1"))
    scenario.at(HOUR, changed)
    assert past_use(scenario) == expected


def test_why_gives_the_past_use_and_the_place_that_follows_from_it():
    scenario = Scenario()
    scenario.at(0, fair(), node("n1"), queue("a"), queue("b"), in_queue("big", "a", cpu="10"))
    assert placements(scenario.at(HOUR, in_queue("first", "a"), in_queue("second", "b"))) == {}
    answers = [scenario.engine.why(f"default/{name}") for name in ("first", "second")]
    assert [(each["queue"]["place"], each["quota"]["pastUse"]) for each in answers] == [(2, "36000000"), (1, "0")]


def test_fair_share_needs_a_resource_and_whole_minutes():
    with pytest.raises(ConfigError) as raised:
        check_config(policy(profile(ElasticQuota={"fairShare": {"halfLife": "59s", "period": "-5m"}}))["config"])
    assert [fault.partition(":")[0].rpartition(".")[2] for fault in raised.value.faults] == [
        "resource",
        "halfLife",
        "period",
    ]


def test_a_queue_that_comes_back_within_a_batch_is_the_same_quota():
    scenario, running = Scenario(), in_queue("p", "a", nodeName="n1")
    scenario.at(0, fair(), node("n1"), queue("a"), running)
    scenario.at(HOUR, deleted(running))
    before = past_use(scenario)["a"]

    assert quotas(scenario.at(HOUR + 1, deleted(queue("a")), queue("a"))) == {}
    assert past_use(scenario)["a"] == before > 0


def test_a_queue_that_lives_within_one_batch_gets_its_tombstone():
    assert quotas(Scenario().at(0, queue("a"), deleted(queue("a"))))["a"]["deleted"]


def test_past_use_grows_again_after_the_clock_is_set_back():
    scenario, ahead = Scenario(), 1000 * HOUR
    scenario.at(ahead, fair(), node("n1"), queue("a"), in_queue("p", "a", nodeName="n1"))

    for second in (0, HOUR):
        scenario.run(Batch(time_us(ahead + 1 + second), [Clock(time_us(second))]))

    assert past_use(scenario)["a"] > 0


def test_a_running_gangs_new_queue_does_not_renew_an_earmark():
    scenario, soon = Scenario(), policy(profile(Coscheduling={"holdRoomAfterSeconds": 100}))
    running = volcano_group("job", 1, queue="a"), *members("job", 1, nodeName="n1")
    scenario.at(0, soon, node("n1"), *running, pod_group("big", 1), *members("big", 1, cpu="10"))
    scenario.at(100)
    assert placements(scenario.at(190, pod("small"), volcano_group("job", 1, queue="b"))) == {}

    assert placements(scenario.at(200)) == {"small": "n1"}
