"""Ranks the nodes, as scopes of one round, on the victim table's matrices."""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property, partial
from itertools import compress

import numpy as np

from streams.engine.base.columns import Floats, Mask, Values
from streams.engine.groups.lookup import gang_named
from streams.engine.groups.protocols import PlacedGang
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.preemption.victim_search import Room, VictimSearch
from streams.engine.state.entities import CRITICAL_PRIORITY, NodeState, PodState
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.reclaim.bounds import Prices, cut_to_caps, least_costs
from streams.plugins.elastic_quota.reclaim.plans import NO_COST, Cost
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round

_UNLIMITED = 1e30


class NodeRanking:
    def __init__(
        self, search: VictimSearch, matrix: VictimMatrix, claimant: Claimant, books: Books, spent: Counter[str]
    ) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._matrix = matrix
        self._claimant = claimant
        self._books = books
        self._spent = spent
        self._most: dict[tuple[Round, str], Floats] = {}

    @cached_property
    def _rooms(self) -> list[Room]:
        """With the leaving pods gone."""
        rooms = [room for room in self._search.rooms(self._matrix) if room.left.min(initial=0) < 0]
        if self._cluster.leaving:
            for room in rooms:
                room.left[:] += np.einsum("ij,ij->j", room.weights, self._matrix.leaving())
        # A gang that goes whole leaves other nodes too, which a room that is not local would miss.
        return [room for room in rooms if room.weights.min() >= 0 and (room.is_local or not self._has_gangs)]

    def with_room_once_leaving_pods_go(self) -> Iterator[NodeState]:
        """A trial has to confirm each."""
        roomy = self._matrix.leaving().any(axis=0)
        for room in self._rooms:
            roomy &= room.left >= 0
        roomy |= self._matrix.table.overfull[self._matrix.slots]
        return (self._cluster.nodes.at(slot) for slot in self._matrix.slots[roomy].tolist())

    def best_first(self, search_round: Round) -> Iterator[tuple[Cost, NodeState, Container[PodState]]]:
        """Each node that may have a plan, with the least that it could cost and the pods that might be in it."""
        matrix, nodes, nomination = self._matrix, self._cluster.nodes, self._claimant.pod.nomination
        takeable, overfull = self.takeable(search_round), matrix.table.overfull[matrix.slots]
        if search_round.claims_promise:
            takeable &= self._has_claim
        if not (takeable.any() or overfull.any()):
            return
        possible, costs = least_costs(
            [*self._rooms, *self._quota_rooms], takeable, self._prices, self._usable(search_round, takeable)
        )
        costs[:, overfull] = np.array(NO_COST)[:, None]
        columns = np.flatnonzero(possible | overfull)
        slots = matrix.slots[columns]
        is_other = slots != (nodes.by_name[nomination.node].slot if nomination else -1)
        for column in columns[np.lexsort([-nodes.tie_break[slots], is_other, *costs[::-1, columns]])]:
            node = nodes.at(matrix.slots[column])
            pods = (
                node.pods.values() if overfull[column] else compress(matrix.table.pods[node.slot], takeable[:, column])
            )
            yield tuple(costs[:, column].tolist()), node, set(pods)

    def _usable(self, search_round: Round, takeable: Mask) -> Room | None:
        """Each victim brings its quota nearer to where it gives no more. That binds when few quotas can give."""
        short = {room.resource for room in self._rooms} | {test.resource for test in self._claimant.shortfalls()}
        resources = [name for name in self._claimant.reclaimable(search_round) if name in short]
        room = next((room for room in self._rooms if [room.resource] == resources), None)
        if search_round == Round.OWN_QUOTA or room is None or self._matrix.terminating().any():
            return None
        matrix, weights = self._matrix, room.weights * takeable
        caps = self._most_takeable(search_round, room.resource)
        if search_round.needs_overuse and not self._has_gangs:
            excess = matrix.by_tenant(partial(self._excess, room.resource), np.float64)
            largest, smallest = (
                np.maximum(weights.max(axis=0), 1),
                np.where(weights > 0, weights, _UNLIMITED).min(axis=0),
            )
            caps = np.minimum(caps, np.minimum(excess + largest, np.ceil(excess / smallest) * largest))
        if not (takeable & (caps < weights.sum(axis=0))).any():
            return None
        return Room(room.left, cut_to_caps(weights, matrix.tenants(), caps))

    def _excess(self, resource: str, shape: Shape) -> float:
        return min(self._claimant.excess(self._books.quota_of(shape), resource), _UNLIMITED)

    def takeable(self, search_round: Round) -> Mask:
        """Every pod that the round could take, and perhaps more."""
        matrix, claimant = self._matrix, self._claimant
        if search_round == Round.OWN_QUOTA:
            is_own = matrix.by_tenant(lambda shape: self._books.quota_of(shape) is claimant.quota, np.bool_)
            takeable: Mask = is_own & (matrix.priority() < claimant.pod.priority)
        else:
            takeable = np.zeros(matrix.priority().shape, np.bool_)
            for resource in claimant.reclaimable(search_round):
                most = self._most_takeable(search_round, resource)
                if most.max() > 0:
                    requests = matrix.requests(resource)
                    if self._has_gangs:
                        requests = np.maximum(
                            requests, matrix.by_gang(partial(self._whole_request, resource), 0, np.float64)
                        )
                    takeable |= (requests > 0) & (requests <= most)
            if takeable.any():
                takeable &= matrix.priority() < CRITICAL_PRIORITY
        return takeable & self._allowed if takeable.any() else takeable

    def _most_takeable(self, search_round: Round, resource: str) -> Floats:
        def of_tenant(shape: Shape) -> float:
            return self._claimant.most_takeable(search_round, self._books.quota_of(shape), resource)

        if (search_round, resource) not in self._most:
            self._most[search_round, resource] = self._matrix.by_tenant(of_tenant, np.float64)
        return self._most[search_round, resource]

    @cached_property
    def _allowed(self) -> Mask:
        matrix, budgets = self._matrix, self._cluster.budgets
        allowed: Mask = self._search.evictable(matrix) & ~matrix.leaving()
        allowed &= matrix.by_tenant(lambda shape: shape.preemptible, np.bool_)
        if budgets.objects:
            allowed &= matrix.budgets(self._spent)[1].min(axis=0) > 0
        return allowed

    @cached_property
    def _has_claim(self) -> Mask:
        refused = {test.resource for test in self._claimant.shortfalls()}
        lacks = {room.resource: room.left < 0 for room in self._rooms}
        within, beyond = np.zeros((2, len(self._matrix.slots)), np.bool_)
        for resource, is_within in self._claimant.promised.items():
            short = within if is_within else beyond
            short |= True if resource in refused else lacks.get(resource, False)
        claim: Mask = within & ~beyond
        return claim

    @cached_property
    def _quota_rooms(self) -> list[Room]:
        rooms = []
        for test in self._claimant.shortfalls():
            weights = self._matrix.requests(test.resource)
            if self._has_gangs:  # a gang that goes whole also gives back what it uses on other nodes
                weights = np.where(self._matrix.by_gang(lambda _: True, False, np.bool_), _UNLIMITED, weights)
            rooms.append(Room(np.full(len(self._matrix.slots), float(test.limit - test.used - test.request)), weights))
        return rooms

    @cached_property
    def _prices(self) -> Prices:
        matrix = self._matrix
        evictions: Floats = np.ones((1, 1))
        lowest = matrix.priority()
        whole: Values = False
        maybe_surplus: Values = False
        if self._has_gangs:
            evictions = matrix.by_gang(
                lambda name: len(gang.members) if (gang := self._whole(name)) else 1, 1, np.float64
            )
            lowest = np.minimum(lowest, matrix.by_gang(self._lowest_priority_in, np.inf, np.float64))
            whole = matrix.by_gang(lambda name: self._whole(name) is not None, False, np.bool_)
            maybe_surplus = (matrix.gangs() > 0) & ~whole
        return Prices(matrix.terminating(), matrix.priority(), evictions, lowest, whole, maybe_surplus)

    @cached_property
    def _has_gangs(self) -> bool:
        return bool(self._matrix.gangs().any())

    def _lowest_priority_in(self, name: str) -> float:
        gang = gang_named(self._cluster, name)
        return gang.lowest_priority if gang else np.inf

    def _whole_request(self, resource: str, name: str) -> int:
        gang = self._whole(name)
        return gang.requests.get(resource, 0) if gang else 0

    def _whole(self, name: str) -> PlacedGang | None:
        """The gang, if it is sure to go with all of these members or not at all."""
        gang = gang_named(self._cluster, name)
        return gang if gang and gang.is_at_minimum and name not in self._thinned_gangs else None

    @cached_property
    def _thinned_gangs(self) -> set[str]:
        gone = (*self._cluster.leaving, *self._cluster.supposed_gone)
        return {pod.object.membership.gang for pod in gone if pod.object.membership}
