import pytest

from streams.demo.manifests import QUEUE_NAME, queue
from streams.plugins.elastic_quota.quota import DEFAULT_QUOTA
from tests.scenario import QUOTA_PREFIX, Scenario, decisions, elastic_quota, node, of_kind, placements, pod, statuses

WEIGHT, NAMESPACES = QUOTA_PREFIX + "shared-weight", QUOTA_PREFIX + "namespaces"


def team_pod(name):
    return pod(name, labels={QUOTA_PREFIX + "name": "team"})


def parent(name, under=None):
    return elastic_quota(name, parent=under, is_parent=True)


@pytest.mark.parametrize(
    ("fault", "field", "cause"),
    [
        ({"max": {"cpu": "plenty"}}, "spec.max.cpu", "plenty"),
        ({"max": {"cpu": "-1"}}, "spec.max.cpu", "-1"),
        ({"min": {"cpu": "11"}}, "spec.min.cpu", "max"),
        ({"min": {"memory": "1Gi"}}, "spec.min.memory", "max"),
        ({"annotations": {WEIGHT: '{"cpu": "-2"}'}}, f"metadata.annotations.{WEIGHT}", "-2"),
        ({"annotations": {NAMESPACES: '"ml"'}}, f"metadata.annotations.{NAMESPACES}", "list"),
        ({"parent": "team"}, f"metadata.labels.{QUOTA_PREFIX}parent", "itself"),
    ],
)
def test_a_faulty_quota_is_a_dead_letter_and_its_last_good_version_stays(fault, field, cause):
    scenario = Scenario()
    scenario.at(0, node("n1"), elastic_quota("team", max={"cpu": "1"}))

    (letter,) = scenario.at(1, elastic_quota("team", **fault))

    assert (letter["kind"], letter["field"]) == ("DeadLetter", field)
    assert cause in letter["message"]
    scenario.restart()
    assert statuses(scenario.at(2, team_pod("a"), team_pod("b"))) == {"a": "Scheduled", "b": "Unschedulable"}


@pytest.mark.parametrize(
    ("quotas", "cause"),
    [
        ([], ["not found"]),
        ([parent("team")], ["parent"]),
        ([elastic_quota("team", parent="org")], ["org", "not found"]),
        ([elastic_quota("team", parent="org"), elastic_quota("org")], ["org", "parent"]),
        ([elastic_quota("team", parent="org"), parent("org", "dept"), parent("dept", "org")], ["cycle"]),
    ],
    ids=["unknown", "a parent", "missing parent", "parent is a leaf", "cycle"],
)
def test_a_broken_tree_makes_pods_wait_with_the_cause_until_it_is_mended(quotas, cause):
    scenario = Scenario()

    records = scenario.at(0, node("n1"), *quotas, team_pod("web"))

    assert of_kind("DeadLetter", records) == []
    assert statuses(records) == {"web": "UnschedulableAndUnresolvable"}
    message = decisions(records)["web"]["message"]
    assert all(word in message for word in ["team", *cause]), message
    assert placements(scenario.at(1, elastic_quota("team", parent="org"), parent("org"))) == {"web": "n1"}


@pytest.mark.parametrize(
    ("quota", "labels"),
    [
        (elastic_quota("team", parent="org"), {QUOTA_PREFIX + "name": "team"}),
        (elastic_quota("team", parent="org", annotations={NAMESPACES: '["default"]'}), {}),
        (queue("team", parent="org"), {QUEUE_NAME: "team"}),
    ],
    ids=["label", "namespace", "queue"],
)
def test_why_counts_the_pods_of_a_detached_quota_however_they_belong_to_it(quota, labels):
    scenario = Scenario()
    scenario.at(0, node("n1"), quota, pod("web", labels=labels))

    waiting = [scenario.engine.why_subject("quota", name)["waitingPods"] for name in ("team", DEFAULT_QUOTA)]

    assert waiting == [1, 0]
