"""Reads the selectors in plugins' arguments."""

import re
from typing import get_args

from streams.model.base.selectors.objects import LabelSelector, Operator, Requirement
from streams.plugins.shared.arguments import Field

_NODE_OPERATORS: tuple[Operator, ...] = get_args(Operator)
_LABEL_OPERATORS: tuple[Operator, ...] = ("In", "NotIn", "Exists", "DoesNotExist")


def read_label_selector(selector: Field) -> LabelSelector:
    """An absent one selects everything."""
    equal = [Requirement(key, "In", (value.text(),)) for key, value in selector["matchLabels"].entries().items()]
    others = [read_requirement(item, _LABEL_OPERATORS) for item in selector["matchExpressions"].items()]
    return LabelSelector((*equal, *others))


def read_requirement(item: Field, operators: tuple[Operator, ...] = _NODE_OPERATORS) -> Requirement:
    operator = item["operator"].required().choice(operators, "In")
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
