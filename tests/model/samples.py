"""Small manifests of every kind, and ways to read them."""

import json

from streams.model.codec.reading import read_event
from streams.model.events import Rejected, Upsert
from streams.model.records import Source

FILE = Source(file="events.jsonl", line=3)
KAFKA = Source(topic="moorline.pods", partition=0, offset=7)
NOON = "2026-01-01T12:00:00Z"
NOON_US = 1_767_268_800_000_000
MIB = 2**20
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def manifest(kind, api_version="v1", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x", **(metadata or {})}, **fields}


def container(name="c", requests=None, limits=None, **fields):
    return {"name": name, "resources": {"requests": requests or {}, "limits": limits or {}}, **fields}


def pod(metadata=None, status=None, **spec):
    return manifest("Pod", "v1", metadata, spec={"containers": [container()], **spec}, status=status or {})


def pod_group(metadata=None, api_version="scheduling.x-k8s.io/v1alpha1", **spec):
    return manifest("PodGroup", api_version, metadata, spec=spec)


def quota(metadata=None, api_version="scheduling.sigs.k8s.io/v1alpha1", **spec):
    return manifest("ElasticQuota", api_version, metadata, spec=spec)


def hyper_node(*members, **spec):
    members = [{"type": kind, "selector": selector} for kind, selector in members]
    return manifest("HyperNode", "topology.volcano.sh/v1alpha1", spec={"members": members, **spec})


def node_metric(**status):
    return manifest("NodeMetric", "slo.koordinator.sh/v1alpha1", status=status)


def read(event, source=FILE, **options):
    return read_event(event if isinstance(event, bytes) else json.dumps(event).encode(), source, **options)


def only(event, source=FILE, **options):
    (found,) = read(event, source, **options).events
    return found


def stored(event):
    found = only(event)
    assert isinstance(found, Upsert), found
    return found.object


def rejected(event, source=FILE, **options):
    found = only(event, source, **options)
    assert isinstance(found, Rejected), found
    return found


_SELECTOR = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": "Exists"}]}
_NODE_TERM = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
_POD_TERM = {"topologyKey": "zone", "labelSelector": _SELECTOR, "matchLabelKeys": ["app"]}
_USAGE = {"resources": {"cpu": "1500000001n", "memory": "1Gi"}}
_POD_ID = {"namespace": "ml", "name": "w-0", "uid": "u"}
_DRA = "resource.k8s.io/v1"
_CONFIG = {"opaque": {"driver": "d", "parameters": {"share": 0.5, "modes": ["a b", None]}}}
_GPU = {"name": "0", "attributes": {"numa": {"int": 0}}, "capacity": {"memory": {"value": "80Gi"}}}

OBJECTS = [
    pod(
        {
            "namespace": "ml",
            "uid": "u",
            "resourceVersion": "12",
            "creationTimestamp": NOON,
            "labels": {"app": "web", "pod-group.scheduling.sigs.k8s.io/name": "job"},
            "annotations": {"gang.scheduling.koordinator.sh/min-available": "2", "note": "unread"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}],
        },
        {
            "phase": "Running",
            "startTime": NOON,
            "conditions": [{"type": "PodScheduled", "status": "True", "lastTransitionTime": NOON}],
            "containerStatuses": [{"name": "c", "resources": {"requests": {"cpu": "2"}}}],
        },
        nodeName="n1",
        containers=[container(requests={"cpu": 0.5}, image="web", ports=[{"hostPort": 80}])],
        initContainers=[container("i", limits={"memory": "1Gi"})],
        tolerations=[{"operator": "Exists"}],
        volumes=[{"name": "token", "projected": {}}, {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {}}}],
        affinity={
            "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [_NODE_TERM]}},
            "podAntiAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": _POD_TERM}]},
        },
        topologySpreadConstraints=[{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **_POD_TERM}],
    ),
    manifest(
        "Node",
        metadata={"labels": {"zone": "a"}, "annotations": {"node.koordinator.sh/raw-allocatable": '{"cpu": "2"}'}},
        spec={"taints": [{"key": "gpu", "effect": "NoSchedule"}]},
        status={"allocatable": {"cpu": 4}, "capacity": {"cpu": 5}, "images": [{"names": ["a:1"], "sizeBytes": 9}]},
    ),
    node_metric(
        updateTime=NOON,
        nodeMetric={"nodeUsage": _USAGE, "aggregatedNodeUsages": [{"duration": "5m0s", "usage": {"p95": _USAGE}}]},
        podsMetric=[{"namespace": "ml", "name": "w-0", "priority": "koord-prod", "podUsage": _USAGE}],
    ),
    manifest("NodeMetrics", "metrics.k8s.io/v1beta1", timestamp=NOON, window="20.04s", usage={"cpu": "1"}),
    quota(min={"cpu": 1}, max={"cpu": "1844674407370955161"}),
    pod_group(minMember=2, networkTopology={"highestTierAllowed": 1}, subGroupPolicy=[{"labelSelector": _SELECTOR}]),
    hyper_node(("Node", {"regexMatch": {"pattern": "^n"}}), ("HyperNode", {"exactMatch": {"name": "r"}}), tier=2),
    manifest("Namespace", metadata={"labels": {"team": "ml"}}),
    manifest("PriorityClass", "scheduling.k8s.io/v1", value=-5, globalDefault=True),
    manifest("PodDisruptionBudget", "policy/v1", spec={"selector": {}}, status={"disruptedPods": {"w-0": NOON}}),
    manifest("PersistentVolume", spec={"nodeAffinity": {"required": {"nodeSelectorTerms": [_NODE_TERM]}}}),
    manifest("PersistentVolumeClaim", spec={"volumeName": "v", "accessModes": ["ReadWriteOncePod"]}),
    manifest("StorageClass", "storage.k8s.io/v1", volumeBindingMode="WaitForFirstConsumer"),
    manifest("CSINode", "storage.k8s.io/v1", spec={"drivers": [{"name": "d", "allocatable": {"count": 8}}]}),
    manifest("CSIDriver", "storage.k8s.io/v1", spec={"storageCapacity": True}),
    manifest("VolumeAttachment", "storage.k8s.io/v1", spec={"attacher": "d", "nodeName": "n1"}),
    manifest("CSIStorageCapacity", "storage.k8s.io/v1", storageClassName="x", nodeTopology={}, capacity=1.5),
    manifest("Queue", "scheduling.volcano.sh/v1beta1", spec={"capability": {"cpu": 4}}, status={"state": "Open"}),
    manifest("Workload", "scheduling.k8s.io/v1alpha1", spec={"podGroups": [{"name": "a", "policy": {"basic": {}}}]}),
    manifest("DeviceClass", _DRA, spec={"selectors": [{"cel": {"expression": "true"}}], "config": [_CONFIG]}),
    manifest("ResourceSlice", _DRA, spec={"driver": "d", "pool": {"name": "p"}, "allNodes": True, "devices": [_GPU]}),
    manifest(
        "ResourceClaim",
        _DRA,
        spec={"devices": {"requests": [{"name": "g", "exactly": {"deviceClassName": "gpu"}}], "config": [_CONFIG]}},
        status={"allocation": {"devices": {"results": [{"request": "g", "driver": "d", "pool": "p", "device": "0"}]}}},
    ),
    manifest("Device", "scheduling.koordinator.sh/v1alpha1", spec={"devices": [{"type": "gpu", "minor": 0}]}),
    manifest("Service", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]}),
]
OTHER_EVENTS = [
    *[{"type": "DELETED", "object": each} for each in OBJECTS],
    {"apiVersion": "moorline.dev/v1", "kind": "BindResult", "pod": _POD_ID, "bound": False, "decision": "d"},
    {"apiVersion": "moorline.dev/v1", "kind": "EvictionResult", "pod": _POD_ID, "evicted": True, "message": "a\nb"},
    {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "schedulerName": "moorline", "writes": ["volumes"]},
    {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "writes": []},
    {"type": "SYNC", "phase": "begin", "kind": "NodeMetrics", "kinds": ["Node", "NodeMetrics"], "list": "7"},
    {"type": "SYNC", "phase": "begin", "kind": "Pod", "kinds": []},
    {"type": "SYNC", "phase": "end", "kind": "Pod"},
    {"type": "HEARTBEAT", "validSeconds": 0.3, "sentTime": "2026-01-01T00:00:00.000001Z"},
    {"type": "HEARTBEAT", "validSeconds": 60},
    {"type": "PAUSE"},
    {"type": "REMOVE"},
    {"type": "RESUME"},
    {"type": "POLICY", "config": {"kind": "KubeSchedulerConfiguration", "note": "é"}, "shadow": True},
    {"type": "POLICY", "config": None},
    {"type": "AWAIT_POLICY"},
    {"type": "LOSS", "source": {"topic": "moorline.pods", "partition": 1, "offset": 40}, "count": 7},
    {"type": "BEHIND"},
    {"type": "CLOCK", "now": "2026-01-01T00:00:00Z"},
    {"type": "SET_ASIDE", "message": "KeyError: 'n1'"},
    {"type": "BRING_BACK"},
    {"type": "CHECKPOINT", "part": 1, "parts": 2, "rows": [["progress", "clock", {"nowUs": 0}]]},
    {
        "type": "REJECTED",
        "source": {"topic": "moorline.pods", "partition": 0, "offset": 0},
        "field": "spec",
        "message": "wrong",
        "payload": "{",
        "key": "ml/w-0",
        "subject": {"kind": "Pod", "nodeName": "n1", **_POD_ID},
    },
]
EVENTS = OBJECTS + OTHER_EVENTS


def label(event):
    return "-".join(filter(None, (event.get("type"), event.get("object", event).get("kind"))))
