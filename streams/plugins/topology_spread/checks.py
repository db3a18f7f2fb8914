"""PodTopologySpread's filter and score."""

import math
from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import At, Floats, Integers, Mask, Values
from streams.engine.indexes.pod_counts import PodCounts
from streams.engine.placement.checks import Filter, RelativeScorer, Remedy
from streams.engine.state.entities import NodeState, PodState
from streams.plugins.topology_spread.constraints import HOSTNAME, NAME, Domains, Spread

TOO_SKEWED = "node(s) didn't match pod topology spread constraints"


class WithinSkew(Filter):
    plugin = NAME
    remedy = Remedy.EVICTION
    message = TOO_SKEWED

    def __init__(self, pod_counts: PodCounts, spread: Spread, domains: Domains, *, counts_itself: bool) -> None:
        self._pod_counts = pod_counts
        self._constraint, self._query = spread
        self._domains = domains
        self._counts_itself = counts_itself

    def _room_by_domain(self) -> Floats:
        counts, in_use = self._domains.counts(self._pod_counts, self._query), self._domains.in_use
        least = counts[in_use].min() if len(in_use) >= max(1, self._constraint.min_domains) else 0
        room: Floats = (self._constraint.max_skew + least - self._counts_itself) - counts
        return room

    def rejects(self, at: At) -> Values:
        return (self._room_by_domain() < 0).take(self._domains.ids[at])

    def describe(self, node: NodeState) -> str:
        key, most = self._constraint.topology_key, self._constraint.max_skew
        return f"would make the skew over {key} {most - int(self.room()[node.slot])}, against {most}"

    def room(self) -> Floats:
        """The emptiest domain is measured against the next, since pods that come to it raise the least too."""
        room, in_use = self._room_by_domain(), self._domains.in_use
        if len(in_use) >= max(1, self._constraint.min_domains):
            roomiest, *others = in_use[np.argsort(-room[in_use])[:2]]
            room[roomiest] += room[roomiest] - room[others[0]] if others else np.inf
        return room[self._domains.ids]

    def weight(self, other: PodState) -> int:
        return self._query is not None and self._pod_counts.counts_pod(self._query, other.object)

    def weighed_nodes(self) -> Mask:
        return self._domains.eligible & (self._pod_counts.count(self._query) > 0 if self._query else False)


class EvenSpread(RelativeScorer):
    def __init__(self, pod_counts: PodCounts, spreads: Sequence[tuple[Spread, Domains]], scorable: Mask | None) -> None:
        self._pod_counts = pod_counts
        self._spreads = spreads
        self._scorable = scorable  # None is every node

    def score_among(self, feasible: Mask) -> Values:
        scored = feasible if self._scorable is None else feasible & self._scorable
        scored_count = int(np.count_nonzero(scored))
        if not scored_count:
            return 0.0
        scores = self._score(scored, scored_count)
        return scores if self._scorable is None else scores * self._scorable

    def _score(self, scored: Mask, scored_count: int) -> Floats:
        raw = self._raw(*self._spreads[0], scored, scored_count)
        for spread, domains in self._spreads[1:]:
            raw += self._raw(spread, domains, scored, scored_count)
        return _normalise(raw, scored)

    def _raw(self, spread: Spread, domains: Domains, scored: Mask, scored_count: int) -> Floats:
        constraint, query = spread
        if constraint.topology_key == HOSTNAME:
            raw = _raw_by_host(spread, self._pod_counts.count(query) if query else np.zeros(len(scored)), scored_count)
            np.putmask(raw, domains.lacks_key, 0.0)
            return raw
        counts = domains.counts(self._pod_counts, query)
        return _raw_by_domain(spread, domains, counts, domains.sizes_among(scored)).take(domains.ids)


class EvenOverHostsAndZones(EvenSpread):
    """The same scores in fewer steps, for the default rules: by hostname, which every node has, and by one more key.

    Nodes with no matching pod differ only in their domain. So each domain stands for those, beside the few others.
    """

    def _score(self, scored: Mask, scored_count: int) -> Floats:
        (by_host, _), (by_domain, domains) = self._spreads
        assert by_host.query is not None
        column = self._pod_counts.count(by_host.query)
        (taken,) = (column > 0).nonzero()
        if 4 * len(taken) > len(column):
            return super()._score(scored, scored_count)
        counts, ids, is_scored = column[taken], domains.ids[taken], scored[taken]
        sizes = domains.sizes_among(scored)
        of_domains = _raw_by_domain(by_domain, domains, domains.sum_at(taken, counts), sizes)
        of_taken = _raw_by_host(by_host, counts, scored_count)
        of_taken += of_domains[ids]
        of_domains += by_host.constraint.max_skew - 1
        has_others = sizes > np.bincount(ids, is_scored, domains.id_count)
        scores = _normalise(np.concatenate((of_domains, of_taken)), np.concatenate((has_others, is_scored)))
        by_slot = scores.take(domains.ids)
        by_slot[taken] = scores[domains.id_count :]
        return by_slot


def _raw_by_host(spread: Spread, counts: Floats, scored_count: int) -> Floats:
    raw = counts * math.log(scored_count + 2)
    raw += spread.constraint.max_skew - 1
    return raw


def _raw_by_domain(spread: Spread, domains: Domains, counts: Floats, sizes: Integers) -> Floats:
    """`counts` of matching pods and `sizes` in scored nodes are by id, as is the result."""
    seen_count = np.count_nonzero(sizes)
    if domains.empty_value_id and sizes[0] and sizes[domains.empty_value_id]:
        seen_count -= 1  # a missing key counts as the value ""
    raw = counts * math.log(seen_count + 2)
    raw += spread.constraint.max_skew - 1
    raw[0] = 0
    return raw


def _normalise(raw: Floats, scored: Mask) -> Floats:
    """In place."""
    raw += 0.5
    np.floor(raw, out=raw)
    np.putmask(raw, ~scored, raw[scored.argmax()])  # so that the other nodes set neither extreme
    most, least = raw[raw.argmax()], raw[raw.argmin()]
    if most:
        np.subtract(most + least, raw, out=raw)
        raw *= 100.0
        raw /= most
        np.floor(raw, out=raw)
    else:
        raw.fill(100.0)
    return raw
