"""The arguments of DeviceShare."""

from dataclasses import dataclass
from typing import Literal, get_args

from streams.plugins.shared.arguments import Field

Strategy = Literal["LeastWaste", "LeastAllocated", "MostAllocated"]

_STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


@dataclass(frozen=True, slots=True)
class Args:
    strategy: Strategy = "LeastWaste"
    unshared_models: frozenset[tuple[str, str]] = frozenset()  # each vendor with a model


def read_args(fields: Field) -> Args:
    fields.ignore("allocator", "disableDeviceNUMATopologyAlignment", "gpuSharedResourceTemplatesConfig")
    fields["scoringStrategy"].ignore("resources")
    return Args(
        strategy=fields["scoringStrategy"]["type"].choice(_STRATEGIES, "LeastWaste"),
        unshared_models=frozenset(
            (item["vendor"].required().text(), item["model"].required().text())
            for item in fields["gpuShareUnsupportedModels"].items()
        ),
    )
