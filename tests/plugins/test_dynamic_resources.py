"""What the shared cases leave out: `why`, the gauge, retries, quotas and bad input."""

import json
import sys

import pytest

from streams.demo.device_manifests import (
    DRIVER,
    allocated,
    device,
    device_class,
    request,
    resource_claim,
    resource_slice,
    using_claims,
)
from streams.engine.groups.upper_bounds import UpperBounds
from streams.kafka.feed import STORED_KINDS
from streams.model.codec.reading import read_event
from streams.model.events import Batch
from streams.model.kinds.registry import FIRST_RELEASE_KINDS
from streams.model.records import Source
from streams.replay.why.text.lines import describe
from tests.devices import OWN, claiming, devices_of, misses, node_with_devices
from tests.scenario import (
    QUOTA_PREFIX,
    Restarting,
    Scenario,
    decisions,
    deleted,
    elastic_quota,
    evictions,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    time_us,
)
from tests.searches import record_searches

CLASS = device_class()
PAIR = device("a", numa=0), device("b", numa=1)
BY_CLASS = "gpu.deviceclass.resource.k8s.io/devices"
IN_TEAM = {QUOTA_PREFIX + "name": "team"}


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


@pytest.mark.parametrize(
    ("requests", "fields", "obstacle"),
    [
        ([request(count=3)], {}, "request gpu needs 3, and the node has 2 of the kinds"),
        ([request("true", f"{OWN}.numa == 1", count=2)], {}, "claim default/p: selector #1 leaves 1 of 2 devices"),
        ([request(f"{OWN}.absent")], {}, 'leaves 0 of 2 devices and faults on 2 (Key not found in map : "absent")'),
        ([request(), request("false", name="nic")], {}, "cannot meet claim p: request nic needs 1"),
        ([request(count=2), request(name="more")], {}, "too few free devices for all the requests together"),
        ([request(count=2)], {"constraints": [{"matchAttribute": f"{DRIVER}/numa"}]}, f"that agree in {DRIVER}/numa"),
    ],
)
def test_why_names_the_request_or_selector_in_the_way(requests, fields, obstacle):
    scenario = Scenario()
    scenario.at(0, CLASS, *node_with_devices("n1", *PAIR), *claiming("p", *requests, **fields))
    assert obstacle in misses(scenario, "p")["n1"]


def test_why_tells_nodes_apart_and_shows_what_each_claim_has(scenario):
    scenario.at(0, CLASS, *node_with_devices("full"), *claiming("first"))
    hot = device("a") | {"taints": [{"key": "hot", "effect": "NoSchedule"}]}
    twice = node_with_devices("twice", device("a"), device("a"))
    scenario.at(1, node("bare"), *node_with_devices("hot", hot), *twice, *claiming("p"))
    unmet = "cannot meet claim p: request gpu needs 1, and selects 1 with 0 free"
    assert misses(scenario, "p") == {
        "bare": "has no devices: no ResourceSlice reaches it",
        "full": unmet,
        "hot": f"{unmet}, with no taint that it does not tolerate",
        "twice": f"has no devices: pool twice of {DRIVER} lists a device twice",
    }
    text = "\n".join(line for name in ("first", "p") for line in describe(scenario.engine.why(f"default/{name}")))
    assert f"claim first is promised: {DRIVER}/full/gpu-0" in text and "claim p is unallocated" in text


def test_a_constraints_attribute_with_no_domain_is_in_the_drivers():
    claim = claiming("p", request(count=2), constraints=[{"matchAttribute": "numa"}])
    records = Scenario().at(0, CLASS, *node_with_devices("n1", *PAIR, device("c", numa=1)), *claim)
    assert devices_of(decisions(records)["p"]) == ["b", "c"]


def test_the_gauge_follows_promises_and_allocations(scenario):
    def free_and_in_use():
        return [scenario.gauge("moorline_devices")[DRIVER, state] for state in ("free", "in_use")]

    claim, user = claiming("p", request(count=2))
    bare, offered = node_with_devices("n1", *PAIR, device("c"))
    decision = decisions(scenario.at(0, CLASS, bare, offered, claim, user))["p"]
    assert free_and_in_use() == [1, 2]
    scenario.at(1, allocated(claim, decision), deleted(user))
    assert free_and_in_use() == [1, 2]
    scenario.at(2, claim)
    assert free_and_in_use() == [3, 0]
    scenario.at(3, deleted(offered))
    assert scenario.gauge("moorline_devices") == {}


def test_a_node_that_comes_after_its_slice_or_moves_into_its_reach_takes_a_waiting_pod(scenario):
    in_rack = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "Exists"}]}]}
    fabric = resource_slice("fabric", [device("a")], nodeName="", nodeSelector=in_rack)
    late, its_slice = node_with_devices("late")
    assert placements(scenario.at(0, CLASS, node("n1"), fabric, its_slice, *claiming("a"), *claiming("b"))) == {}
    assert placements(scenario.at(1, late)) == {"a": "late"}
    assert placements(scenario.at(2, node("n1", labels={"rack": "1"}))) == {"b": "n1"}


def test_a_pod_whose_claim_comes_a_moment_after_it_is_told_what_it_then_waits_for(scenario):
    scenario.at(0, CLASS, *node_with_devices("n1"), *claiming("first"))
    claim, user = claiming("p")
    assert "could not find ResourceClaim" in decisions(scenario.at(1, user))["p"]["message"]
    assert "cannot allocate all claims" in decisions(scenario.at(2, claim))["p"]["message"]
    assert decisions(scenario.at(3, resource_claim("p", request(count=2)))) == {}


def test_only_the_pods_that_a_device_could_go_to_get_a_turn(scenario, monkeypatch):
    first = claiming("first")
    scenario.at(0, CLASS, *node_with_devices("n1"), *first, *(it for n in range(9) for it in claiming(f"p{n}")))
    tried = record_searches(monkeypatch)
    assert placements(scenario.at(1, *map(deleted, first))) == {"p0": "n1"}
    assert placements(scenario.at(2, resource_slice("n1", [device("gpu-0"), device("new")]))) == {"p1": "n1"}
    scenario.at(3, resource_slice("n1", [device("other")], driver="nic.example.com"), resource_claim("unused"))
    assert tried == ["p0", "p1"]


def test_a_freed_device_lets_a_pod_preempt_for_the_cpu_beside_it(scenario):
    holder = claiming("holder")
    scenario.at(0, CLASS, *node_with_devices("n1"), *holder, pod("low", cpu="8", nodeName="n1"))
    urgent = using_claims(pod("urgent", cpu="5", priority=10), "urgent")
    assert evictions(scenario.at(1, resource_claim("urgent"), urgent)) == {}
    assert list(evictions(scenario.at(2, *map(deleted, holder)))) == ["low"]


def test_claims_count_as_listed_whichever_begin_of_the_bridge_comes_last(scenario):
    def full_list(kind, kinds):
        return [{"type": "SYNC", "phase": phase, "kind": kind, "kinds": sorted(kinds)} for phase in ("begin", "end")]

    def list_as_the_bridge(kind):
        return full_list(kind, FIRST_RELEASE_KINDS if kind in FIRST_RELEASE_KINDS else STORED_KINDS)

    scenario.at(0, *(marker for kind in FIRST_RELEASE_KINDS for marker in list_as_the_bridge(kind)))
    waiting = decisions(scenario.at(1, CLASS, *node_with_devices("n1", *PAIR), *claiming("a")))["a"]
    assert "the feed does not list ResourceClaims" in waiting["message"]
    markers = [marker for kind in (*STORED_KINDS, "Namespace") for marker in list_as_the_bridge(kind)]
    assert list(placements(scenario.at(2, *markers, CLASS, *node_with_devices("n1", *PAIR), *claiming("b")))) == ["b"]
    assert not placements(scenario.at(3, *full_list("Namespace", ["Namespace"]), *claiming("c")))


class TestQuota:
    @pytest.fixture(autouse=True)
    def cluster(self, scenario):
        offered = [device(f"gpu-{index}") for index in range(8)]
        team = elastic_quota("team", min={BY_CLASS: "3"}, max={"cpu": "10", BY_CLASS: "3"})
        scenario.at(0, CLASS, *node_with_devices("n1", *offered), team)

    def test_max_limits_the_devices_of_a_class_until_a_pod_goes(self, scenario):
        first, second = (claiming(name, request(count=2), labels=IN_TEAM) for name in "ab")
        records = scenario.at(1, *first, *second, *claiming("c", labels=IN_TEAM))
        assert list(placements(records)) == ["a", "c"]
        waiting = decisions(records)["b"]
        assert waiting["waitReason"] == "WaitingForQuota" and BY_CLASS in waiting["message"]
        (status,) = (each for each in of_kind("QuotaStatus", records) if each["name"] == "team")
        assert [status[amount][BY_CLASS] for amount in ("request", "used", "runtime")] == ["5", "3", "3"]
        assert list(placements(scenario.at(2, *map(deleted, first)))) == ["b"]

    def test_a_shared_claim_counts_once(self, scenario):
        users = [using_claims(pod(name, labels=IN_TEAM), "shared") for name in "abc"]
        assert list(placements(scenario.at(1, resource_claim("shared", request(count=3)), *users))) == ["a", "b", "c"]

    @pytest.mark.parametrize(("most", "placed"), [("3", ["sharer"]), ("2", [])])
    def test_a_nominees_claim_counts_once_and_must_still_be_within_max(self, scenario, most, placed):
        nominee = using_claims(pod("nominee", priority=5, labels=IN_TEAM), "shared")
        team = elastic_quota("team", min={"cpu": "10"}, max={"cpu": "10", BY_CLASS: "3"})
        low = pod("low", cpu="10", nodeName="n1", labels=IN_TEAM)
        assert list(evictions(scenario.at(1, team, low, resource_claim("shared", request(count=3)), nominee))) == [
            "low"
        ]
        team["spec"]["max"][BY_CLASS] = most
        sharer = using_claims(pod("sharer", cpu="0", priority=9, labels=IN_TEAM), "shared")
        assert list(placements(scenario.at(2, team, sharer))) == placed

    def test_all_counts_as_32_and_alternatives_as_their_most(self, scenario):
        options = [{"name": f"n{count}", "deviceClassName": "gpu", "count": count} for count in (1, 4)]
        either = claiming("either", {"name": "gpu", "firstAvailable": options}, labels=IN_TEAM)
        records = scenario.at(1, *either, *claiming("all", request(allocationMode="All"), labels=IN_TEAM))
        assert [each["waitReason"] for each in decisions(records).values()] == ["WaitingForQuota"] * 2
        (status,) = (each for each in of_kind("QuotaStatus", records) if each["name"] == "team")
        assert status["request"][BY_CLASS] == "36"


@pytest.mark.parametrize("depth", [65, 500])
def test_a_claim_whose_config_cannot_be_carried_still_keeps_its_devices(scenario, depth):
    """An API server takes any 10 KiB of JSON. As a dead letter, the claim would leave its device free for another."""
    claim, user = claiming("deep", config=[{"opaque": {"driver": DRIVER, "parameters": "DEEP"}}])
    result = {"request": "gpu", "driver": DRIVER, "pool": "n1", "device": "a"}
    held = claim | {"metadata": {"name": "held"}, "status": {"allocation": {"devices": {"results": [result]}}}}
    texts = (json.dumps(each).replace('"DEEP"', "[" * depth + "]" * depth) for each in (claim, held))
    scenario.run(Batch(time_us(0), [it for text in texts for it in read_event(text.encode(), Source()).events]))
    found = decisions(scenario.at(1, CLASS, *node_with_devices("n1", *PAIR), user, *claiming("other")))
    assert devices_of(found["other"]) == ["b"]
    assert found["deep"]["waitReason"] == "Unsupported" and "nested too deeply" in found["deep"]["message"]


def test_a_huge_count_or_config_keeps_only_its_own_pod_waiting():
    config = [{"opaque": {"driver": DRIVER, "parameters": "x" * 10_000}}] * 26
    events = *claiming("many", request(count=2**63 - 1)), *claiming("wordy", config=config), *claiming("z")
    found = decisions(Scenario().at(0, CLASS, *node_with_devices("n1"), *events))
    assert "cannot allocate all claims" in found["many"]["message"]
    assert "config is too large" in found["wordy"]["message"]
    assert found["z"]["node"] == "n1"


def test_an_unreadable_slice_names_its_field_and_closes_its_own_node_alone():
    bad = node_with_devices("bad", device("a", memory="lots"))
    records = Scenario().at(0, CLASS, *bad, *node_with_devices("good"), *claiming("p"))
    assert [each["field"] for each in of_kind("DeadLetter", records)] == ["spec.devices[0].capacity.memory.value"]
    assert placements(records) == {"p": "good"}


def test_a_cluster_with_no_devices_runs_no_code_of_either_plugin():
    scenario, files = Scenario(), set()
    scenario.at(0, node("n1"))
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        assert placements(scenario.at(1, node("n2"), pod("a", cpu="9"), pod("b", cpu="9"), pod("c", cpu="9")))
        assert list(placements(scenario.at(2, deleted(pod("a"))))) == ["c"]
    finally:
        sys.setprofile(None)
    assert any("node_resources_fit" in name for name in files)
    assert [name for name in files if "/dynamic_resources/" in name or "/device_share/" in name] == []


def test_a_waiting_gang_whose_members_have_a_claim_each_is_sized_up_as_one(monkeypatch):
    scenario, in_gang = Scenario(explain=False), {"scheduling.x-k8s.io/pod-group": "job"}
    gang = [pod_group("job", 30), *(it for index in range(30) for it in claiming(f"m{index}", labels=in_gang))]
    scenario.at(0, CLASS, *node_with_devices("n1", *PAIR), pod("other", nodeName="n1"), *gang)
    asked, most = [], UpperBounds.most
    monkeypatch.setattr(UpperBounds, "most", lambda *arguments: asked.append(1) or most(*arguments))
    assert placements(scenario.at(1, deleted(pod("other")))) == {}
    assert 0 < len(asked) < 5
    offered = [device(f"gpu-{index}") for index in range(10)]
    nodes = [it for name in ("n2", "n3", "n4") for it in node_with_devices(name, *offered)]
    assert len(placements(scenario.at(2, *nodes))) == 30
