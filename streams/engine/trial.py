"""A set of tentative moves that can be undone. Lone pods, gangs and preemption all try things out through it."""

from types import TracebackType
from typing import NamedTuple, Self

from streams.engine.cluster import Cluster
from streams.engine.nodes import NodeState
from streams.engine.pods import PodState


class _Move(NamedTuple):
    pod: PodState
    taken_from: NodeState | None  # None if the pod was put on a node
    supposed: bool


class Trial:
    """Leaving the `with` block undoes every move that was not kept."""

    __slots__ = ("_cluster", "_moves")

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._moves: list[_Move] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.undo_to(0)

    @property
    def mark(self) -> int:
        return len(self._moves)

    def place(self, pod: PodState, node: NodeState) -> None:
        pod.load_time_us = self._cluster.clock.now_us
        self._cluster.assign(pod, node)
        self._moves.append(_Move(pod, None, supposed=False))

    def suppose_on(self, pod: PodState, node: NodeState) -> None:
        self._cluster.assign(pod, node, supposed=True)
        self._moves.append(_Move(pod, None, supposed=True))

    def suppose_gone(self, pod: PodState) -> None:
        self._moves.append(_Move(pod, pod.node, supposed=True))
        self._cluster.supposed_gone.append(pod)
        self._cluster.release(pod, supposed=True)

    def undo_to(self, mark: int) -> None:
        while len(self._moves) > mark:
            pod, taken_from, supposed = self._moves.pop()
            if taken_from:
                self._cluster.supposed_gone.pop()
                self._cluster.assign(pod, taken_from, supposed=supposed)
            else:
                self._cluster.release(pod, supposed=supposed)

    def keep(self) -> None:
        """The caller then announces each placement."""
        assert not any(move.supposed for move in self._moves)
        self._moves.clear()
