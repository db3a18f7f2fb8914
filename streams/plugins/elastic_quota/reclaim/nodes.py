"""Ranks the nodes, as scopes of one round, on the victim table's matrices."""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property, partial
from itertools import compress

import numpy as np

from streams.engine.base.columns import Floats, Mask
from streams.engine.groups.lookup import gang_named
from streams.engine.groups.protocols import PlacedGang
from streams.engine.indexes.victim_table import Sheet
from streams.engine.preemption.victim_search import Limit, VictimSearch
from streams.engine.state.entities import NodeState, PodState
from streams.model.pod import Shape
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.reclaim.bounds import Prices, cut_to_caps, least_costs
from streams.plugins.elastic_quota.reclaim.plans import NO_COST, Cost
from streams.plugins.elastic_quota.reclaim.rounds import Claimant, Round

_UNLIMITED = 1e30


class NodeRanking:
    def __init__(
        self, search: VictimSearch, sheet: Sheet, claimant: Claimant, books: Books, spent: Counter[str]
    ) -> None:
        self._cluster = search.placer.cluster
        self._search = search
        self._sheet = sheet
        self._claimant = claimant
        self._books = books
        self._spent = spent

    @cached_property
    def _limits(self) -> list[Limit]:
        """With the leaving pods gone."""
        limits = [limit for limit in self._search.limits(self._sheet) if limit.room.min(initial=0) < 0]
        if self._cluster.leaving:
            for limit in limits:
                limit.room[:] += np.einsum("ij,ij->j", limit.weights, self._sheet.leaving())
        return [limit for limit in limits if limit.weights.min() >= 0]

    def with_room_once_leaving_pods_go(self) -> Iterator[NodeState]:
        """A trial has to confirm each."""
        roomy = self._sheet.leaving().any(axis=0)
        for limit in self._limits:
            roomy &= limit.room >= 0
        roomy |= self._sheet.table.overfull[self._sheet.slots]
        return (self._cluster.nodes.at(slot) for slot in self._sheet.slots[roomy].tolist())

    def best_first(self, search_round: Round) -> Iterator[tuple[Cost, NodeState, Container[PodState]]]:
        """Each node that may have a plan, with the least that it could cost and the pods that might be in it."""
        sheet, nodes, hold = self._sheet, self._cluster.nodes, self._claimant.pod.hold
        takeable, overfull = self.takeable(search_round), sheet.table.overfull[sheet.slots]
        if search_round in (Round.OVER_RUNTIME, Round.OVER_GUARANTEE):
            takeable &= self._has_claim
        if not (takeable.any() or overfull.any()):
            return
        possible, costs = least_costs(
            [*self._limits, *self._quota_limits], takeable, self._prices, self._usable(search_round, takeable)
        )
        costs[:, overfull] = np.array(NO_COST)[:, None]
        columns = np.flatnonzero(possible | overfull)
        slots = sheet.slots[columns]
        is_other = slots != (nodes.by_name[hold.node].slot if hold else -1)
        for column in columns[np.lexsort([-nodes.tie_break[slots], is_other, *costs[::-1, columns]])]:
            top, count, priority_sum = costs[:, column].tolist()
            node = nodes.at(sheet.slots[column])
            pods = (
                node.pods.values() if overfull[column] else compress(sheet.table.pods[node.slot], takeable[:, column])
            )
            yield (top, count, priority_sum), node, set(pods)

    def _usable(self, search_round: Round, takeable: Mask) -> Limit | None:
        """Each victim brings its quota nearer to where it gives no more. That binds when few quotas can give."""
        short = {limit.resource for limit in self._limits} | {test.resource for test in self._claimant.shortfalls()}
        resources = [name for name in self._claimant.reclaimable(search_round) if name in short]
        limit = next((limit for limit in self._limits if [limit.resource] == resources), None)
        if search_round == Round.OWN_QUOTA or limit is None or self._sheet.terminating().any():
            return None
        sheet, weights = self._sheet, limit.weights * takeable
        caps = sheet.by_tenant(partial(self._most_takeable, search_round, limit.resource), np.float64)
        if search_round != Round.OVER_GUARANTEE and not self._has_gangs:
            excess = sheet.by_tenant(partial(self._excess, limit.resource), np.float64)
            largest, smallest = (
                np.maximum(weights.max(axis=0), 1),
                np.where(weights > 0, weights, _UNLIMITED).min(axis=0),
            )
            caps = np.minimum(caps, np.minimum(excess + largest, np.ceil(excess / smallest) * largest))
        if not (takeable & (caps < weights.sum(axis=0))).any():
            return None
        return Limit(limit.room, cut_to_caps(weights, sheet.tenants(), caps))

    def _excess(self, resource: str, shape: Shape) -> float:
        return min(self._claimant.excess(self._books.quota_of(shape), resource), _UNLIMITED)

    def takeable(self, search_round: Round) -> Mask:
        """Every pod that the round could take, and perhaps more."""
        sheet, claimant = self._sheet, self._claimant
        if search_round == Round.OWN_QUOTA:
            is_own = sheet.by_tenant(lambda shape: self._books.quota_of(shape) is claimant.quota, np.bool_)
            takeable: Mask = is_own & (sheet.priority() < claimant.pod.priority)
        else:
            takeable = np.zeros_like(sheet.evictable())
            for resource in claimant.reclaimable(search_round):
                most = sheet.by_tenant(partial(self._most_takeable, search_round, resource), np.float64)
                if most.max() > 0:
                    requests = sheet.requests(resource)
                    if self._has_gangs:
                        requests = np.maximum(
                            requests, sheet.by_gang(partial(self._whole_request, resource), 0, np.float64)
                        )
                    takeable |= (requests > 0) & (requests <= most)
        return takeable & self._allowed if takeable.any() else takeable

    def _most_takeable(self, search_round: Round, resource: str, shape: Shape) -> float:
        return self._claimant.most_takeable(search_round, self._books.quota_of(shape), resource)

    @cached_property
    def _allowed(self) -> Mask:
        sheet, budgets = self._sheet, self._cluster.budgets
        allowed: Mask = sheet.evictable() & ~sheet.leaving() & sheet.without(self._search.fellows)
        allowed &= sheet.by_tenant(lambda shape: shape.preemptible, np.bool_)
        if budgets.objects:
            allowed &= sheet.disruptions_allowed(self._spent) > 0
        return allowed

    @cached_property
    def _has_claim(self) -> Mask:
        refused = {test.resource for test in self._claimant.shortfalls()}
        lacks = {limit.resource: limit.room < 0 for limit in self._limits}
        within, beyond = np.zeros((2, len(self._sheet.slots)), np.bool_)
        for resource, is_within in self._claimant.promised.items():
            short = within if is_within else beyond
            short |= True if resource in refused else lacks.get(resource, False)
        claim: Mask = within & ~beyond
        return claim

    @cached_property
    def _quota_limits(self) -> list[Limit]:
        limits = []
        for test in self._claimant.shortfalls():
            weights = self._sheet.requests(test.resource)
            if self._has_gangs:  # a gang that goes whole also gives back what it uses on other nodes
                weights = np.where(self._sheet.by_gang(lambda _: True, False, np.bool_), _UNLIMITED, weights)
            limits.append(Limit(np.full(len(self._sheet.slots), float(test.limit - test.used - test.request)), weights))
        return limits

    @cached_property
    def _prices(self) -> Prices:
        sheet = self._sheet
        evictions: Floats = np.ones((1, 1))
        lowest = sheet.priority()
        if self._has_gangs:
            evictions = sheet.by_gang(
                lambda name: len(gang.members) if (gang := self._whole(name)) else 1, 1, np.float64
            )
            lowest = np.minimum(lowest, sheet.by_gang(self._lowest_priority_in, np.inf, np.float64))
        return Prices(sheet.terminating(), sheet.priority(), evictions, lowest)

    @cached_property
    def _has_gangs(self) -> bool:
        return bool(self._sheet.gangs().any())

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
        return {pod.pod.membership.gang for pod in gone if pod.pod.membership}
