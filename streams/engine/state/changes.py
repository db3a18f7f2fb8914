"""What has happened since waiting pods were last considered. An undone trial leaves nothing here."""

from dataclasses import dataclass, field

from streams.engine.state.entities import NodeState, PodState
from streams.model.kinds.pod.objects import Pod


@dataclass(slots=True)
class Changes:
    everything: bool = False  # so much, or so rare, that every waiting pod is retried
    groups: bool = False  # every waiting member of a group is
    shares: bool = False  # what some tenant is entitled to has moved
    arrived: list[Pod] = field(default_factory=list)  # on a node
    left: list[Pod] = field(default_factory=list)  # a node or a nomination, or changed so much that they arrived again
    freed: set[NodeState] = field(default_factory=set)  # the nodes that those left
    top_priority_left: int | None = None  # of the pods that stopped counting on a node
    updated: set[NodeState] = field(default_factory=set)  # a pod there changed without moving
    woken: list[PodState] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)  # of the objects, other than pods, that changed; and "Eviction"

    def __bool__(self) -> bool:
        return bool(
            self.everything
            or self.groups
            or self.shares
            or self.woken
            or self.arrived
            or self.freed
            or self.updated
            or self.kinds
        )
