"""Builders of ordinary Kubernetes JSON, for the demo, tests and benchmarks."""

from collections.abc import Mapping, Sequence
from typing import Any

from streams.model.base.times import format_time
from streams.model.records import API_VERSION

Json = dict[str, Any]
Quantities = Mapping[str, str]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "nvidia.com/gpu"
POD_GROUP = "scheduling.x-k8s.io/pod-group"  # a pod's label
QUEUE_NAME = "volcano.sh/queue-name"
QUOTA_NAME = "quota.scheduling.koordinator.sh/name"  # a pod's label


def node(
    name: str,
    cpu: str = "16",
    memory: str = "64Gi",
    *,
    labels: Mapping[str, str] | None = None,
    resources: Quantities | None = None,
    **spec: Any,
) -> Json:
    """`resources` are further allocatable ones, such as GPUs."""
    room = {"cpu": cpu, "memory": memory, "pods": "110", **(resources or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec,
        "status": {"capacity": room, "allocatable": room},
    }


def pod(
    name: str,
    cpu: str = "500m",
    memory: str = "1Gi",
    *,
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    resources: Quantities | None = None,
    metadata: Mapping[str, Any] | None = None,
    **spec: Any,
) -> Json:
    """`resources` are further requests. Other keywords are fields of the spec, such as `nodeName`."""
    amounts: Json = {"requests": {"cpu": cpu, "memory": memory, **(resources or {})}}
    if resources:
        amounts["limits"] = dict(resources)  # the API server refuses an extended resource without its limit
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": dict(labels or {}), **(metadata or {})},
        "spec": {"containers": [{"name": "app", "image": "app:1", "resources": amounts}], **spec},
    }


def controlled_by(name: str, kind: str = "ReplicaSet") -> Json:
    """For a pod's `metadata`."""
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}]}


def node_metric(
    name: str,
    time_us: int,
    cpu: str,
    memory: str = "0",
    *,
    pods: Mapping[str, Quantities] | None = None,
    interval_seconds: int = 60,
) -> Json:
    """A koordlet's report. `pods` holds the usage of each `namespace/name` that it lists."""
    listed = []
    for key, usage in (pods or {}).items():
        namespace, _, pod_name = key.partition("/")
        listed.append({"namespace": namespace, "name": pod_name, "podUsage": {"resources": dict(usage)}})
    return {
        "apiVersion": "slo.koordinator.sh/v1alpha1",
        "kind": "NodeMetric",
        "metadata": {"name": name},
        "spec": {"metricCollectPolicy": {"reportIntervalSeconds": interval_seconds}},
        "status": {
            "updateTime": format_time(time_us),
            "nodeMetric": {"nodeUsage": {"resources": {"cpu": cpu, "memory": memory}}},
            "podsMetric": listed,
        },
    }


def quota(name: str, minimum: Quantities, maximum: Quantities, *, parent: str = "", is_parent: bool = False) -> Json:
    labels = {"quota.scheduling.koordinator.sh/is-parent": str(is_parent).lower()}
    if parent:
        labels["quota.scheduling.koordinator.sh/parent"] = parent
    return {
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {"name": name, "namespace": "default", "labels": labels},
        "spec": {"min": dict(minimum), "max": dict(maximum)},
    }


def queue(name: str, **spec: Any) -> Json:
    return {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def pod_group(name: str, min_member: int, **spec: Any) -> Json:
    """Volcano's, which alone has `networkTopology`."""
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"minMember": min_member, **spec},
    }


def hyper_node(name: str, tier: int, members: Sequence[str]) -> Json:
    """The members of tier 1 are nodes, and those of a higher tier are HyperNodes."""
    kind = "Node" if tier == 1 else "HyperNode"
    listed = [{"type": kind, "selector": {"exactMatch": {"name": member}}} for member in members]
    return {
        "apiVersion": "topology.volcano.sh/v1alpha1",
        "kind": "HyperNode",
        "metadata": {"name": name},
        "spec": {"tier": tier, "members": listed},
    }


def disruption_budget(name: str, allowed: int, **labels: str) -> Json:
    """For the pods with these labels; with none, for all in its namespace."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": labels}},
        "status": {"disruptionsAllowed": allowed},
    }


def bind_result(decision: Json, *, bound: bool = True, message: str = "") -> Json:
    """A binder's answer to a Decision."""
    return {
        "apiVersion": API_VERSION,
        "kind": "BindResult",
        "decision": decision["id"],
        "pod": decision["pod"],
        "node": decision["node"],
        "bound": bound,
        "message": message,
    }


def eviction_result(eviction: Json, *, evicted: bool = True, message: str = "") -> Json:
    """A binder's answer to an Eviction."""
    return {
        "apiVersion": API_VERSION,
        "kind": "EvictionResult",
        "eviction": eviction["id"],
        "pod": eviction["pod"],
        "evicted": evicted,
        "message": message,
    }


def binder_status(*writes: str) -> Json:
    return {"apiVersion": API_VERSION, "kind": "BinderStatus", "writes": list(writes)}


def bound_to(node_name: str, pending: Json) -> Json:
    return {**pending, "spec": {**pending["spec"], "nodeName": node_name}}


def deleted(manifest: Json) -> Json:
    return {"type": "DELETED", "object": manifest}


def key_of(reference: Mapping[str, Any]) -> str:
    """`namespace/name`, from a pod's metadata or from the `pod` of a record."""
    return f"{reference['namespace']}/{reference['name']}"
