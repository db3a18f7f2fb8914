"""The arguments of DefaultPreemption."""

from streams.plugins.shared.arguments import Field


def read_args(fields: Field) -> None:
    """All nodes are ranked at once, so the limits on candidates are checked and have no effect."""
    fields["minCandidateNodesPercentage"].integer()
    fields["minCandidateNodesAbsolute"].integer()
