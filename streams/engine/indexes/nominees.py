"""Which pods are nominated to which nodes, and what that means for other pods."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from streams.engine.base.columns import Floats
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.nodes import NodeTable

_ABOVE_EVERY_PRIORITY = 2**63


def strength(nominee: PodState) -> int:
    """Its nomination binds pods of this priority and below."""
    return _ABOVE_EVERY_PRIORITY if nominee.nomination and nominee.nomination.exclusive else nominee.priority


class Nominees:
    def __init__(self, nodes: NodeTable, on_change: Callable[[PodState, int], None]) -> None:
        """`on_change` hears of each of Moorline's own nominations that starts (1) or stops (-1) counting."""
        self._nodes = nodes
        self._on_change = on_change
        self.node_of: dict[PodState, NodeState] = {}  # without those whose nomination is lifted
        self.waiting_for: dict[str, set[PodState]] = {}  # by victim key
        self.of_group: dict[str, set[PodState]] = {}
        # Other schedulers' pods, and the copies that hold room for pods yet to come; each with its node's name.
        self.foreign: dict[PodState, str] = {}
        self._foreign_on: dict[str, set[PodState]] = {}  # they count only while that node is known
        self._amounts: NodeSums[tuple[int, str]] = NodeSums(nodes)  # by strength and resource

    def against(self, pod: PodState, node: NodeState) -> list[PodState]:
        return [nominee for nominee in node.nominees.values() if strength(nominee) >= pod.priority]

    def binding(self, pod: PodState) -> Iterator[tuple[PodState, NodeState]]:
        """On all nodes, the nominees that the pod must make way for, other than those that a trial has put there."""
        for nominee, node in self.node_of.items():
            if strength(nominee) >= pod.priority and nominee is not pod and not nominee.node:
                yield nominee, node

    def amount_against(self, pod: PodState, resource: str) -> Floats:
        keys = sorted(key for key in self._amounts.by_key if key[1] == resource and key[0] >= pod.priority)
        return sum((self._amounts.column(key) for key in keys), np.zeros(self._nodes.capacity))

    def add(self, pod: PodState) -> None:
        """Puts the nomination in the pod's progress into effect."""
        assert pod.nomination is not None
        self.set_down(pod)
        for key, _ in pod.nomination.victims:
            self.waiting_for.setdefault(key, set()).add(pod)
        if pod.nomination.group:
            self.of_group.setdefault(pod.nomination.group, set()).add(pod)

    def remove(self, pod: PodState) -> None:
        assert pod.nomination is not None
        if pod in self.node_of:
            self.lift(pod)
        for key, _ in pod.nomination.victims:
            _discard(self.waiting_for, key, pod)
        _discard(self.of_group, pod.nomination.group, pod)

    def add_foreign(self, pod: PodState, node_name: str) -> None:
        self.foreign[pod] = node_name
        self._foreign_on.setdefault(node_name, set()).add(pod)
        if self._nodes.known(node_name):
            self.set_down(pod)

    def remove_foreign(self, pod: PodState) -> None:
        if pod in self.node_of:
            self.lift(pod)
        _discard(self._foreign_on, self.foreign.pop(pod), pod)

    @contextmanager
    def while_node_changes(self, name: str) -> Iterator[None]:
        """Amounts are kept by slot, and a node that comes or goes gains or loses its own."""
        pods = self._foreign_on.get(name, set())
        for pod in pods & self.node_of.keys():
            self.lift(pod)
        yield
        for pod in pods if self._nodes.known(name) else ():
            self.set_down(pod)

    @contextmanager
    def lifted(self, pods: Iterable[PodState]) -> Iterator[None]:
        """For the pods' own turn. No nomination may be made or cleared meanwhile."""
        nominees = [pod for pod in pods if pod in self.node_of]
        for pod in nominees:
            self.lift(pod)
        try:
            yield
        finally:
            for pod in nominees:
                self.set_down(pod)

    def set_down(self, pod: PodState) -> None:
        node = self.node_of[pod] = self._nodes.by_name[pod.nomination.node if pod.nomination else self.foreign[pod]]
        node.nominees[pod.key] = pod
        self._count(pod, node, 1)

    def lift(self, pod: PodState) -> None:
        node = self.node_of.pop(pod)
        del node.nominees[pod.key]
        self._count(pod, node, -1)

    def _count(self, pod: PodState, node: NodeState, sign: int) -> None:
        for resource, amount in {**pod.object.shape.requests, "pods": 1}.items():
            self._amounts.add((strength(pod), resource), node.slot, sign * amount)
        if pod not in self.foreign:
            self._on_change(pod, sign)


def _discard(index: dict[str, set[PodState]], key: str, pod: PodState) -> None:
    if pods := index.get(key):
        pods.discard(pod)
        if not pods:
            del index[key]
