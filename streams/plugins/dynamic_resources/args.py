"""The arguments of DynamicResources."""

from streams.plugins.shared.arguments import Field


def read_args(fields: Field) -> None:
    """It is checked and has no effect: a search is bounded by its steps, so that a replay gives the same."""
    fields["filterTimeout"].duration_us()
