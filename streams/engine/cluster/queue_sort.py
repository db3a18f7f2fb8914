"""The role that orders the turns of pods of equal priority."""

from collections.abc import Callable

from streams.engine.state.entities import PodState
from streams.engine.state.roles import Role

Ranking = Callable[[PodState], int]


class QueueSort(Role):
    """Only turns follow it. Victims, members and earmarks keep `PodState.order`, which rows may hold."""

    def ranking(self) -> Ranking | None:
        """For one cycle: lower goes first, and pods of one shape rank alike. None ranks all alike."""
        return None
