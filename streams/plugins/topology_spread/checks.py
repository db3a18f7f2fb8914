"""PodTopologySpread's filter and score."""

import math
from collections.abc import Sequence

import numpy as np

from streams.engine.census import Census
from streams.engine.checks import Filter, RelativeScorer
from streams.engine.columns import At, Floats, Mask, Values
from streams.engine.nodes import NodeState
from streams.engine.pods import PodState
from streams.plugins.topology_spread.constraints import HOSTNAME, NAME, Domains, Rule

TOO_SKEWED = "node(s) didn't match pod topology spread constraints"


class WithinSkew(Filter):
    plugin = NAME
    message = TOO_SKEWED

    def __init__(self, census: Census, rule: Rule, domains: Domains, *, counts_itself: bool) -> None:
        self._census = census
        self._constraint, self._query = rule
        self._domains = domains
        self._counts_itself = counts_itself

    def _room_by_domain(self) -> Floats:
        counts, in_use = self._domains.counts(self._census, self._query), self._domains.in_use
        least = counts[in_use].min() if len(in_use) >= max(1, self._constraint.min_domains) else 0
        room: Floats = (self._constraint.max_skew + least - self._counts_itself) - counts
        return room

    def rejects(self, at: At) -> Values:
        return (self._room_by_domain() < 0).take(self._domains.ids[at])

    def describe(self, node: NodeState) -> str:
        key, most = self._constraint.topology_key, self._constraint.max_skew
        return f"would make the skew over {key} {most - int(self.room()[node.slot])}, against {most}"

    def room(self) -> Floats:
        return self._room_by_domain()[self._domains.ids]

    def weight(self, other: PodState) -> int:
        return self._query is not None and self._census.counts_pod(self._query, other.pod)

    def weighed_nodes(self) -> Mask:
        return self._domains.eligible & (self._census.count(self._query) > 0 if self._query else False)


class EvenSpread(RelativeScorer):
    def __init__(self, census: Census, rules: Sequence[tuple[Rule, Domains]], scorable: Mask | None) -> None:
        self._census = census
        self._rules = rules
        self._scorable = scorable  # None is every node

    def score_among(self, feasible: Mask) -> Values:
        scored = feasible if self._scorable is None else feasible & self._scorable
        scored_count = int(np.count_nonzero(scored))
        if not scored_count:
            return 0.0
        raw = self._raw(*self._rules[0], scored, scored_count)
        for rule, domains in self._rules[1:]:
            raw += self._raw(rule, domains, scored, scored_count)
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
        return raw if self._scorable is None else raw * self._scorable

    def _raw(self, rule: Rule, domains: Domains, scored: Mask, scored_count: int) -> Floats:
        constraint, query = rule
        if constraint.topology_key == HOSTNAME:
            raw = self._census.count(query) * math.log(scored_count + 2) if query else np.zeros(len(scored))
            raw += constraint.max_skew - 1
            np.putmask(raw, domains.lacks_key, 0.0)
            return raw
        seen = domains.seen_among(scored)
        if seen[0]:  # a missing key counts as the value ""
            seen[0], seen[domains.empty_value_id] = False, True
        by_domain = domains.counts(self._census, query) * math.log(np.count_nonzero(seen) + 2)
        by_domain += constraint.max_skew - 1
        by_domain[0] = 0
        return by_domain.take(domains.ids)
