"""The arguments of VolumeBinding."""

from streams.plugins.shared.arguments import Field


def read_args(fields: Field) -> None:
    """They are checked and have no effect: the binder has its own timeout, and capacity gives no score."""
    fields["bindTimeoutSeconds"].integer()
    for point in fields["shape"].items():
        point["utilization"].integer()
        point["score"].integer()
