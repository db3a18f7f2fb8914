"""The arguments of DefaultPreemption."""

from dataclasses import dataclass

from streams.plugins.shared.arguments import Field


@dataclass(frozen=True, slots=True)
class Args:
    min_run_time_us: int


def read_args(fields: Field) -> Args:
    """All nodes are ranked at once, so the limits on candidates are checked and have no effect."""
    fields["minCandidateNodesPercentage"].integer()
    fields["minCandidateNodesAbsolute"].integer()
    return Args(min_run_time_us=fields["minRunTime"].duration_us())
