"""The arguments of NodeAffinity."""

from dataclasses import dataclass

from streams.model.base.selectors.objects import NodeAffinity, NodeSelectorTerm
from streams.plugins.shared.arguments import Field
from streams.plugins.shared.selector_arguments import read_requirement


@dataclass(frozen=True, slots=True)
class Args:
    added_affinity: NodeAffinity | None


def read_args(fields: Field) -> Args:
    return Args(added_affinity=_read_affinity(fields["addedAffinity"]))


def _read_affinity(affinity: Field) -> NodeAffinity | None:
    if not affinity.given:
        return None
    required = affinity["requiredDuringSchedulingIgnoredDuringExecution"]
    terms = tuple(_read_term(term) for term in required["nodeSelectorTerms"].items())
    if required.given and not terms:
        required["nodeSelectorTerms"].fault("needs at least one term")
    preferred = tuple(
        (item["weight"].required().integer(1, least=1, most=100), _read_term(item["preference"]))
        for item in affinity["preferredDuringSchedulingIgnoredDuringExecution"].items()
    )
    return NodeAffinity(required=terms if required.given else None, preferred=preferred)


def _read_term(term: Field) -> NodeSelectorTerm:
    for item in term["matchFields"].items():
        item["key"].choice(("metadata.name",), "metadata.name")
        item["operator"].choice(("In", "NotIn"), "In")
    return NodeSelectorTerm(
        on_labels=tuple(map(read_requirement, term["matchExpressions"].items())),
        on_name=tuple(map(read_requirement, term["matchFields"].items())),
    )
