"""Reads gangs: a PodGroup, and what a pod's labels and annotations say."""

from functools import lru_cache
from sys import intern

import msgspec
from msgspec.structs import replace

from streams.model.base import limits
from streams.model.base.faults import check_count, quote
from streams.model.base.fields import find_controller, read_amounts, read_digits, read_embedded, read_metadata
from streams.model.base.meta import ObjectMeta
from streams.model.base.selectors.read import build_label_selector
from streams.model.kinds.gang import wire
from streams.model.kinds.gang.native import NATIVE_GROUP, POD_GROUP_VERSIONS, define_native, find_native_name
from streams.model.kinds.gang.objects import GangDefinition, Membership, Partitioning, PodGroup
from streams.model.kinds.gang.topology_request import (
    GATHER_SPEC,
    HIGHEST_TIER,
    MODE,
    build_request,
    read_gather_spec,
    read_pod_request,
)
from streams.model.kinds.kind import SIG_SCHEDULING_VERSIONS, Kind

# The keys that name a gang, the strongest first, each with whether it needs no PodGroup.
_NAME_LABELS = {
    "scheduling.x-k8s.io/pod-group": False,
    "pod-group.scheduling.sigs.k8s.io": False,
    "pod-group.scheduling.sigs.k8s.io/name": True,
}
_NAME_ANNOTATIONS = {
    "gang.scheduling.koordinator.sh/name": True,
    "scheduling.k8s.io/group-name": False,
    "scheduling.volcano.sh/group-name": False,
}
_MINIMUM_LABEL = "pod-group.scheduling.sigs.k8s.io/min-available"
_MINIMUM_ANNOTATION = "gang.scheduling.koordinator.sh/min-available"
_MATCH_POLICY = "gang.scheduling.koordinator.sh/match-policy"
_OLD_MATCH_POLICY = "pod-group.scheduling.sigs.k8s.io/match-policy"
_GROUPS = "gang.scheduling.koordinator.sh/groups"
_TASK = "volcano.sh/task-spec"
_INDEXES = (
    "gang.scheduling.koordinator.sh/network-topology-index",
    "batch.kubernetes.io/job-completion-index",
    "volcano.sh/task-index",
)

_GROUP_ANNOTATIONS = frozenset({_MATCH_POLICY, _OLD_MATCH_POLICY, _GROUPS, GATHER_SPEC})
MEMBER_ANNOTATIONS = _GROUP_ANNOTATIONS.union(
    _NAME_ANNOTATIONS, _INDEXES, (_MINIMUM_ANNOTATION, _TASK, MODE, HIGHEST_TIER)
)

MEMBER_LABELS = frozenset({*_NAME_LABELS, _MINIMUM_LABEL, _TASK})

_NAME_LABEL_KEYS = frozenset(_NAME_LABELS)
_MATCH_POLICIES = ("once-satisfied", "waiting-and-running", "only-waiting")
_QUOTA_ONLY_PREFIXES = ("count/", "requests.", "limits.")
_NAMES = msgspec.json.Decoder(tuple[str, ...])


def build_pod_group(group: wire.PodGroup) -> PodGroup:
    spec = group.spec
    annotated = _read_definition(spec.min_member, group.metadata.annotations)
    is_native = group.api_version.startswith(NATIVE_GROUP)
    definition = define_native(spec, annotated) if is_native else _define_custom(group, annotated)
    return PodGroup(
        **read_metadata(group.metadata, namespaced=True),
        api_version=intern(group.api_version),
        definition=definition,
        priority_class_name=spec.priority_class_name if definition.volcano else "",
        queue=(spec.queue or "default") if definition.volcano else "",
    )


def _define_custom(group: wire.PodGroup, annotated: GangDefinition) -> GangDefinition:
    spec = group.spec
    resources = read_amounts(spec.min_resources, "spec.minResources")
    return replace(
        annotated,
        min_task_member=spec.min_task_member if sum(spec.min_task_member.values()) <= spec.min_member else {},
        min_resources={name: resources[name] for name in resources if not name.startswith(_QUOTA_ONLY_PREFIXES)},
        volcano=group.api_version.startswith("scheduling.volcano.sh/"),
        topology=build_request(spec.network_topology) or annotated.topology,
        partitionings=tuple(map(_build_partitioning, spec.sub_group_policy)),
    )


def read_membership(
    metadata: ObjectMeta, namespace: str, group: wire.SchedulingGroup | None, reference: wire.WorkloadReference | None
) -> Membership | None:
    """Raises only past a limit. Any other fault makes a gang wait, and must not hide a pod from its node."""
    labels, annotations = metadata.labels, metadata.annotations
    if not (annotations or group or reference) and _NAME_LABEL_KEYS.isdisjoint(labels):
        return None
    name, entry = find_native_name(namespace, group, reference)
    name, inline = (name, False) if name else _find_name(metadata)
    request = read_pod_request(annotations)
    if not name and request is None:
        return None
    path = "spec.workloadRef" if entry else "metadata.annotations"
    check_count(len(name), limits.MOST_TEXT_CHARACTERS, "characters in a gang's name", path)
    definition, fault = _read_inline_definition(metadata) if inline else (None, "")
    return Membership(
        gang=intern(f"{namespace}/{name or _imply_name(metadata)}"),
        inline=inline,
        implied=not name,
        definition=definition,
        fault=fault,
        task=intern(annotations.get(_TASK) or labels.get(_TASK, "")),
        index=_find_index(annotations),
        topology=request,
        entry=entry,
    )


def _find_name(metadata: ObjectMeta) -> tuple[str, bool]:
    for entries, keys in ((metadata.labels, _NAME_LABELS), (metadata.annotations, _NAME_ANNOTATIONS)):
        for key, inline in keys.items():
            if name := entries.get(key):
                return name, inline
    return "", False


def _imply_name(metadata: ObjectMeta) -> str:
    owner = find_controller(metadata)
    return f"podgroup-{(owner and owner.uid) or metadata.uid or metadata.name}"


def _find_index(annotations: dict[str, str]) -> int | None:
    for key in _INDEXES:
        if key in annotations and (index := read_digits(annotations[key])) is not None:
            return index
    return None


def _read_inline_definition(metadata: ObjectMeta) -> tuple[GangDefinition | None, str]:
    """The definition, or else why there is none."""
    if _MINIMUM_LABEL in metadata.labels:
        where, text = f"label {_MINIMUM_LABEL}", metadata.labels[_MINIMUM_LABEL]
    elif _MINIMUM_ANNOTATION in metadata.annotations:
        where, text = f"annotation {_MINIMUM_ANNOTATION}", metadata.annotations[_MINIMUM_ANNOTATION]
    else:
        return None, f"neither the label {_MINIMUM_LABEL} nor the annotation {_MINIMUM_ANNOTATION} is set"
    minimum = read_digits(text)
    if minimum is None or minimum >= 2**31:
        return None, f"{where} must be a whole number below 2^31, got {quote(text)}"
    return _read_definition(minimum, metadata.annotations), ""


def _read_definition(minimum: int, annotations: dict[str, str]) -> GangDefinition:
    policies = (annotations.get(_MATCH_POLICY, ""), annotations.get(_OLD_MATCH_POLICY, ""))
    policy = next((policy for policy in policies if policy in _MATCH_POLICIES), "")
    return _define(minimum, policy, annotations.get(_GROUPS, ""), annotations.get(GATHER_SPEC, ""))


@lru_cache(maxsize=256)  # so that a gang's members share one
def _define(minimum: int, match_policy: str, groups: str, gather_spec: str) -> GangDefinition:
    linked = _read_groups(groups)
    fault = f'annotation {_GROUPS} must be a JSON list of "namespace/name", got {quote(groups)}'
    return GangDefinition(
        min_member=minimum,
        match_policy=match_policy,
        linked_gangs=linked or (),
        fault=fault if linked is None else "",
        topology=read_gather_spec(gather_spec),
    )


def _read_groups(text: str) -> tuple[str, ...] | None:
    """None if the annotation is malformed."""
    gangs = read_embedded(text or "[]", _NAMES)
    if gangs is None or not all(gang.count("/") == 1 and all(gang.split("/")) for gang in gangs):
        return None
    path = f"metadata.annotations.{_GROUPS}"
    check_count(len(gangs), limits.MOST_GANG_LINKS, "gangs", path)
    check_count(max(map(len, gangs), default=0), limits.MOST_TEXT_CHARACTERS, "characters in a gang's name", path)
    return tuple(dict.fromkeys(gangs))


def _build_partitioning(policy: wire.SubGroupPolicy) -> Partitioning:
    return Partitioning(
        name=policy.name,
        selector=build_label_selector(policy.label_selector),
        label_keys=policy.match_label_keys,
        size=policy.sub_group_size,
        min_ready=policy.min_sub_groups,
        topology=build_request(policy.network_topology),
    )


POD_GROUP = Kind(
    wire.PodGroup,
    (*SIG_SCHEDULING_VERSIONS, "scheduling.volcano.sh/v1beta1", *POD_GROUP_VERSIONS),
    build_pod_group,
    plural="podgroups",
    namespaced=True,
    topic="pod-groups",
    annotations=_GROUP_ANNOTATIONS,
)
