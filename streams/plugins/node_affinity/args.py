"""The arguments of NodeAffinity."""

import re
from dataclasses import dataclass
from typing import get_args

from streams.model.base.selectors.objects import NodeAffinity, NodeSelectorTerm, Operator, Requirement
from streams.plugins.shared.arguments import Field

_OPERATORS: tuple[Operator, ...] = get_args(Operator)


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
        on_labels=tuple(map(_read_requirement, term["matchExpressions"].items())),
        on_name=tuple(map(_read_requirement, term["matchFields"].items())),
    )


def _read_requirement(item: Field) -> Requirement:
    operator = item["operator"].required().choice(_OPERATORS, "In")
    values = tuple(value.text() for value in item["values"].items())
    if not item["operator"].faulty:
        _check_values(item["values"], operator, values)
    return Requirement(item["key"].required().text(), operator, values)


def _check_values(field: Field, operator: Operator, values: tuple[str, ...]) -> None:
    if operator in ("In", "NotIn") and not values:
        field.fault(f"needs at least one value for {operator}")
    elif operator in ("Exists", "DoesNotExist") and values:
        field.fault(f"must be empty for {operator}")
    elif operator in ("Gt", "Lt") and not (len(values) == 1 and re.fullmatch(r"[+-]?[0-9]{1,19}", values[0])):
        field.fault(f"must be one whole number, as text, for {operator}")
