"""Why a pod went to its node. It is kept in memory beside the pod, so it is small, and it decides nothing."""

from collections.abc import Sequence

from msgspec import Struct


class Choice(Struct, gc=False):
    node: str
    node_count: int
    feasible_count: int
    best: tuple[str, ...]  # the feasible nodes with the highest totals, after the chosen one if that is feasible
    weights: tuple[tuple[str, int], ...]  # each plugin that scored, with its weight
    scores: Sequence[int]  # of the best nodes, one plugin after another
    failed_nodes: tuple[str, ...]  # those of the best that went last
    was_held: bool  # the pod was nominated to the node
    moved_from: str  # as in `Progress`
    decision_id: str = ""
    time: str = ""  # of that Decision

    def scores_of(self, node: str) -> Sequence[int]:
        """In the order of `weights`."""
        return self.scores[self.best.index(node) :: len(self.best)]
