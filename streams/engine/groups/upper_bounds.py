"""Upper bounds on how many of a group's members can be placed, so that doomed attempts need not be made."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

import numpy as np

from streams.engine.base.columns import Floats, Integers, Mask
from streams.engine.groups.domain_search import Candidates
from streams.engine.groups.lookup import layout_of
from streams.engine.groups.protocols import WHOLE_CLUSTER, Group, Layout, Partition, count_shapes
from streams.engine.placement.checks import UNBOUNDED, Refusal, copies_with_room
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemptor import Preemptor, min_run_time_us
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import PodState

VictimFinders = Callable[[PodState], list[Preemptor]]


class UpperBounds:
    """For one state of the cluster."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._room: dict[Hashable, Floats] = {}
        self._room_with_victims: dict[Hashable, Floats] = {}

    def might_fit(self, group: Group, member: PodState, plugins: VictimFinders | None = None) -> bool:
        """With `plugins`, once the victims that they might find are gone."""
        layout = layout_of(self._placer.cluster, group, member)
        domains = layout.candidates(None, WHOLE_CLUSTER)
        if isinstance(domains, Refusal):
            return False
        if plugins:
            return max(self.most_with_victims(group, layout, domains.tolist(), plugins)) >= max(1, group.fewest_needed)
        return bool(self.most(group.shapes, layout, domains).max() >= max(1, group.fewest_needed))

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
        room = self._placer.cluster.nodes.copies(first.object.shape.requests) * self._placer.feasible(first)
        domains = layout.rank(domains, partition, added, room)
        return Candidates(domains.tolist(), self.most(count_shapes(members), layout, domains).astype(int).tolist())

    def most_with_victims(
        self, group: Group, layout: Layout, domains: Sequence[int], plugins: VictimFinders
    ) -> list[int]:
        """For each domain, if every pod that might be a victim were gone."""
        takers = {pod: plugins(pod) for pod, _ in group.shapes}
        # A member also gains from the victims of those before it.
        whose = frozenset((pod.object.shape, pod.spares_foreign_pods, *found) for pod, found in takers.items())
        most, free = np.zeros(len(domains)), None
        for pod, count in group.shapes:
            key = (pod.object.shape, layout.network, whose)
            if key not in self._room_with_victims:
                if any(takers.values()):
                    free = free or self._free_without_victims(takers)
                    copies = self._placer.capped(copies_with_room(self._placer.views.of(pod).filters, free))
                else:
                    copies = self._placer.most_copies(pod)
                self._room_with_victims[key] = layout.sums(copies)
            most += np.minimum(self._room_with_victims[key][domains], count)
        return [int(count) for count in most]

    def _free_without_victims(self, takers: dict[PodState, list[Preemptor]]) -> Callable[[str], Floats]:
        """By resource."""
        nodes = self._placer.cluster.nodes
        searches = {member: self._search_for(member) for member in takers}
        matrix = next(iter(searches.values())).matrix(nodes.present)
        gone = np.logical_or.reduce(
            [plugin.might_take(searches[member], matrix) for member, found in takers.items() for plugin in found]
        )

        @cache
        def free(resource: str) -> Floats:
            amounts = nodes.free(resource).astype(np.float64)
            amounts[matrix.slots] += (matrix.requests(resource) * gone).sum(axis=0)
            return np.where(matrix.table.overfull, np.inf, amounts)

        return free

    def _search_for(self, member: PodState) -> VictimSearch:
        safe_us = min_run_time_us(self._placer.cluster.plugins, member)
        return VictimSearch(self._placer, member, UNBOUNDED, None, min_run_time_us=safe_us)

    def most(self, shapes: Sequence[tuple[PodState, int]], layout: Layout, domains: Integers) -> Floats:
        """For each domain."""
        counts = {
            pod: np.minimum(self._room_by_domain(pod, layout)[domains], self._placer.admitted_copies(pod, count))
            for pod, count in shapes
        }
        most = sum(counts.values(), np.zeros(len(domains)))
        if len(shapes) > 1:
            most -= self._displaces_one(shapes, counts, layout, domains)
        return most

    def _displaces_one(
        self, shapes: Sequence[tuple[PodState, int]], counts: dict[PodState, Floats], layout: Layout, domains: Integers
    ) -> Mask:
        """By domain: whether one shape needs all the room that it has, and leaves too little for another.

        So it is when a job's workers fill a rack, and its launcher fits beside none of them.
        """
        nodes, displaces = self._placer.cluster.nodes, np.zeros(len(domains), np.bool_)
        worker, _ = max(shapes, key=lambda entry: entry[1])
        fills = (counts[worker] > 0) & (counts[worker] >= self._room_by_domain(worker, layout)[domains])
        if not fills.any():
            return displaces
        workers, taken = self._placer.most_copies(worker), self._requests(worker)
        for pod in counts.keys() - {worker}:
            beside = self._placer.most_copies(pod)
            for resource, amount in self._requests(pod).items():
                left = nodes.free(resource) - workers * taken.get(resource, 0)
                np.minimum(beside, np.maximum(np.floor(left / amount), 0.0), out=beside)
            if any(check.excludes(worker) for check in self._placer.binding_filters(pod)):
                beside[workers > 0] = 0.0
            displaces |= layout.sums(beside)[domains] < counts[pod]
        return fills & displaces

    def _requests(self, pod: PodState) -> dict[str, int]:
        """Those that a filter enforces."""
        return {name: amount for check in self._placer.binding_filters(pod) for name, amount in check.requests.items()}

    def _room_by_domain(self, pod: PodState, layout: Layout) -> Floats:
        key = (pod.object.shape, layout.network)
        if key not in self._room:
            copies = self._placer.most_copies(pod)
            self._room[key] = layout.sums(copies)
        return self._room[key]
