"""Compiles label selectors, node selectors and node affinity."""

from collections.abc import Iterable

from streams.model.base import limits
from streams.model.base.faults import check_count
from streams.model.base.selectors import wire
from streams.model.base.selectors.objects import (
    Labels,
    LabelSelector,
    NodeAffinity,
    NodeSelector,
    NodeSelectorTerm,
    Requirement,
)


def require_labels(labels: Labels) -> tuple[Requirement, ...]:
    return tuple([Requirement(key, "In", (labels[key],)) for key in sorted(labels)])


def build_label_selector(
    selector: wire.LabelSelector | None, further: tuple[Requirement, ...] = ()
) -> LabelSelector | None:
    if selector is None:
        return None
    requirements = require_labels(selector.match_labels) + _build_requirements(selector.match_expressions) + further
    return LabelSelector(tuple(dict.fromkeys(requirements)))


def build_node_term(term: wire.NodeSelectorTerm) -> NodeSelectorTerm:
    return NodeSelectorTerm(_build_requirements(term.match_expressions), _build_requirements(term.match_fields))


def build_node_selector(selector: wire.NodeSelector) -> NodeSelector:
    return tuple(map(build_node_term, selector.node_selector_terms))


def build_node_affinity(affinity: wire.NodeAffinity) -> NodeAffinity:
    required = affinity.required
    terms = (*(required.node_selector_terms if required else ()), *[term.preference for term in affinity.preferred])
    requirements = sum(len(term.match_expressions) + len(term.match_fields) for term in terms)
    check_count(requirements, limits.MOST_AFFINITY_REQUIREMENTS, "requirements", "spec.affinity.nodeAffinity")
    return NodeAffinity(
        required=None if required is None else build_node_selector(required),
        preferred=tuple((term.weight, build_node_term(term.preference)) for term in affinity.preferred),
    )


def _build_requirements(expressions: Iterable[wire.NodeSelectorRequirement]) -> tuple[Requirement, ...]:
    return tuple([Requirement(each.key, each.operator, each.values) for each in expressions])
