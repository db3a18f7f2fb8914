"""PodTopologySpread: keeps matching pods even across zones, hosts or any other label."""

from collections.abc import Sequence

from streams.engine.base.cache import Cache
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.pod_counts import MovedPods
from streams.engine.placement.checks import Filter, FixedFilter, RelativeScorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.engine.state.policy import Profile
from streams.model.kinds.pod.objects import Shape
from streams.plugins.topology_spread.checks import TOO_SKEWED, EvenOverHostsAndZones, EvenSpread, WithinSkew
from streams.plugins.topology_spread.constraints import (
    HOSTNAME,
    NAME,
    Domains,
    Spread,
    Spreads,
    domains_of,
    nodes_with_keys,
    spreads_of,
)
from streams.plugins.topology_spread.nominees import beside_nominees

_MOST_SHAPES = 2048
_NO_SPREADS = Spreads()


class PodTopologySpread(Plugin, Rule, RetryHints):
    name = NAME

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._has_nominees = False  # with a hard spread, as of the last news
        self._spreads: Cache[tuple[Shape, Profile], Spreads] = Cache(
            lambda key: spreads_of(key[0], key[1].args[NAME]), _MOST_SHAPES
        )

    def _spreads_of(self, pod: PodState) -> Spreads:
        shape = pod.object.shape
        return self._spreads[shape, pod.own_profile] if shape.spread or shape.controller else _NO_SPREADS

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        own = self._own_filters(pod)
        return (
            [*own, *beside_nominees(self.cluster, pod, self._hard_spreads_of)] if self.cluster.nominees.node_of else own
        )

    def _hard_spreads_of(self, nominee: PodState) -> tuple[Spread, ...]:
        """Of another scheduler's pod, only those that it states itself are known."""
        if nominee.profile:
            return self._spreads_of(nominee).hard
        shape = nominee.object.shape
        return spreads_of(shape, self.cluster.policy.profiles[0].args[NAME]).hard if shape.spread else ()

    def _own_filters(self, pod: PodState) -> Sequence[Filter]:
        spreads = self._spreads_of(pod).hard
        if not spreads:
            return ()
        pod_counts, keys = self.cluster.pod_counts, tuple(spread.constraint.topology_key for spread in spreads)
        filters: list[Filter] = []
        for spread in spreads:
            domains = domains_of(self.nodes, pod.object.shape, spread.constraint, keys)
            selector = spread.constraint.selector
            counts_itself = selector.matches(pod.object.identity.labels) if selector else spread.query is not None
            filters.append(FixedFilter(NAME, f"{TOO_SKEWED} (missing required label)", domains.lacks_key))
            filters.append(WithinSkew(pod_counts, spread, domains, counts_itself=counts_itself))
        return filters

    def wide_scorer(self, pod: PodState) -> RelativeScorer | None:
        spreads = self._spreads_of(pod)
        return (
            self.nodes.memo((NAME, pod.object.shape, pod.profile), lambda: self._scorer(pod, spreads))
            if spreads.soft
            else None
        )

    def _scorer(self, pod: PodState, spreads: Spreads) -> RelativeScorer:
        keys = tuple(spread.constraint.topology_key for spread in spreads.soft) if spreads.needs_keys else ()
        with_domains = [
            (spread, domains_of(self.nodes, pod.object.shape, spread.constraint, keys)) for spread in spreads.soft
        ]
        scorer = EvenOverHostsAndZones if _is_like_the_default(with_domains) else EvenSpread
        return scorer(self.cluster.pod_counts, with_domains, nodes_with_keys(self.nodes, keys) if keys else None)

    def take_news(self, changes: Changes) -> WakeTest | None:
        had_nominees, self._has_nominees = (
            self._has_nominees,
            any(map(self._hard_spreads_of, self.cluster.nominees.node_of)),
        )
        had_nominees |= any(rule.hard for pod in changes.left if not pod.node_name for rule in pod.shape.spread)
        if (had_nominees or self._has_nominees) and (changes.arrived or changes.left or "Eviction" in changes.kinds):
            return lambda _: True  # whom a nominee keeps out depends on their labels
        return self._news_of_own_spreads(changes)

    def _news_of_own_spreads(self, changes: Changes) -> WakeTest | None:
        if not (changes.arrived or changes.left):
            return None
        if not self.cluster.queue.has_any(NAME, lambda pod: bool(self._spreads_of(pod).hard)):
            return None
        moved = MovedPods(self.cluster.pod_counts, changes.arrived + changes.left)
        return lambda pod: any(
            spread.query and moved.any_matches(spread.query) for spread in self._spreads_of(pod).hard
        )


def _is_like_the_default(spreads: Sequence[tuple[Spread, Domains]]) -> bool:
    if [spread.constraint.topology_key == HOSTNAME for spread, _ in spreads] != [True, False]:
        return False
    (by_host, hosts), (by_domain, _) = spreads
    return hosts.covers_all and by_host.query is not None and by_host.query == by_domain.query
