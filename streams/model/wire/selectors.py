"""Selectors, affinities and spread constraints."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta, field

from streams.model import limits
from streams.model.faults import Fault
from streams.model.selectors import Operator
from streams.model.wire.meta import LabelKeys, Labels, NonEmpty, Positive, Text, Wire

Weight = Annotated[int, Meta(ge=1, le=100)]

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeSelectorRequirement(Wire, frozen=True):
    key: NonEmpty
    operator: Operator
    values: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        if self.operator in ("In", "NotIn") and not self.values:
            raise Fault("values", f"must not be empty with the operator {self.operator}")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise Fault("values", f"must be empty with the operator {self.operator}")


class LabelSelectorRequirement(NodeSelectorRequirement, frozen=True):
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]


class FieldRequirement(NodeSelectorRequirement, frozen=True):
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]


class LabelSelector(Wire, frozen=True):
    match_labels: Labels = {}
    match_expressions: Annotated[tuple[LabelSelectorRequirement, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class NodeSelectorTerm(Wire, frozen=True):
    match_expressions: Annotated[tuple[NodeSelectorRequirement, ...], Meta(max_length=limits.MOST_TERMS)] = ()
    match_fields: Annotated[tuple[FieldRequirement, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class NodeSelector(Wire, frozen=True):
    node_selector_terms: Annotated[tuple[NodeSelectorTerm, ...], Meta(max_length=limits.MOST_NODE_SELECTOR_TERMS)] = ()


class PreferredSchedulingTerm(Wire, frozen=True):
    weight: Weight
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Wire, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: Annotated[tuple[PreferredSchedulingTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=_PREFERRED
    )


class PodAffinityTerm(Wire, frozen=True):
    topology_key: NonEmpty
    label_selector: LabelSelector | None = None
    namespaces: tuple[Text, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: LabelKeys = ()
    mismatch_label_keys: LabelKeys = ()


class WeightedPodAffinityTerm(Wire, frozen=True):
    weight: Weight
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Wire, frozen=True):
    required: Annotated[tuple[PodAffinityTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=_REQUIRED
    )
    preferred: Annotated[tuple[WeightedPodAffinityTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=_PREFERRED
    )


class Affinity(Wire, frozen=True):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Wire, frozen=True):
    max_skew: Positive
    topology_key: NonEmpty
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    match_label_keys: LabelKeys = ()
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
