"""The arguments of VolumeBinding."""

from streams.plugins.shared.arguments import Field


def read_args(fields: Field) -> None:
    """They are checked and have no effect: Moorline neither binds volumes nor scores their capacity."""
    fields["bindTimeoutSeconds"].integer()
    for point in fields["shape"].items():
        point["utilization"].integer()
        point["score"].integer()
