"""Builds a pod's Shape."""

import re
from functools import lru_cache
from sys import intern
from typing import Literal

import msgspec
from msgspec import Struct

from streams.model.base import limits
from streams.model.base.cloud_disks import find_attachable
from streams.model.base.faults import check_count
from streams.model.base.fields import read_embedded
from streams.model.base.gpu_names import GPU_ISOLATION_PROVIDER, OLDER_GPU_NAMES
from streams.model.base.meta import Count
from streams.model.base.selectors.objects import Labels
from streams.model.base.selectors.read import build_node_affinity, require_labels
from streams.model.base.times import SECOND_US
from streams.model.kinds.pod import wire
from streams.model.kinds.pod.affinity import build_pod_affinity, build_spread_constraint
from streams.model.kinds.pod.devices import GPU_HINTS, USUAL_RESOURCES, rename_older_gpus
from streams.model.kinds.pod.objects import (
    Claim,
    Controller,
    Disk,
    HostPort,
    LoadHints,
    Shape,
    Toleration,
    TolerationOperator,
)
from streams.model.kinds.pod.requests import Resize, lasting_containers, read_demand

_PRIORITY_CLASS = "koordinator.sh/priority-class"
_QOS_CLASS = "koordinator.sh/qosClass"
_QUOTA_NAME = "quota.scheduling.koordinator.sh/name"
_PREEMPTIBLE = "quota.scheduling.koordinator.sh/preemptible"
_PREEMPTABLE = "volcano.sh/preemptable"  # as an annotation, or else a label
_QUEUE_LABEL = "volcano.sh/queue-name"
SHAPE_LABELS = frozenset(
    {_PREEMPTABLE, _QUEUE_LABEL, _PRIORITY_CLASS, _QOS_CLASS, _QUOTA_NAME, _PREEMPTIBLE, GPU_ISOLATION_PROVIDER}
)

_SCALING_FACTORS = "scheduling.koordinator.sh/load-estimated-scaling-factors"
_AFTER_SCHEDULED = "scheduling.koordinator.sh/load-estimated-seconds-after-pod-scheduled"
_AFTER_INITIALIZED = "scheduling.koordinator.sh/load-estimated-seconds-after-initialized"
_RESERVATION_AFFINITY = "scheduling.koordinator.sh/reservation-affinity"
_RESOURCE_SPEC = "scheduling.koordinator.sh/resource-spec"
_QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_EVICTION_COST = "scheduling.koordinator.sh/eviction-cost"
SHAPE_ANNOTATIONS = frozenset(
    {
        _SAFE_TO_EVICT,
        _EVICTION_COST,
        _PREEMPTABLE,
        _QUEUE_ANNOTATION,
        _SCALING_FACTORS,
        _AFTER_SCHEDULED,
        _AFTER_INITIALIZED,
        _RESERVATION_AFFINITY,
        _RESOURCE_SPEC,
        *GPU_HINTS,
    }
)

_FACTORS = msgspec.json.Decoder(dict[str, Count])
_SECONDS = re.compile(r"\+?[0-9]{1,19}")
_COST = re.compile(r"[+-]?[0-9]{1,10}")
_MOST_SECONDS = 10**12  # as good as for ever, and still within 64 bits as microseconds
_NO_HINTS = LoadHints()
_RESTART_ALL = wire.RestartRule("RestartAllContainers")
_QOS_CLASSES_WITH_CPU_SETS = ("LSE", "LSR")
# Any other operator is read as Equal, since stored pods may have any text there.
_TOLERATION_OPERATORS: dict[str, TolerationOperator] = {"Exists": "Exists", "Gt": "Gt", "Lt": "Lt"}


class ShapeRecipe(Struct, array_like=True, gc=False):
    """The parts of a pod that its Shape is made from. Replicas have equal recipes."""

    namespace: str
    spec: wire.PodSpec  # with no node name, no gates, and no name of a gang
    labels: dict[str, str]  # SHAPE_LABELS, and those that its selectors take values from
    annotations: dict[str, str]
    controller: Controller | None
    daemon_set: bool
    qos_class: str
    resize: Resize | None
    name_and_uid: tuple[str, str] | None  # only if it has an ephemeral volume
    resource_claims: tuple[Claim, ...]
    ignored_annotations: tuple[str, ...]


def build_shape(recipe: ShapeRecipe) -> Shape:
    spec, labels, affinity = recipe.spec, recipe.labels, recipe.spec.affinity
    demand = read_demand(spec, recipe.resize)
    if not demand.requests.keys() <= USUAL_RESOURCES and OLDER_GPU_NAMES.keys() & demand.requests:
        demand = rename_older_gpus(demand)
    spread = spec.topology_spread_constraints
    return Shape(
        namespace=recipe.namespace,
        scheduler_name=intern(spec.scheduler_name) or "default-scheduler",
        priority=spec.priority,
        priority_class_name=spec.priority_class_name,
        preemption_policy=spec.preemption_policy,
        requests=demand.requests,
        padded_requests=demand.padded_requests,
        scored_requests=demand.scored_requests,
        spec_requests=demand.spec_requests,
        spec_limits=demand.spec_limits,
        best_effort=recipe.qos_class == "BestEffort" if recipe.qos_class else demand.best_effort,
        daemon_set=recipe.daemon_set,
        load_hints=_read_load_hints(labels, recipe.annotations) if labels or recipe.annotations else _NO_HINTS,
        node_selector=require_labels(spec.node_selector) if spec.node_selector else (),
        node_affinity=build_node_affinity(affinity.node_affinity) if affinity and affinity.node_affinity else None,
        tolerations=_build_tolerations(spec.tolerations) if spec.tolerations else (),
        required_features=_find_required_features(spec),
        host_ports=_find_host_ports(spec),
        images=tuple([_with_tag(container.image) for container in spec.containers + spec.init_containers]),
        claims=_find_claims(spec.volumes, recipe.name_and_uid) if spec.volumes else (),
        disks=_find_all_disks(spec.volumes) if spec.volumes else (),
        attachables=tuple(filter(None, map(find_attachable, spec.volumes))) if spec.volumes else (),
        resource_claims=recipe.resource_claims,
        gpu_isolation=labels.get(GPU_ISOLATION_PROVIDER, "") if labels else "",
        gpu_hint=min(GPU_HINTS.intersection(recipe.annotations), default="") if recipe.annotations else "",
        spread=tuple(build_spread_constraint(constraint, labels) for constraint in spread) if spread else (),
        pod_affinity=build_pod_affinity(affinity, recipe.namespace, labels) if affinity else None,
        controller=recipe.controller,
        quota_name=labels.get(_QUOTA_NAME, ""),
        queue=_find_queue(recipe.annotations, labels),
        preemptible=labels.get(_PREEMPTIBLE) != "false",
        never_victim=recipe.annotations.get(_PREEMPTABLE, labels.get(_PREEMPTABLE)) == "false",
        safe_to_evict=recipe.annotations.get(_SAFE_TO_EVICT) != "false",
        eviction_cost=_read_cost(recipe.annotations[_EVICTION_COST]) if _EVICTION_COST in recipe.annotations else 0,
        has_local_storage=bool(spec.volumes) and any(each.empty_dir or each.host_path for each in spec.volumes),
        active_deadline_us=spec.active_deadline_seconds * SECOND_US if spec.active_deadline_seconds else None,
        has_reservation_affinity=_RESERVATION_AFFINITY in recipe.annotations,
        asks_for_cpu_set=_RESOURCE_SPEC in recipe.annotations and labels.get(_QOS_CLASS) in _QOS_CLASSES_WITH_CPU_SETS,
        native_group_field=_find_native_group_field(spec),
        ignored_annotations=recipe.ignored_annotations,
    )


def _read_load_hints(labels: Labels, annotations: dict[str, str]) -> LoadHints:
    factors = read_embedded(annotations.get(_SCALING_FACTORS, "{}"), _FACTORS) or {}
    return LoadHints(
        priority_class=labels.get(_PRIORITY_CLASS),
        qos_class=labels.get(_QOS_CLASS, ""),
        scaling_factors=tuple(sorted(factors.items())),
        seconds_after_scheduled=_read_seconds(annotations.get(_AFTER_SCHEDULED, "")),
        seconds_after_initialized=_read_seconds(annotations.get(_AFTER_INITIALIZED, "")),
    )


def _read_seconds(text: str) -> int | None:
    return min(int(text), _MOST_SECONDS) if _SECONDS.fullmatch(text) else None


def _read_cost(text: str) -> int:
    """Anything but a 32-bit integer is malformed, and counts as 0."""
    return int(text) if _COST.fullmatch(text) and -(2**31) <= int(text) < 2**31 else 0


@lru_cache(maxsize=256)  # most pods have the same two
def _build_tolerations(tolerations: tuple[wire.Toleration, ...]) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(each.key, _TOLERATION_OPERATORS.get(each.operator, "Equal"), each.value, each.effect)
        for each in tolerations
    )


def _find_required_features(spec: wire.PodSpec) -> tuple[str, ...]:
    features: tuple[str, ...] = ()
    for container in spec.containers + spec.init_containers:
        if _RESTART_ALL in container.restart_policy_rules:
            features = ("RestartAllContainersOnContainerExits",)
    if spec.host_network and not spec.host_users:
        features += ("UserNamespacesHostNetworkSupport",)
    return features


def _find_host_ports(spec: wire.PodSpec) -> tuple[HostPort, ...]:
    ports = []
    for container in lasting_containers(spec):
        for port in container.ports:
            if number := port.host_port or (port.container_port if spec.host_network else 0):
                ports.append(HostPort(number, port.protocol or "TCP", port.host_ip or "0.0.0.0"))
    check_count(len(ports), limits.MOST_PORTS, "host ports", "spec.containers")
    return tuple(ports)


def _with_tag(image: str) -> str:
    return intern(image if image.rfind(":") > image.rfind("/") else image + ":latest")


def _find_claims(volumes: tuple[wire.Volume, ...], name_and_uid: tuple[str, str] | None) -> tuple[Claim, ...]:
    claims = []
    for volume in volumes:
        if volume.persistent_volume_claim:
            claims.append(Claim(volume.persistent_volume_claim.claim_name))
        elif volume.ephemeral and name_and_uid:
            pod_name, uid = name_and_uid
            claims.append(Claim(f"{pod_name}-{volume.name}", owner_uid=uid))
    return tuple(claims)


def _find_all_disks(volumes: tuple[wire.Volume, ...]) -> tuple[Disk, ...]:
    disks = tuple(disk for volume in volumes for disk in _find_disks(volume))
    check_count(len(disks), limits.MOST_VOLUMES, "disks, counting each RBD monitor", "spec.volumes")
    return disks


def _find_disks(volume: wire.Volume) -> list[Disk]:
    if aws := volume.aws_elastic_block_store:
        return [Disk(f"awsElasticBlockStore {aws.volume_id}", shareable=False)]
    if gce := volume.gce_persistent_disk:
        return [Disk(f"gcePersistentDisk {gce.pd_name}", gce.read_only)]
    if iscsi := volume.iscsi:
        return [Disk(f"iscsi {iscsi.iqn}", iscsi.read_only)]
    if rbd := volume.rbd:
        return [Disk(f"rbd {monitor} {rbd.pool or 'rbd'} {rbd.image}", rbd.read_only) for monitor in rbd.monitors]
    return []


def _find_native_group_field(spec: wire.PodSpec) -> Literal["", "spec.schedulingGroup", "spec.workloadRef"]:
    if spec.scheduling_group:
        return "spec.schedulingGroup"
    return "spec.workloadRef" if spec.workload_ref else ""


def _find_queue(annotations: Labels, labels: Labels) -> str:
    """An annotation can be of any length, and messages repeat this one."""
    return (annotations.get(_QUEUE_ANNOTATION) or labels.get(_QUEUE_LABEL, ""))[: limits.MOST_TEXT_CHARACTERS]
