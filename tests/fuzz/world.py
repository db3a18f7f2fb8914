"""A small history and a configuration that reach every plugin, as a start for damaging one field at a time."""

import json

from tests.model.samples import (
    NOON,
    OBJECTS,
    PREFERRED,
    REQUIRED,
    container,
    hyper_node,
    manifest,
    pod,
    pod_group,
    quota,
)

LATER = "2026-01-01T12:10:00Z"
_KOORD = "scheduling.koordinator.sh/"
_AMOUNTS = {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "1"}
_ROOM = {"cpu": "4", "memory": "8Gi", "nvidia.com/gpu": "2", "pods": "10"}
_USAGE = {"resources": {"cpu": "1", "memory": "1Gi"}}
_TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
_NODE_TERM = {"matchExpressions": [{"key": "rank", "operator": "Gt", "values": ["0"]}]}


def _node(name):
    annotations = {
        "node.koordinator.sh/raw-allocatable": json.dumps({"cpu": "4"}),
        f"{_KOORD}usage-thresholds": json.dumps({"usageThresholds": {"cpu": 90}, "prodUsageThresholds": {"cpu": 90}}),
    }
    metadata = {"name": name, "labels": {"zone": name, "rank": "1"}, "annotations": annotations}
    return manifest(
        "Node", metadata=metadata, status={"allocatable": _ROOM, "images": [{"names": ["web:1"], "sizeBytes": 10**9}]}
    )


def _pod(name, labels=None, status=None, **spec):
    annotations = {
        f"{_KOORD}load-estimated-scaling-factors": json.dumps({"cpu": 80}),
        f"{_KOORD}load-estimated-seconds-after-pod-scheduled": "60",
        f"{_KOORD}load-estimated-seconds-after-initialized": "60",
        "volcano.sh/task-index": "1",
    }
    labels = {"app": "web", "quota.scheduling.koordinator.sh/name": "x", **(labels or {})}
    metadata = {
        "name": name,
        "creationTimestamp": NOON,
        "resourceVersion": "5",
        "labels": labels,
        "annotations": annotations,
    }
    return pod(
        metadata, status, **{"containers": [container(requests=_AMOUNTS, limits=_AMOUNTS, image="web:1")], **spec}
    )


def _at(time, each, event_type="ADDED"):
    return {"type": event_type, "time": time, "object": each}


_RUNNING = {
    "startTime": NOON,
    "conditions": [
        {"type": each, "status": "True", "lastTransitionTime": NOON} for each in ("PodScheduled", "Initialized")
    ],
}
_METRIC = manifest(
    "NodeMetric",
    "slo.koordinator.sh/v1alpha1",
    {"name": "n1"},
    spec={"metricCollectPolicy": {"reportIntervalSeconds": 60}},
    status={
        "updateTime": NOON,
        "nodeMetric": {
            "nodeUsage": _USAGE,
            "systemUsage": _USAGE,
            "aggregatedNodeUsages": [{"duration": "5m", "usage": {"p95": _USAGE}}],
        },
        "podsMetric": [{"name": "running", "priority": "koord-prod", "podUsage": _USAGE}],
    },
)
_FIRST = [
    _node("n1"),
    _node("n2"),
    _METRIC,
    manifest(
        "NodeMetrics", "metrics.k8s.io/v1beta1", {"name": "n2"}, timestamp=NOON, window="20s", usage=_USAGE["resources"]
    ),
    quota(
        {"annotations": {f"quota.{_KOORD}shared-weight": '{"cpu": "2"}'}},
        min=_AMOUNTS,
        max=dict.fromkeys(_AMOUNTS, "100Gi"),
    ),
    quota({"name": "y"}, min=_AMOUNTS, max=_ROOM),
    hyper_node(("Node", {"regexMatch": {"pattern": "^n"}}), tier=1),
    pod_group(
        api_version="scheduling.volcano.sh/v1beta1",
        minMember=2,
        minResources=_AMOUNTS,
        minTaskMember={"w": 0},
        networkTopology={"highestTierAllowed": 2},
        subGroupPolicy=[{"name": "s", "matchLabelKeys": ["app"], "subGroupSize": 2, "minSubGroups": 1}],
    ),
    manifest("PriorityClass", "scheduling.k8s.io/v1", value=5, globalDefault=True),
    manifest("PodDisruptionBudget", "policy/v1", spec={"selector": {}}, status={"disruptionsAllowed": 1}),
    _pod("running", status=_RUNNING, nodeName="n1", priority=1),
    _pod("w-0", {"scheduling.x-k8s.io/pod-group": "x"}),
    _pod("w-1", {"scheduling.x-k8s.io/pod-group": "x"}),
    _pod(
        "picky",
        {"koordinator.sh/priority-class": "koord-prod"},
        overhead={"cpu": "10m"},
        initContainers=[container("i", {"cpu": "1"}, restartPolicy="Always", ports=[{"hostPort": 80}])],
        affinity={
            "nodeAffinity": {
                REQUIRED: {"nodeSelectorTerms": [_NODE_TERM]},
                PREFERRED: [{"weight": 1, "preference": _NODE_TERM}],
            },
            "podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": _TERM}]},
        },
        topologySpreadConstraints=[
            {"maxSkew": 2, "minDomains": 1, "whenUnsatisfiable": when, **_TERM}
            for when in ("DoNotSchedule", "ScheduleAnyway")
        ],
    ),
]
_REFUSAL = {"apiVersion": "moorline.dev/v1", "kind": "BindResult", "pod": {"name": "picky"}, "bound": False}

HISTORY = [
    {"type": "HEARTBEAT", "time": NOON, "validSeconds": 6000, "sentTime": NOON},
    *_FIRST,
    _at("2026-01-01T12:00:01Z", _REFUSAL),
    _at("2026-01-01T12:00:02Z", _REFUSAL),
    _at("2026-01-01T12:00:05Z", _pod("urgent", priority=100)),
    _pod("lender", {"quota.scheduling.koordinator.sh/name": "y"}),
    _at(LATER, _pod("running"), "DELETED"),
    {"type": "TICK", "time": "2026-01-01T14:00:00Z"},
]
SAMPLES = [*HISTORY, *OBJECTS]

_PERCENTS = {"cpu": 90, "memory": 90}
_ARGS = {
    "LoadAwareScheduling": {
        "nodeMetricExpirationSeconds": 180,
        "usageThresholds": _PERCENTS,
        "prodUsageThresholds": _PERCENTS,
        "resourceWeights": _PERCENTS,
        "dominantResourceWeight": 1,
        "estimatedScalingFactors": _PERCENTS,
        "estimatedSecondsAfterPodScheduled": 30,
        "estimatedSecondsAfterInitialized": 30,
        "allowCustomizeEstimation": True,
        "aggregated": {"scoreAggregationType": "p95", "scoreAggregatedDuration": "5m"},
    },
    "ElasticQuota": {
        "delayEvictTime": "2m",
        "monitorAllQuotas": True,
        "defaultQuotaGroupMax": _ROOM,
        "systemQuotaGroupMax": _ROOM,
    },
    "Coscheduling": {"holdRoomAfterSeconds": 60, "enablePreemption": True},
    "NetworkTopology": {"tiers": [{"nodeLabel": "zone"}]},
    "InterPodAffinity": {"hardPodAffinityWeight": 1},
    "NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated", "resources": [{"name": "memory", "weight": 1}]}},
    "PodTopologySpread": {
        "defaultingType": "List",
        "defaultConstraints": [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],
    },
}
CONFIG = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "podInitialBackoffSeconds": 1,
    "podMaxBackoffSeconds": 2**63 - 1,
    "profiles": [
        {
            "plugins": {"score": {"enabled": [{"name": "LoadAwareScheduling", "weight": 2}]}},
            "pluginConfig": [{"name": name, "args": args} for name, args in _ARGS.items()],
        }
    ],
}
POLICY = {"type": "POLICY", "config": CONFIG}
