"""The arguments of NodeResourcesBalancedAllocation."""

from dataclasses import dataclass

from streams.model.base import limits
from streams.plugins.shared.arguments import Field, refuse_repeats


@dataclass(frozen=True, slots=True)
class Args:
    resources: tuple[str, ...]


def read_args(fields: Field) -> Args:
    items = fields["resources"].at_most(limits.MOST_RESOURCE_NAMES).items()
    names = tuple(item["name"].required().text() for item in items)
    refuse_repeats((item["name"].text(), item["name"]) for item in items)
    for item in items:
        if item["weight"].integer() not in (0, 1):
            item["weight"].fault("must be 1")
    return Args(resources=names or ("cpu", "memory"))
