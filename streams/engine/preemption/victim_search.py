"""What a preempting plugin is given: the question, and the tools to narrow it down and to try answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Floats, Mask
from streams.engine.indexes.victim_table import VictimFilter, VictimMatrix
from streams.engine.placement.checks import Bounds, Filter, copies_with_room
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState


class Room(NamedTuple):
    """One thing that a node must have enough of, and that removing its pods gives back."""

    left: Floats  # by column: what is left once the pod is there; below 0 where it lacks some
    weights: Floats  # by row and column: what each pod takes
    resource: str = ""


@dataclass
class VictimSearch:
    placer: Placer
    pod: PodState
    bounds: Bounds
    resolvable_nodes: Mask | None  # None if the pod was not admitted
    fellows: frozenset[PodState] = frozenset()  # its own group, which it never takes from
    by_priority: bool = True  # False if it may only claim what it was promised

    def passes(self, node: NodeState) -> bool:
        return self.placer.passes(self.pod, node, self.bounds)

    def may_evict(self, victim: PodState) -> bool:
        return victim.is_evictable and victim not in self.fellows

    @cached_property
    def _filters(self) -> list[Filter]:
        return self.placer.filters(self.pod, self.bounds)

    @cached_property
    def open_nodes(self) -> Mask:
        """Those where removing pods could lift every rejection."""
        nodes = self.placer.cluster.nodes
        mask: Mask = nodes.present & (copies_with_room(self._filters, nodes.allocatable) > 0)
        return mask

    def roomy_without(self, chosen: VictimFilter) -> Mask:
        """Among refreshed nodes, a quick superset of those where evicting these pods could make room."""
        nodes, table = self.placer.cluster.nodes, self.placer.cluster.victim_table
        mask = nodes.present.copy()
        for check in self._filters:
            for resource, amount in check.requests.items():
                if np.any(mask & (nodes.free(resource) < amount)):
                    mask &= nodes.free(resource) + table.requested_by(chosen, resource) >= amount
        return mask | table.overfull

    def matrix(self, nodes: Mask) -> VictimMatrix:
        table = self.placer.cluster.victim_table
        table.refresh(nodes)
        return VictimMatrix(table, np.flatnonzero(nodes))

    def rooms(self, matrix: VictimMatrix) -> Iterator[Room]:
        """With what other nominees ask for taken off."""
        cluster, pod = self.placer.cluster, self.pod
        for check in self._filters:
            for resource, amount in check.requests.items():
                free = cluster.nodes.free(resource) - cluster.nominees.amount_against(pod, resource)
                yield Room(free[matrix.slots] - amount, matrix.requests(resource), resource)
            if (room := check.room()) is not None:
                room = room.copy()
                for node in set(cluster.nominees.node_of.values()):
                    room[node.slot] -= sum(
                        max(0, check.weight(nominee)) for nominee in cluster.nominees.against(pod, node)
                    )
                yield Room(room[matrix.slots], matrix.by_pod(check.weight, check.weighed_nodes()))
