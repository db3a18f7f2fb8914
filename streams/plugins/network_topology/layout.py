"""The domains that one job, and each of its partitions, may use."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats, Integers
from streams.engine.groups.protocols import Group, Partition
from streams.engine.placement.checks import UNBOUNDED, Bounds, Refusal
from streams.engine.state.entities import PodState
from streams.model.kinds.gang.objects import TopologyRequest
from streams.plugins.network_topology.closeness import ClosenessScorer, nearest
from streams.plugins.network_topology.network import NAME, Network
from streams.plugins.network_topology.tree import ROOT


class JobLayout:
    def __init__(self, network: Network, job: Group) -> None:
        self.network = network
        self._tree = network.tree
        self._job = job

    def candidates(self, partition: Partition | None, within: int) -> Integers | Refusal:
        request = partition.topology if partition else self._job.topology
        if request is None:
            return np.array([within])
        limit = self._limit(request)
        if isinstance(limit, Refusal):
            return limit
        anchor = self.network.anchor_of(partition.placed if partition else self._job.placed)
        if anchor is None:
            domains = self.network.domains_under(within, limit)
            return domains if len(domains) else self._refuse(f"no network domain of tier {limit} or lower has a node")
        if limit is None:
            return np.array([within])
        allowed = [domain for domain in self._tree.lineages[anchor][:-1] if self._tree.tier_of[domain] <= limit]
        if not allowed:
            whose = "a partition's" if partition else "its"
            return self._refuse(f"{whose} placed members already span more than a network domain of tier {limit}")
        return np.array([max(allowed[-1], within, key=self._tree.depth)])

    def _limit(self, request: TopologyRequest) -> int | Refusal | None:
        if request.fault:
            return self._refuse(request.fault)
        for name in request.tier_names:
            if request.highest_tier is None and name not in self._tree.tier_named:
                return self._refuse(f'no network domain has the tier name "{name}"')
        if request.highest_tier is not None:
            return request.highest_tier
        return min((self._tree.tier_named[name] for name in request.tier_names), default=None)

    def _refuse(self, cause: str) -> Refusal:
        return Refusal(NAME, f"gang {self._job.name}: {cause}")

    def rank(self, domains: Integers, partition: Partition | None, added: Sequence[PodState], room: Floats) -> Integers:
        """Low tiers first, then the least room, which keeps large free domains whole."""
        tree, room_in = self._tree, self.network.sums(room).tolist()
        farness: list[list[float]] = [[]] * tree.none
        if partition and self._job.topology:
            farness = (-tree.closeness(self.network.leaves_of((*self._job.placed, *added)))).T.tolist()

        def preference(domain: int) -> tuple[object, ...]:
            rooms = [room_in[ancestor] for ancestor in tree.lineages[domain]]
            return tree.tier_of[domain], farness[domain], rooms, tree.names[domain]

        return np.array(sorted(domains.tolist(), key=preference))

    def sums(self, values: Floats) -> Floats:
        return self.network.sums(values)

    def outermost(self, domains: Sequence[int]) -> list[int]:
        given = set(domains)
        return [domain for domain in domains if given.isdisjoint(self._tree.lineages[domain][1:])]

    def within(self, domains: Sequence[int]) -> Bounds:
        return Bounds(filters=(self.network.outside(domains),))

    def bounds(self, pod: PodState, domain: int, added: Sequence[PodState], left: int) -> Bounds:
        network, job = self.network, self._job
        peer_sets = []
        if (partition := job.partitions.get(pod)) and partition.topology:
            fellows = [other for other in added if job.partitions.get(other) is partition]
            peer_sets.append(network.leaves_of((*partition.placed, *fellows)))
        if job.topology:
            peer_sets.append(network.leaves_of((*job.placed, *added)))
        if not peer_sets:
            return UNBOUNDED
        scored_peers = next((peers for peers in peer_sets if len(peers)), peer_sets[0])
        return Bounds(
            filters=() if domain == ROOT else (network.outside([domain]),),
            narrow=lambda feasible: nearest(network, feasible, peer_sets, pod.object.shape.requests, left),
            scorer=(NAME, ClosenessScorer(network, scored_peers)),
        )

    def confinement(self, missed: PodState | None) -> Refusal | None:
        partition = self._job.partitions.get(missed) if missed else None
        for request in (partition.topology if partition else None, self._job.topology):
            if request and isinstance(limit := self._limit(request), int):
                return self._refuse(f"it must stay within one network domain of tier {limit} or lower")
        return None

    def anchor_name(self, added: Sequence[PodState]) -> str | None:
        anchor = self.network.anchor_of((*self._job.placed, *added))
        return self._tree.names[anchor] if anchor else None
