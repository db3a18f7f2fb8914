"""A set of tentative moves that can be undone. Lone pods, gangs and preemption all try things out through it."""

from types import TracebackType
from typing import Literal, NamedTuple, Self

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState


class _Move(NamedTuple):
    pod: PodState
    kind: Literal["placed", "supposed on", "supposed gone", "nomination lifted", "excused"]
    taken_from: NodeState | None = None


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
        self._cluster.place(pod, node)
        self._moves.append(_Move(pod, "placed"))

    def suppose_on(self, nominee: PodState, node: NodeState) -> None:
        """Only for a nominee, which has no allocations: this gives it some, and undoing it takes them all."""
        assert nominee in self._cluster.nominees.node_of, "a pod that is supposed gone returns with put_back"
        assert nominee.node is None, "the nominee is on a node already"
        self._cluster.suppose_on(nominee, node)
        self._moves.append(_Move(nominee, "supposed on"))

    def suppose_gone(self, pod: PodState) -> None:
        self._moves.append(_Move(pod, "supposed gone", pod.node))
        self._cluster.supposed_gone.append(pod)
        self._cluster.release(pod, supposed=True)

    def put_back(self, pod: PodState) -> None:
        """Undoes `suppose_gone` for this pod alone. Marks taken since then no longer hold."""
        move = next(move for move in self._moves if move.pod is pod)
        assert move.taken_from is not None
        self._moves.remove(move)
        self._cluster.supposed_gone.remove(pod)
        self._cluster.assign(pod, move.taken_from, supposed=True)

    def lift_nomination(self, pod: PodState) -> None:
        if pod in self._cluster.nominees.node_of:
            self._cluster.nominees.lift(pod)
            self._moves.append(_Move(pod, "nomination lifted"))

    def excuse(self, pod: PodState) -> None:
        if pod not in self._cluster.excused:
            self._cluster.excused.add(pod)
            self._moves.append(_Move(pod, "excused"))

    def undo_to(self, mark: int) -> None:
        cluster = self._cluster
        while len(self._moves) > mark:
            pod, kind, taken_from = self._moves.pop()
            if taken_from:
                cluster.supposed_gone.pop()
                cluster.assign(pod, taken_from, supposed=True)
            elif kind == "excused":
                cluster.excused.remove(pod)
            elif kind == "nomination lifted":
                cluster.nominees.set_down(pod)
            elif kind == "placed":
                cluster.unplace(pod)
            else:
                cluster.release(pod, supposed=True)
                pod.allocations = ()

    def keep(self) -> None:
        """The caller then announces each placement, which ends the pod's nomination."""
        assert all(move.kind in ("placed", "nomination lifted") for move in self._moves)
        self._moves.clear()
