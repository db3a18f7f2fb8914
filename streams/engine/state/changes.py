"""What has happened since waiting pods were last considered. An undone trial leaves nothing here."""

from dataclasses import dataclass, field

from streams.engine.state.entities import NodeState, PodState
from streams.model.kinds.pod.objects import Pod
from streams.model.records import Allocation


@dataclass(slots=True)
class Changes:
    everything: bool = False  # so much, or so rare, that every waiting pod is retried
    groups: bool = False  # every waiting member of a group is
    shares: bool = False  # what some tenant is entitled to has moved
    guarantees: bool = False  # some tenant may have gone beyond its guarantee
    retold: bool = False  # a waiting pod's Decision differs from its last
    relabelled: bool = False  # a node has gone or has other labels, so the domains of a topology key may differ
    nodes: set[NodeState] = field(default_factory=set)  # those that came, went, or changed in what a filter may read
    arrived: list[Pod] = field(default_factory=list)  # on a node
    left: list[Pod] = field(default_factory=list)  # a node or a nomination, or changed so much that they arrived again
    freed: set[NodeState] = field(default_factory=set)  # the nodes that those left
    vacated: set[NodeState] = field(default_factory=set)  # those that a pod left; a withdrawn placement is none
    crowded: set[NodeState] = field(default_factory=set)  # the nodes that a pod or a nomination came to
    top_priority_left: int | None = None  # of the pods that stopped counting on a node
    updated: set[NodeState] = field(default_factory=set)  # a pod there changed without moving
    reranked: set[NodeState] = field(default_factory=set)  # a pod there may have become a possible victim
    unallocated: list[Allocation] = field(default_factory=list)  # what has ended, whole or in part
    woken: list[PodState] = field(default_factory=list)
    undone: list[PodState] = field(default_factory=list)  # placed in this cycle, and pending again
    waited: list[tuple[PodState, int]] = field(default_factory=list)  # each with how long it had waited before
    kinds: set[str] = field(default_factory=set)  # of the objects, other than pods, that changed; and "Eviction"

    def __bool__(self) -> bool:
        return bool(
            self.everything
            or self.groups
            or self.shares
            or self.retold
            or self.woken
            or self.arrived
            or self.left
            or self.freed
            or self.crowded
            or self.reranked
            or self.guarantees
            or self.updated
            or self.kinds
            or self.unallocated
        )
