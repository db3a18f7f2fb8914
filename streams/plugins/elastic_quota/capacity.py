"""How much of each resource the cluster has to share out."""

from collections import Counter

from streams.engine.state.entities import NodeState
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import Node

_DOWN = ("node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready")


class Capacity:
    """A node that is down adds only what its pods request: they still count as used, and nothing else can go there."""

    def __init__(self) -> None:
        self.amounts: Counter[str] = Counter()
        self.listed: Counter[str] = Counter()  # how many nodes list each resource; never 0
        self._of_down_nodes: dict[str, Amounts] = {}

    def remove(self, node: Node) -> None:
        self.amounts.subtract(self._of_down_nodes.pop(node.name, node.allocatable))
        self.listed -= Counter(node.allocatable.keys())

    def add(self, state: NodeState) -> None:
        node = state.object
        assert node is not None
        amounts = node.allocatable
        if any(taint.key in _DOWN for taint in node.taints):
            amounts = {name: min(most, state.requested.get(name, 0)) for name, most in node.allocatable.items()}
            self._of_down_nodes[node.name] = amounts
        self.amounts.update(amounts)
        self.listed.update(node.allocatable.keys())

    def note_pods_moved(self, state: NodeState) -> bool:
        """Returns whether the amounts may have changed."""
        if state.object is None or state.name not in self._of_down_nodes:
            return False
        self.remove(state.object)
        self.add(state)
        return True
