import pytest

from tests.scenario import Scenario, node, pod, timestamp
from tests.schema_check import validate_record

SHADOW = {"type": "POLICY", "config": None, "shadow": True}


@pytest.fixture
def shadow():
    scenario = Scenario()
    nodes = [
        node("large", cpu="20", memory="20000Mi"),
        node("twin", cpu="20", memory="20000Mi"),
        node("small"),
        node("closed", unschedulable=True),
    ]
    assert scenario.at(10, SHADOW, *nodes, pod("web")) == []
    scenario.restart()
    return scenario


def created(seconds, each):
    each["metadata"]["creationTimestamp"] = timestamp(seconds)
    return each


@pytest.mark.parametrize(
    ("actual", "rank", "rejected_by"),
    [("twin", 1, []), ("small", 3, []), ("closed", None, ["NodeUnschedulable"]), ("unknown", None, ["NodeName"])],
)
def test_a_binding_is_judged_once_against_the_cluster_just_before(shadow, actual, rank, rejected_by):
    (verdict,) = shadow.at(11, pod("web", nodeName=actual))

    validate_record(verdict)
    assert (verdict["actual"], verdict["rank"], verdict["rejectedBy"]) == (actual, rank, rejected_by)
    assert (verdict["feasible"], verdict["node"]) == (not rejected_by, "large")
    assert shadow.at(12, pod("web", nodeName=actual, labels={"changed": "yes"})) == []


def test_only_pods_that_are_new_or_were_seen_pending_are_judged_and_none_in_a_list(shadow):
    begin, end = ({"type": "SYNC", "phase": phase, "kind": "Pod"} for phase in ("begin", "end"))

    assert shadow.at(11, created(5, pod("old", nodeName="small"))) == []
    assert shadow.at(12, begin, pod("web", nodeName="small"), end) == []
    assert [each["pod"]["name"] for each in shadow.at(13, created(12, pod("new", nodeName="small")))] == ["new"]
