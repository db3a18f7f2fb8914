import json

import pytest

from streams.model.kinds.node.objects import PodUsage, UsageThresholds
from tests.model.samples import NOON, NOON_US, manifest, node_metric, only, quota, rejected, stored

Q = "quota.scheduling.koordinator.sh/"
MINUTE_US = 60_000_000

STORAGE = "storage.k8s.io/v1"


def node(annotations=None, **status):
    return manifest("Node", metadata={"annotations": annotations}, status=status)


def test_capacity_stands_in_only_for_an_absent_allocatable():
    assert stored(node(capacity={"cpu": 4})).allocatable == {"cpu": 4000}
    assert stored(node(capacity={"cpu": 4, "pods": 9}, allocatable={"cpu": 3})).allocatable == {"cpu": 3000}


def test_a_slim_node_keeps_its_images_and_drops_its_heartbeat():
    images = [{"names": ["a:1", "a@sha256:0"], "sizeBytes": 9}]
    event = only(node(images=images, conditions=[{"type": "Ready", "lastHeartbeatTime": NOON}]))
    assert json.loads(event.source)["status"] == {"images": images}
    assert event.object.image_bytes == {"a:1": 9, "a@sha256:0": 9}


@pytest.mark.parametrize(("text", "expected"), [('{"cpu": "2"}', {"cpu": 2000}), ('{"cpu": "x"}', {}), ("[", {})])
def test_raw_allocatable(text, expected):
    assert stored(node({"node.koordinator.sh/raw-allocatable": text})).raw_allocatable == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"usageThresholds": {"cpu": 120}}, UsageThresholds(whole=(("cpu", 120),))),
        ({"aggregatedUsage": {"usageThresholds": {"cpu": 1}}}, UsageThresholds()),
        (
            {"aggregatedUsage": {"usageThresholds": {"cpu": 1}, "usageAggregationType": "p95"}},
            UsageThresholds(aggregated=(("cpu", 1),), aggregation_type="p95"),
        ),
        ({"usageThresholds": {"cpu": 1}, "prodUsageThresholds": {"cpu": "1"}}, None),
        ({"usageThresholds": {"cpu": 1}, "aggregatedUsage": {"usageAggregatedDuration": "1d"}}, None),
    ],
)
def test_a_nodes_own_thresholds(given, expected):
    assert stored(node({"scheduling.koordinator.sh/usage-thresholds": json.dumps(given)})).usage_thresholds == expected


def test_a_koordlet_report_leaves_out_empty_entries():
    usage = {"resources": {"cpu": "1500000001n"}}
    aggregates = [{"duration": "300s", "usage": {"p95": usage, "avg": {"resources": {}}}}]
    pods = [{"namespace": "ml", "name": "a", "priority": "koord-prod", "podUsage": usage}, {"name": "b"}]
    report = stored(node_metric(updateTime=NOON, nodeMetric={"aggregatedNodeUsages": aggregates}, podsMetric=pods))
    assert (report.updated_us, report.interval_us, report.usage) == (NOON_US, MINUTE_US, {})
    assert report.aggregates == {("p95", 5 * MINUTE_US): {"cpu": 1501}}
    assert report.pods == {"ml/a": PodUsage({"cpu": 1501}, prod=True)}
    assert stored(node_metric()).usage is None


@pytest.mark.parametrize(("window", "minutes"), [("20.04s", 1), ("2m", 2)])
def test_a_metrics_server_report_covers_at_least_a_minute(window, minutes):
    report = stored(manifest("NodeMetrics", "metrics.k8s.io/v1beta1", window=window, usage={"cpu": 1}))
    assert (report.kind, report.interval_us, report.usage) == ("NodeMetric", minutes * MINUTE_US, {"cpu": 1000})


@pytest.mark.parametrize(
    ("text", "weights"),
    [("", {"a": 4, "b": 8}), ('{"a": 0, "c": 1}', {"a": 0, "b": 8}), ('{"a": 0, "b": "0"}', {"a": 4, "b": 8})],
)
def test_quota_weights_default_to_max(text, weights):
    assert stored(quota({"annotations": {Q + "shared-weight": text}}, max={"a": 4, "b": 8})).weights == weights


def test_only_a_scheduler_plugins_leaf_serves_its_own_namespace_by_default():
    plugins = "scheduling.x-k8s.io/v1alpha1"
    assert stored(quota({"namespace": "ml"}, plugins)).namespaces == ("ml",)
    assert stored(quota({"annotations": {Q + "namespaces": "[]"}}, plugins)).namespaces == ()
    assert stored(quota({"labels": {Q + "is-parent": "true"}}, plugins)).namespaces == ()
    assert stored(quota()).namespaces == ()


def test_a_volume_ignores_the_node_name_and_splits_its_zones():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    volume = stored(manifest("PersistentVolume", "v1", {"labels": {"topology.kubernetes.io/zone": "a__b"}}, spec=spec))
    (found,) = volume.node_affinity
    assert (found.on_name, [requirement.accepts(None) for requirement in found.on_labels]) == ((), [True])
    assert volume.zones == (("topology.kubernetes.io/zone", ("a", "b")),)


def test_a_claim():
    metadata = {
        "annotations": {"pv.kubernetes.io/bind-completed": "yes"},
        "ownerReferences": [{"uid": "a"}, {"uid": "b", "controller": True}],
    }
    spec = {"accessModes": ["ReadWriteOncePod"]}
    claim = stored(manifest("PersistentVolumeClaim", "v1", metadata, spec=spec, status={"phase": "Lost"}))
    assert (claim.bind_completed, claim.controller_uid, claim.lost, claim.size_bytes) == (True, "b", True, None)


def test_a_namespace_carries_its_name_as_a_label():
    assert stored(manifest("Namespace")).labels == {"kubernetes.io/metadata.name": "x"}


@pytest.mark.parametrize(
    ("event", "field"),
    [
        (node(allocatable={"memory": "1GB"}), "status.allocatable.memory"),
        (manifest("Node", spec={"taints": [{"effect": "NoSchedul"}]}), "spec.taints[0].effect"),
        (node_metric(updateTime="now"), "status.updateTime"),
        (
            node_metric(podsMetric=[{"podUsage": {"resources": {"cpu": -1}}}]),
            "status.podsMetric[0].podUsage.resources.cpu",
        ),
        (manifest("NodeMetrics", "metrics.k8s.io/v1beta1", window=20), "window"),
        (manifest("PersistentVolume", spec={"capacity": {"storage": "1GB"}}), "spec.capacity.storage"),
        (manifest("PersistentVolume", spec={"volumeMode": "block"}), "spec.volumeMode"),
        (
            manifest("PersistentVolumeClaim", spec={"resources": {"requests": {"storage": -1}}}),
            "spec.resources.requests.storage",
        ),
        (
            manifest("StorageClass", STORAGE, allowedTopologies=[{"matchLabelExpressions": [{"values": ["a"]}]}]),
            "allowedTopologies[0].matchLabelExpressions[0].key",
        ),
        (
            manifest("CSINode", STORAGE, spec={"drivers": [{"name": "d", "allocatable": {"count": -1}}]}),
            "spec.drivers[0].allocatable.count",
        ),
        (manifest("CSIDriver", STORAGE, spec={"storageCapacity": "yes"}), "spec.storageCapacity"),
        (manifest("VolumeAttachment", STORAGE, spec={"attacher": "d"}), "spec.nodeName"),
        (manifest("CSIStorageCapacity", STORAGE, storageClassName="c", maximumVolumeSize="1GB"), "maximumVolumeSize"),
        (manifest("CSIStorageCapacity", STORAGE), "storageClassName"),
        ({"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "writes": "volumes"}, "writes"),
        (quota(max={"cpu": -1}), "spec.max.cpu"),
        (quota(min={"cpu": 2}, max={"cpu": 1}), "spec.min.cpu"),
        (quota(min={"cpu": 0}), "spec.min.cpu"),
        (quota({"annotations": {Q + "shared-weight": '{"cpu": -1}'}}), f"metadata.annotations.{Q}shared-weight"),
        (quota({"annotations": {Q + "namespaces": "[1]"}}), f"metadata.annotations.{Q}namespaces"),
        (quota({"labels": {Q + "parent": "x"}}), f"metadata.labels.{Q}parent"),
        (manifest("PodDisruptionBudget", "policy/v1", status={"disruptionsAllowed": -1}), "status.disruptionsAllowed"),
    ],
)
def test_faults(event, field):
    assert rejected(event).field == field
