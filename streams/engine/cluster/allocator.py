"""The role that gives a pod particular things on its node, such as volumes, which its binder must then write."""

from collections.abc import Iterable, Sequence

from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Role
from streams.model.records import Allocation, ClaimEntry, Reason


class Allocator(Role):
    """An allocation stays with the pod, and in its row, until the pod leaves that node or the plugin cuts it."""

    def allocate(self, pod: PodState, node: NodeState) -> Allocation | None:
        """Chooses, on a node that has just passed the filters, and changes nothing."""
        return None

    def set_aside(self, nominee: PodState, node: NodeState) -> Allocation | None:
        """What a nominee has while it is supposed on its node. Only `on_assign` sees it, for it is no promise."""
        return None

    def on_bound(self, pod: PodState, node: NodeState) -> None:
        """A pod with allocations is seen bound where it was placed, and may show that it got something else."""

    def to_deallocate(self, pod: PodState, reasons: Sequence[Reason]) -> Iterable[ClaimEntry]:
        """What the binder should take from a pod that waits for these reasons, so that it can go elsewhere."""
        return ()

    def on_promise(self, pod: PodState, node: NodeState, sign: int) -> None:
        """A pod's allocations start (1) or stop (-1) counting, perhaps on trial.

        A victim keeps them while it is supposed gone. What an eviction frees is counted in `on_assign` instead.
        """
