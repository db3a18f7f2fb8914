"""Label and node selectors, compiled."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Labels = Mapping[str, str]
Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

_DECIMAL_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class Requirement(Struct, frozen=True, cache_hash=True):
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether the label's value meets this requirement; None is a missing label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or len(self.values) != 1:
            return False
        if not (_DECIMAL_INTEGER.fullmatch(value) and _DECIMAL_INTEGER.fullmatch(self.values[0])):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


class LabelSelector(Struct, frozen=True, cache_hash=True):
    """`matchLabels` are folded in as `In` requirements. An absent selector is None, never an empty one."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Labels) -> bool:
        return all(requirement.accepts(labels.get(requirement.key)) for requirement in self.requirements)

    @property
    def keys(self) -> list[str]:
        return [requirement.key for requirement in self.requirements]

    def needs(self) -> list[list[tuple[str, str]]]:
        """Whatever matches has a label from each of these lists. A selector can be indexed by any of them."""
        return [
            [(requirement.key, value) for value in dict.fromkeys(requirement.values)]
            for requirement in self.requirements
            if requirement.operator == "In"
        ]

    def needed_labels(self) -> list[tuple[str, str]]:
        """The shortest of its `needs`. Empty if it has none."""
        return min(self.needs(), key=len, default=[])


class NodeSelectorTerm(Struct, frozen=True, cache_hash=True):
    """Holds if it is not empty and all its requirements do."""

    on_labels: tuple[Requirement, ...] = ()
    on_name: tuple[Requirement, ...] = ()


# Holds if any of its terms does.
NodeSelector = tuple[NodeSelectorTerm, ...]


class NodeAffinity(Struct, frozen=True, cache_hash=True):
    required: NodeSelector | None = None
    preferred: tuple[tuple[int, NodeSelectorTerm], ...] = ()  # each with its weight
