"""What the lists say of an engine."""

import msgspec
import pytest

from streams.demo.manifests import QUOTA_NAME, controlled_by, hyper_node
from streams.engine.base.stages import run_to_end
from streams.replay.lists.evictions import LatestEvictions
from streams.replay.lists.pages import read_list
from streams.replay.lists.pending import add_messages, read_pending
from streams.replay.lists.status import read_status
from tests.scenario import Scenario, deleted, elastic_quota, members, node, pod, pod_group, report, timestamp


def listed(scenario, name):
    items = run_to_end(read_list(name, scenario.engine, LatestEvictions()))
    if name == "pending":
        run_to_end(add_messages(scenario.engine, items))
    return msgspec.json.decode(msgspec.json.encode(items))


def status(scenario):
    return run_to_end(read_status(scenario.engine, None))


def replica(name, owner, **fields):
    made = pod(name, **fields)
    made["metadata"] |= controlled_by(owner)
    return made


def in_quota(quota, cpu):
    return pod(f"{quota}-pod", cpu=cpu, memory="1Mi", labels={QUOTA_NAME: quota}, nodeName="n1")


def test_pods_are_grouped_by_workload_with_the_longest_wait_first():
    scenario = Scenario()
    scenario.at(0, node("n1"), replica("web-b", "web", cpu="20"))
    scenario.at(5, pod_group("job", 3), *members("job", 2), replica("web-a", "web", cpu="20"))
    scenario.at(9, pod("lone", nodeSelector={"disk": "ssd"}), pod("fits"))
    items = listed(scenario, "pending")
    assert [(each["kind"], each["name"], each["pods"], each["since"], each["pod"]) for each in items] == [
        ("ReplicaSet", "web", 2, timestamp(0), "default/web-b"),
        ("Gang", "job", 2, timestamp(5), "default/job-0"),
        ("Pod", "lone", 1, timestamp(9), "default/lone"),
    ]
    assert items[0]["message"] == "0/1 nodes are available: 1 Insufficient cpu."
    assert (items[1]["reason"], "2 of 3" in items[1]["message"]) == ("WaitingForGang", True)
    assert status(scenario)["waiting"]["pods"] == 5


def test_a_cause_is_of_now_and_not_of_the_last_decision():
    scenario = Scenario()
    scenario.at(0, node("n1"), pod("big", cpu="20"))
    scenario.at(1, node("n2"))
    assert listed(scenario, "pending")[0]["message"] == "0/2 nodes are available: 2 Insufficient cpu."
    scenario.at(2, {"type": "PAUSE"}, node("n3", cpu="64"), pod("new"))
    assert [(each["reason"], each["message"]) for each in listed(scenario, "pending")] == [
        ("Unschedulable", "the cluster is paused"),
        ("NotTried", "the cluster is paused"),
    ]


def test_a_pod_that_goes_during_a_reading_is_passed_over():
    scenario = Scenario()
    scenario.at(0, pod("stays"), pod("goes"))
    reading = read_pending(scenario.engine)
    next(reading)
    scenario.at(1, deleted(pod("goes")))
    assert [each.name for each in run_to_end(reading)] == ["stays"]


def test_the_status_has_the_pause_the_feed_and_old_holds():
    scenario = Scenario()
    gated = pod("gated", schedulingGates=[{"name": "wait"}])
    scenario.at(0, node("n1"), pod("old"), gated, {"type": "HEARTBEAT", "validSeconds": 100})
    scenario.at(90, pod("young"))
    scenario.at(120, {"type": "PAUSE"})
    found = status(scenario)
    assert [each["cause"] for each in found["paused"]] == ["stale", "switch"]
    assert (found["feed"]["lastHeartbeat"], found["nodes"], found["pods"], found["gated"]) == (timestamp(0), 1, 3, 1)
    assert found["holds"] == {
        "pods": 2,
        "old": 1,
        "oldest": [{"pod": "default/old", "node": "n1", "since": timestamp(0)}],
    }


@pytest.mark.parametrize(
    ("node_cpu", "lenders", "lent"),
    [
        ("10", [{"quota": "b", "amount": 2000}, {"quota": "c", "amount": 1000}], [0, 2000, 1000]),
        ("20", [{"quota": None, "amount": 3000}], [0, 0, 0]),
    ],
)
def test_a_borrower_uses_unpromised_room_before_its_siblings(node_cpu, lenders, lent):
    scenario = Scenario()
    quotas = [elastic_quota(name, min={"cpu": least}) for name, least in (("a", "4"), ("b", "4"), ("c", "2"))]
    scenario.at(0, node("n1", cpu=node_cpu), *quotas, in_quota("a", "7"))
    amounts = [each["resources"]["cpu"] for each in listed(scenario, "quotas")]
    assert (amounts[0]["used"], amounts[0]["borrowed"], amounts[0]["lenders"]) == (7000, 3000, lenders)
    assert [each["lent"] for each in amounts] == lent


@pytest.mark.parametrize(
    ("used", "lent"), [("24", [0, 4000, 4000]), ("32", [0, 8000, 8000]), ("38", [0, 10_000, 12_000])]
)
def test_room_that_a_quotas_own_pods_wait_for_is_lent_last(used, lent):
    scenario = Scenario()
    mins = {"a": "16", "b": "40", "c": "24"}
    quotas = [elastic_quota(name, min={"cpu": least}, max={"cpu": "80"}) for name, least in mins.items()]
    waiting = [
        pod(f"{name}-waits", cpu=cpu, labels={QUOTA_NAME: name}, nodeSelector={"disk": "none"})
        for name, cpu in (("b", "8"), ("c", "16"))
    ]
    scenario.at(0, node("n1", cpu="80"), *quotas, in_quota("a", used), in_quota("b", "24"), *waiting)
    amounts = [each["resources"]["cpu"] for each in listed(scenario, "quotas")]
    assert [each["runtime"] for each in amounts[1:]] == [32_000, 16_000]
    assert [each["lent"] for each in amounts] == lent


def test_quotas_are_in_the_order_of_their_tree_and_a_child_may_use_what_its_parent_borrows():
    scenario = Scenario()
    tree = [
        elastic_quota("org", min={"cpu": "4"}, is_parent=True),
        elastic_quota("team", min={"cpu": "4"}, parent="org"),
        elastic_quota("other", min={"cpu": "6"}),
        elastic_quota("astray", parent="missing"),
    ]
    scenario.at(0, node("n1"), *tree, in_quota("team", "5"))
    items = listed(scenario, "quotas")
    assert [(each["name"], each["parent"], each["depth"], bool(each["problem"])) for each in items] == [
        ("org", None, 1, False),
        ("team", "org", 2, False),
        ("other", None, 1, False),
        ("astray", None, 1, True),
    ]
    assert [each["resources"]["cpu"]["lenders"] for each in items[:2]] == [
        [{"quota": "other", "amount": 1000}],
        [{"quota": "org", "amount": 1000}],
    ]


def test_nodes_show_requested_reported_and_estimated_load():
    scenario = Scenario()
    scenario.at(0, node("a-silent"), node("b-busy", unschedulable=True), report("b-busy", 0, cpu="3"))
    scenario.at(1, pod("new", cpu="2", nodeName="b-busy"))
    busy, silent = listed(scenario, "nodes")
    assert (busy["name"], busy["unschedulable"], busy["pods"], busy["reportTime"]) == ("b-busy", True, 1, timestamp(0))
    amounts = {"allocatable": 10_000, "requested": 2000, "total": 10_000, "reported": 3000, "estimated": 4700}
    assert busy["resources"]["cpu"] == amounts
    assert silent["resources"]["cpu"] == amounts | {"requested": 0, "reported": None, "estimated": None}
    scenario.at(400)
    assert [each["reportExpired"] for each in listed(scenario, "nodes")] == [True, False]


def test_a_gang_has_its_place_on_the_networks_tree():
    scenario = Scenario()
    network = [
        hyper_node("leaf-0", 1, ["n0"]),
        hyper_node("leaf-1", 1, ["n1"]),
        hyper_node("spine", 2, ["leaf-0", "leaf-1"]),
    ]
    scenario.at(0, node("n0"), node("n1"), *network, pod_group("a-wide", 3), *members("a-wide", 3, cpu="4"))
    scenario.at(7, pod_group("short", 2), *members("short", 1))
    short, wide = listed(scenario, "gangs")
    assert (short["name"], short["pending"], short["since"], short["domain"]) == ("short", 1, timestamp(7), None)
    assert (wide["held"], wide["domain"], [each["members"] for each in wide["spread"]]) == (3, ["spine"], [2, 1])
    assert [(each["path"], each["tier"], each["nodes"]) for each in listed(scenario, "domains")] == [
        ([], None, 2),
        (["spine"], 2, 2),
        (["spine", "leaf-0"], 1, 1),
        (["spine", "leaf-1"], 1, 1),
    ]
