"""The role that evicts pods for a reason of its own, and not to make room for a waiting one."""

from streams.engine.placement.placer import Placer
from streams.engine.state.roles import Role


class Evictor(Role):
    def evict(self, placer: Placer) -> None:
        """Calls `send_eviction`. It is asked whenever a cycle has no turn left, and further turns may follow.

        While `cluster.is_behind`, it evicts nobody.
        """
