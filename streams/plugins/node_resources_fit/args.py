"""The arguments of NodeResourcesFit."""

from dataclasses import dataclass
from typing import Literal, get_args

from streams.model.base import limits
from streams.plugins.shared.arguments import Field

StrategyType = Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]

_STRATEGY_TYPES: tuple[StrategyType, ...] = get_args(StrategyType)


@dataclass(frozen=True, slots=True)
class ScoringStrategy:
    type: StrategyType
    resources: tuple[tuple[str, int], ...]  # each name with its weight
    shape: tuple[tuple[int, int], ...]  # utilization (0 to 100, rising) and score (0 to 10)


@dataclass(frozen=True, slots=True)
class Args:
    scoring_strategy: ScoringStrategy
    ignored_resources: frozenset[str]
    ignored_resource_groups: frozenset[str]


def read_args(fields: Field) -> Args:
    for group in fields["ignoredResourceGroups"].items():
        if "/" in group.text():
            group.fault("must not contain a slash")
    return Args(
        scoring_strategy=_read_strategy(fields["scoringStrategy"]),
        ignored_resources=frozenset(fields["ignoredResources"].texts()),
        ignored_resource_groups=frozenset(fields["ignoredResourceGroups"].texts()),
    )


def _read_strategy(strategy: Field) -> ScoringStrategy:
    strategy_type = strategy["type"].choice(_STRATEGY_TYPES, "LeastAllocated")
    if strategy.given and not strategy["type"].given:
        strategy["type"].fault(f"must be one of {', '.join(_STRATEGY_TYPES)}")
    resources = tuple(
        (item["name"].required().text(), item["weight"].integer(least=0, most=100) or 1)
        for item in strategy["resources"].at_most(limits.MOST_RESOURCE_NAMES).items()
    )
    shape = strategy["requestedToCapacityRatio"]["shape"]
    if strategy_type == "RequestedToCapacityRatio" and not shape.items():
        shape.fault("needs at least one point for RequestedToCapacityRatio")
    return ScoringStrategy(strategy_type, resources or (("cpu", 1), ("memory", 1)), _read_shape(shape))


def _read_shape(shape: Field) -> tuple[tuple[int, int], ...]:
    points: list[tuple[int, int]] = []
    for item in shape.items():
        utilization = item["utilization"].integer(least=0, most=100)
        if points and utilization <= points[-1][0]:
            item["utilization"].fault(f"must be above the previous point's {points[-1][0]}")
        points.append((utilization, item["score"].integer(least=0, most=10)))
    return tuple(points)
