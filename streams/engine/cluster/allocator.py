"""The role that gives a pod particular things on its node, such as volumes, which its binder must then write."""

from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Role
from streams.model.records import Allocation


class Allocator(Role):
    """An allocation stays with the pod, and in its row, until the pod leaves that node or the plugin cuts it."""

    def allocate(self, pod: PodState, node: NodeState) -> Allocation | None:
        """Chooses, on a node that has just passed the filters, and changes nothing."""
        return None

    def on_promise(self, pod: PodState, node: NodeState, sign: int) -> None:
        """A pod's allocations start (1) or stop (-1) counting, perhaps on trial.

        A victim keeps them while it is supposed gone. What an eviction frees is counted in `on_assign` instead.
        """
