"""PodTopologySpread: keeps matching pods even across zones, hosts or any other label."""

from collections.abc import Sequence

from streams.engine.cache import Cache
from streams.engine.census import MovedPods
from streams.engine.changes import Changes
from streams.engine.checks import Filter, FixedFilter, RelativeScorer
from streams.engine.cluster import Cluster
from streams.engine.plugin import Plugin, WakeTest
from streams.engine.pods import PodState
from streams.engine.policy import Profile
from streams.model.pod import Shape
from streams.plugins.topology_spread.checks import TOO_SKEWED, EvenOverHostsAndZones, EvenSpread, WithinSkew
from streams.plugins.topology_spread.constraints import (
    HOSTNAME,
    NAME,
    Domains,
    Rule,
    Rules,
    domains_of,
    nodes_with_keys,
    rules_of,
)

_MOST_SHAPES = 2048
_NO_RULES = Rules()


class PodTopologySpread(Plugin):
    name = NAME

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._rules: Cache[tuple[Shape, Profile], Rules] = Cache(
            lambda key: rules_of(key[0], key[1].args[NAME]), _MOST_SHAPES
        )

    def _rules_of(self, pod: PodState) -> Rules:
        shape = pod.pod.shape
        return self._rules[shape, pod.rules] if shape.spread or shape.controller else _NO_RULES

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        rules = self._rules_of(pod).hard
        if not rules:
            return ()
        census, keys = self.cluster.census, tuple(rule.constraint.topology_key for rule in rules)
        filters: list[Filter] = []
        for rule in rules:
            domains = domains_of(self.nodes, pod.pod.shape, rule.constraint, keys)
            selector = rule.constraint.selector
            counts_itself = selector.matches(pod.pod.identity.labels) if selector else rule.query is not None
            filters.append(FixedFilter(NAME, f"{TOO_SKEWED} (missing required label)", domains.lacks_key))
            filters.append(WithinSkew(census, rule, domains, counts_itself=counts_itself))
        return filters

    def wide_scorer(self, pod: PodState) -> RelativeScorer | None:
        rules = self._rules_of(pod)
        return (
            self.nodes.memo((NAME, pod.pod.shape, pod.profile), lambda: self._scorer(pod, rules))
            if rules.soft
            else None
        )

    def _scorer(self, pod: PodState, rules: Rules) -> RelativeScorer:
        keys = tuple(rule.constraint.topology_key for rule in rules.soft) if rules.needs_keys else ()
        with_domains = [(rule, domains_of(self.nodes, pod.pod.shape, rule.constraint, keys)) for rule in rules.soft]
        scorer = EvenOverHostsAndZones if _is_like_the_default(with_domains) else EvenSpread
        return scorer(self.cluster.census, with_domains, nodes_with_keys(self.nodes, keys) if keys else None)

    def take_news(self, changes: Changes) -> WakeTest | None:
        if not (changes.arrived or changes.left):
            return None
        if not self.cluster.queue.has_any(NAME, lambda pod: bool(self._rules_of(pod).hard)):
            return None
        moved = MovedPods(self.cluster.census, changes.arrived + changes.left)
        return lambda pod: any(rule.query and moved.any_matches(rule.query) for rule in self._rules_of(pod).hard)


def _is_like_the_default(rules: Sequence[tuple[Rule, Domains]]) -> bool:
    if [rule.constraint.topology_key == HOSTNAME for rule, _ in rules] != [True, False]:
        return False
    (by_host, hosts), (by_domain, _) = rules
    return hosts.covers_all and by_host.query is not None and by_host.query == by_domain.query
