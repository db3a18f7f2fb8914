"""The arguments of DefaultPreemption."""

from dataclasses import dataclass

from streams.plugins.shared.arguments import Field


@dataclass(frozen=True, slots=True)
class Args:
    """Empty: every node is a candidate, so the limits on candidates have no effect."""


def read_args(fields: Field) -> Args:
    fields["minCandidateNodesPercentage"].integer()
    fields["minCandidateNodesAbsolute"].integer()
    return Args()
