"""Upper bounds on how many of a group's members can be placed, so that doomed attempts need not be made."""

from collections.abc import Hashable, Sequence

import numpy as np

from streams.engine.checks import Refusal
from streams.engine.columns import Floats, Integers
from streams.engine.domain_search import Candidates
from streams.engine.groups import WHOLE_CLUSTER, Group, Layout, Partition, count_shapes
from streams.engine.placer import Placer
from streams.engine.pods import PodState


class Prospects:
    """For one state of the cluster."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._room: dict[Hashable, Floats] = {}

    def might_fit(self, group: Group, member: PodState) -> bool:
        layout = self._placer.cluster.layout_of(group, member)
        domains = layout.candidates(None, WHOLE_CLUSTER) if layout else _EVERYWHERE
        if isinstance(domains, Refusal):
            return False
        return bool(self._most(group.shapes, layout, domains).max() >= max(1, group.fewest_needed))

    def candidates(
        self,
        layout: Layout,
        members: Sequence[PodState],
        partition: Partition | None = None,
        within: int = WHOLE_CLUSTER,
        added: Sequence[PodState] = (),
    ) -> Candidates | Refusal:
        domains = layout.candidates(partition, within)
        if isinstance(domains, Refusal):
            return domains
        if len(domains) == 1 or not members:
            return Candidates([int(domains[0])], [len(members)])
        first = members[0]
        room = self._placer.cluster.nodes.copies(first.pod.shape.requests) * self._placer.feasible(first)
        domains = layout.rank(domains, partition, added, room)
        return Candidates(domains.tolist(), self._most(count_shapes(members), layout, domains).astype(int).tolist())

    def _most(self, shapes: Sequence[tuple[PodState, int]], layout: Layout | None, domains: Integers) -> Floats:
        most = np.zeros(len(domains))
        for pod, count in shapes:
            most += np.minimum(self._room_by_domain(pod, layout)[domains], self._placer.admitted_copies(pod, count))
        return most

    def _room_by_domain(self, pod: PodState, layout: Layout | None) -> Floats:
        key = (pod.pod.shape, layout.network if layout else None)
        if key not in self._room:
            copies = self._placer.most_copies(pod)
            self._room[key] = layout.sums(copies) if layout else copies.sum(keepdims=True)
        return self._room[key]


_EVERYWHERE = np.array([WHOLE_CLUSTER])
