"""The JSON of label selectors, node selectors and node affinity."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta, field

from streams.model.base import limits
from streams.model.base.faults import Fault
from streams.model.base.meta import Labels, NonEmpty, Text, Wire
from streams.model.base.selectors.objects import Operator

Weight = Annotated[int, Meta(ge=1, le=100)]

REQUIRED_FIELD = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED_FIELD = "preferredDuringSchedulingIgnoredDuringExecution"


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
    required: NodeSelector | None = field(default=None, name=REQUIRED_FIELD)
    preferred: Annotated[tuple[PreferredSchedulingTerm, ...], Meta(max_length=limits.MOST_TERMS)] = field(
        default=(), name=PREFERRED_FIELD
    )
