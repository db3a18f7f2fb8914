"""Tolerations that compare, declared features, and what no node can give."""

import pytest

from streams.engine.placement.rule import Rule
from tests.model.samples import container, manifest, rejected
from tests.model.samples import pod as bare_pod
from tests.scenario import Scenario, decisions, node, placements, pod, policy

RESTARTING = [container(restartPolicyRules=[{"action": "Restart"}, {"action": "RestartAllContainers"}])]
RESOURCE_SPEC = {"scheduling.koordinator.sh/resource-spec": "{}"}


@pytest.mark.parametrize(
    ("taint", "operator", "value", "is_tolerated"),
    [
        ("950", "Gt", "99", True),
        ("950", "Gt", "950", False),
        ("-3", "Lt", "2", True),
        ("950", "Lt", "950", False),
        ("high", "Gt", "1", False),
        ("", "Lt", "1", False),
        ("2", "Gt", "1.5", False),
        ("9" * 1000, "Gt", "1", False),
        ("950", "Greater", "950", True),
    ],
)
def test_a_toleration_compares_integers(taint, operator, value, is_tolerated):
    tainted = node("n1", taints=[{"key": "sla", "value": taint, "effect": "NoSchedule"}])
    records = Scenario().at(0, tainted, pod("p", tolerations=[{"key": "sla", "operator": operator, "value": value}]))
    assert placements(records) == ({"p": "n1"} if is_tolerated else {})


def declaring(*features):
    made = node("n1")
    made["status"]["declaredFeatures"] = features
    return made


@pytest.mark.parametrize(
    ("spec", "feature"),
    [
        ({"containers": RESTARTING}, "RestartAllContainersOnContainerExits"),
        ({"initContainers": RESTARTING}, "RestartAllContainersOnContainerExits"),
        ({"hostNetwork": True, "hostUsers": False}, "UserNamespacesHostNetworkSupport"),
    ],
)
def test_a_pod_waits_until_a_node_declares_its_feature(spec, feature):
    scenario = Scenario()
    waiting = decisions(scenario.at(0, declaring("Other"), pod("p", **spec)))["p"]
    assert waiting["status"] == "UnschedulableAndUnresolvable"
    assert [reason["plugin"] for reason in waiting["reasons"]] == ["NodeDeclaredFeatures"]
    assert placements(scenario.at(1, declaring("Other", feature))) == {"p": "n1"}


@pytest.mark.parametrize("spec", [{"hostNetwork": True}, {"hostUsers": False}])
def test_half_of_a_feature_needs_nothing(spec):
    assert placements(Scenario().at(0, node("n1"), pod("p", **spec))) == {"p": "n1"}


def test_the_filter_can_be_disabled():
    off = policy({"plugins": {"filter": {"disabled": [{"name": "NodeDeclaredFeatures"}]}}})
    assert placements(Scenario().at(0, off, node("n1"), pod("p", containers=RESTARTING))) == {"p": "n1"}


def test_malformed_features_name_their_field():
    assert rejected(manifest("Node", status={"declaredFeatures": "all"})).field == "status.declaredFeatures"
    assert rejected(pod("p", hostUsers="no")).field == "spec.hostUsers"


def of_qos_class(qos_class, annotations):
    return bare_pod({"labels": {"koordinator.sh/qosClass": qos_class}, "annotations": annotations})


CLAIM = manifest("PersistentVolumeClaim", spec={"storageClassName": "x"})
WITH_CLAIM = bare_pod(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "x"}}])
LATE_CLASS = manifest("StorageClass", "storage.k8s.io/v1", volumeBindingMode="WaitForFirstConsumer")
OLD_BINDER = {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "writes": []}


@pytest.mark.parametrize(
    ("events", "plugin", "wait_reason"),
    [
        ([bare_pod(containers=[container(limits={"koordinator.sh/rdma": 100})])], "DeviceShare", "Unsupported"),
        ([of_qos_class("LSE", RESOURCE_SPEC)], "NodeNUMAResource", "Unsupported"),
        ([of_qos_class("LSR", RESOURCE_SPEC)], "NodeNUMAResource", "Unsupported"),
        ([bare_pod(resourceClaims=[{"name": "gpu"}]), OLD_BINDER], "DynamicResources", "Unsupported"),
        ([bare_pod(resourceClaims=[{"name": "gpu"}])], "DynamicResources", "Unschedulable"),
        ([CLAIM, LATE_CLASS, WITH_CLAIM, OLD_BINDER], "VolumeBinding", "Unsupported"),
        ([CLAIM, WITH_CLAIM], "VolumeBinding", "Unschedulable"),
    ],
)
def test_a_refusal_says_whether_moorline_lacks_the_feature(events, plugin, wait_reason):
    scenario = Scenario()
    assert decisions(scenario.at(0, node("n1"), *events))["x"]["status"] == "UnschedulableAndUnresolvable"
    waiting = scenario.engine.cluster.pods["default/x"]
    refusals = (rule.admit(waiting) for rule in scenario.engine.cluster.plugins.overriding(Rule.admit))
    assert [(each.plugin, each.wait_reason) for each in refusals if each] == [(plugin, wait_reason)]


@pytest.mark.parametrize("asking", [of_qos_class("LS", RESOURCE_SPEC), of_qos_class("LSE", {})])
def test_a_cpu_set_takes_both_the_annotation_and_the_class(asking):
    assert placements(Scenario().at(0, node("n1"), asking)) == {"x": "n1"}
