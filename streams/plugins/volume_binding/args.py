"""The arguments of VolumeBinding."""

from dataclasses import dataclass

from streams.plugins.shared.arguments import Field


@dataclass(frozen=True, slots=True)
class Args:
    """Empty: Moorline neither binds volumes nor scores their capacity."""


def read_args(fields: Field) -> Args:
    fields["bindTimeoutSeconds"].integer()
    for point in fields["shape"].items():
        point["utilization"].integer()
        point["score"].integer()
    return Args()
