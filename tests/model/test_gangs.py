import json

import pytest

from streams.model.kinds.gang.objects import GangDefinition, Membership, TopologyRequest
from tests.model.samples import hyper_node, pod, pod_group, rejected, stored

KOORD = "gang.scheduling.koordinator.sh/"
MINIMUM = "pod-group.scheduling.sigs.k8s.io/min-available"
SOFT = TopologyRequest()


def membership(labels=None, annotations=None, **metadata):
    return stored(pod({"labels": labels, "annotations": annotations, **metadata})).membership


def definition(annotations=None, **spec):
    return stored(pod_group({"annotations": annotations}, **spec)).definition


def test_the_first_key_with_a_value_names_the_gang():
    labels = {"scheduling.x-k8s.io/pod-group": "", "pod-group.scheduling.sigs.k8s.io": "a"}
    annotations = {KOORD + "name": "b", "volcano.sh/task-spec": "worker", "volcano.sh/task-index": "3"}
    annotations[KOORD + "network-topology-index"] = "first"
    assert membership(labels, annotations) == Membership("default/a", task="worker", index=3)
    assert membership({"app": "web"}, {"volcano.sh/task-spec": "worker"}) is None


def test_an_inline_gang_takes_its_minimum_from_the_label_before_the_annotation():
    annotations = {KOORD + "name": "job", KOORD + "min-available": "4"}
    assert membership(None, annotations).definition == GangDefinition(min_member=4)
    assert membership({MINIMUM: "02"}, annotations).definition.min_member == 2


@pytest.mark.parametrize("minimum", ["", "-1", "+1", "two", "2147483648"])
def test_a_bad_minimum_is_the_gangs_fault_and_no_dead_letter(minimum):
    found = membership({MINIMUM: minimum}, {KOORD + "name": "job", KOORD + "min-available": "4"})
    assert found.definition is None
    assert f'"{minimum}"' in found.fault


@pytest.mark.parametrize(
    ("text", "linked", "invalid"),
    [("", (), False), ("[]", (), False), ('["a/b"]', ("a/b",), False), ('["b"]', (), True), ("null", (), True)],
)
def test_groups(text, linked, invalid):
    found = definition({KOORD + "groups": text})
    assert (found.linked_gangs, KOORD + "groups" in found.fault) == (linked, invalid)


def test_a_pod_group():
    policies = {KOORD + "match-policy": "eager", "pod-group.scheduling.sigs.k8s.io/match-policy": "only-waiting"}
    found = definition(policies, minMember=2, minTaskMember={"a": 2}, minResources={"cpu": 1, "count/pods": 2})
    assert (found.match_policy, found.min_task_member, found.min_resources) == ("only-waiting", {"a": 2}, {"cpu": 1000})
    assert definition(minMember=2, minTaskMember={"a": 2, "b": 1}).min_task_member == {}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"highestTierAllowed": 0, "highestTierName": "rack"}, TopologyRequest(highest_tier=0)),
        ({"highestTierName": "rack"}, TopologyRequest(tier_names=("rack",))),
        ({"mode": "soft", "highestTierAllowed": 1}, SOFT),
        ({"mode": "hard"}, SOFT),
    ],
)
def test_a_request_in_the_spec_comes_before_the_annotation(given, expected):
    assert definition({KOORD + "network-topology-spec": "{"}, networkTopology=given).topology == expected


def test_koordinators_request():
    def request(**strategies):
        rules = [{"layer": layer, "strategy": strategy} for layer, strategy in strategies.items()]
        return definition({KOORD + "network-topology-spec": json.dumps({"gatherStrategy": rules})}).topology

    assert request(rack="PreferGather", spine="MustGather") == TopologyRequest(tier_names=("spine",))
    assert request(ClusterTopologyLayer="MustGather") == SOFT
    assert "network-topology-spec" in request(rack="Must").fault


def test_volcanos_annotations_imply_a_gang():
    def member(mode, tier, **metadata):
        annotations = {"volcano.sh/network-topology-mode": mode, "volcano.sh/network-topology-highest-tier": tier}
        return membership(None, annotations, **metadata)

    owners = [{"uid": "o", "controller": True}]
    expected = Membership("default/podgroup-o", implied=True, topology=TopologyRequest(highest_tier=2))
    assert member("HARD", "2", uid="u", ownerReferences=owners) == expected
    assert (member("Soft", "2").topology, member("soft", None).gang) == (SOFT, "default/podgroup-x")
    assert '"firm"' in member("firm", "2").topology.fault
    assert '"top"' in member(None, "top").topology.fault


def test_a_hyper_node():
    found = stored(
        hyper_node(
            ("Node", {"exactMatch": {"name": "n0"}}),
            ("Node", {"regexMatch": {"pattern": r"^gpu-\pN"}}),
            ("Node", {"labelMatch": {}}),
            ("HyperNode", {"exactMatch": {"name": "rack"}}),
            ("HyperNode", {"regexMatch": {"pattern": "rack"}}),
        )
    )
    assert (found.node_names, found.node_patterns, found.node_selectors) == (("n0",), (r"^gpu-\pN",), ())
    assert (found.children, found.ignored_members) == (("rack",), ("spec.members[4]",))


@pytest.mark.parametrize(
    ("event", "field"),
    [
        (pod_group(minMember=1.5), "spec.minMember"),
        (pod_group(minTaskMember={"worker": -1}), "spec.minTaskMember.worker"),
        (pod_group(minResources={"cpu": "lots"}), "spec.minResources.cpu"),
        (pod_group(networkTopology={"mode": "firm"}), "spec.networkTopology.mode"),
        (pod_group(subGroupPolicy=[{"subGroupSize": 0}]), "spec.subGroupPolicy[0].subGroupSize"),
        (hyper_node(tier=-1), "spec.tier"),
        (hyper_node(("Rack", {"labelMatch": {}})), "spec.members[0].type"),
        (hyper_node(("Node", {})), "spec.members[0].selector"),
        (hyper_node(("Node", {"labelMatch": {}, "exactMatch": {"name": "a"}})), "spec.members[0].selector"),
        (hyper_node(("Node", {"regexMatch": {"pattern": "(?=a)"}})), "spec.members[0].selector.regexMatch.pattern"),
    ],
)
def test_faults(event, field):
    assert rejected(event).field == field


@pytest.mark.parametrize(("mode", "goes_whole"), [("PodGroup", True), ({"all": {}}, True), ("Pod", False)])
def test_either_form_of_disruption_mode_is_read_beside_a_value_that_needs_forgiving(mode, goes_whole):
    spec = {"schedulingPolicy": {"gang": {"minCount": 2}}, "disruptionMode": mode}
    group = pod_group({"labels": {"version": 2}}, "scheduling.k8s.io/v1alpha2", **spec)
    assert stored(group).definition.goes_whole == goes_whole
