"""The arguments of NetworkTopology."""

from dataclasses import dataclass

from streams.model.base import limits
from streams.plugins.shared.arguments import Field, refuse_repeats


@dataclass(frozen=True, slots=True)
class Tier:
    node_label: str
    name: str


@dataclass(frozen=True, slots=True)
class Args:
    tiers: tuple[Tier, ...]  # lowest first


def read_args(fields: Field) -> Args:
    items = fields["tiers"].at_most(limits.MOST_TIERS).items()
    refuse_repeats((item["nodeLabel"].required().text(), item["nodeLabel"]) for item in items)
    # A name that only stands in for a repeated label is no second fault.
    refuse_repeats(
        (_read_tier(item).name, item["name"]) for item in items if item["name"].given or not item["nodeLabel"].faulty
    )
    return Args(tiers=tuple(map(_read_tier, items)))


def _read_tier(item: Field) -> Tier:
    node_label = item["nodeLabel"].text()
    return Tier(node_label=node_label, name=item["name"].text(node_label))
