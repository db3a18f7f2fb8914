"""PodTopologySpread: keeps matching pods even across zones, hosts or any other label."""

from collections.abc import Iterable, Sequence

from streams.engine.base.cache import Cache
from streams.engine.base.ref_counts import RefCounts
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.pod_counts import MovedPods
from streams.engine.placement.checks import Filter, FixedFilter, RelativeScorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Listener
from streams.model.base.selectors.objects import LabelSelector
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.service.objects import Service
from streams.plugins.topology_spread.checks import TOO_SKEWED, EvenOverHostsAndZones, EvenSpread, WithinSkew
from streams.plugins.topology_spread.constraints import (
    HOSTNAME,
    NAME,
    Domains,
    Spread,
    Spreads,
    depends_on_services,
    domains_of,
    nodes_with_keys,
    spreads_of,
)
from streams.plugins.topology_spread.nominees import beside_nominees
from streams.plugins.topology_spread.services import ServiceIndex

_MOST_SHAPES = 2048
_NO_SPREADS = Spreads()


class PodTopologySpread(Plugin, Listener, Rule, RetryHints):
    name = NAME
    watches = (Service.kind,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._has_nominees = False  # with a hard spread, as of the last news
        self._services = ServiceIndex(cluster.all(Service).values())
        self._label_keys: RefCounts[str] = RefCounts()
        self._has_hard_defaults = any(
            constraint.hard
            for profile in cluster.policy.profiles
            for constraint in profile.args[NAME].default_constraints
        )
        self._spreads: Cache[tuple[Shape, Profile, LabelSelector | None], Spreads] = Cache(
            lambda key: spreads_of(key[0], key[1].args[NAME], key[2]), _MOST_SHAPES
        )

    def on_object(self, old: Service | None, new: Service | None) -> None:
        self._services.replace(old, new)

    def on_add(self, pod: PodState) -> None:
        if pod.object.shape.spread:
            self._label_keys.count(_keys_read(pod.object.shape), 1)

    def on_remove(self, pod: PodState) -> None:
        if pod.object.shape.spread:
            self._label_keys.count(_keys_read(pod.object.shape), -1)

    def label_keys(self) -> Iterable[str]:
        return [*self._label_keys, *self._services.label_keys] if self._has_hard_defaults else self._label_keys

    def _spreads_of(self, pod: PodState) -> Spreads:
        shape = pod.object.shape
        if not depends_on_services(shape):
            return self._spreads[shape, pod.own_profile, None]
        by_services = self._services.selector_for(pod.object.identity)
        return self._spreads[shape, pod.own_profile, by_services] if by_services else _NO_SPREADS

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        spreads = self._spreads_of(pod).hard
        own = self._own_filters(pod, spreads) if spreads else ()
        return (
            [*own, *beside_nominees(self.cluster, pod, self._hard_spreads_of)] if self.cluster.nominees.node_of else own
        )

    def _hard_spreads_of(self, nominee: PodState) -> tuple[Spread, ...]:
        """Of another scheduler's pod, only those that it states itself are known."""
        if nominee.profile:
            return self._spreads_of(nominee).hard
        shape = nominee.object.shape
        return spreads_of(shape, self.cluster.policy.profiles[0].args[NAME], None).hard if shape.spread else ()

    def _own_filters(self, pod: PodState, spreads: tuple[Spread, ...]) -> Sequence[Filter]:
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
            self.nodes.memo((NAME, pod.object.shape, spreads), lambda: self._scorer(pod, spreads))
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
        had_nominees = self._has_nominees
        self._has_nominees = any(map(self._hard_spreads_of, self.cluster.nominees.node_of))
        if self.cluster.queue.all_are_due:
            return None
        had_nominees |= any(rule.hard for pod in changes.left if not pod.node_name for rule in pod.shape.spread)
        has_moved = changes.arrived or changes.left or not changes.kinds.isdisjoint(("Eviction", Service.kind))
        if (has_moved or changes.nodes) and (had_nominees or self._has_nominees):
            return lambda _: True  # whom a nominee keeps out depends on their labels
        return self._news_of_own_spreads(changes)

    def _news_of_own_spreads(self, changes: Changes) -> WakeTest | None:
        services_changed = Service.kind in changes.kinds
        if not (changes.arrived or changes.left or changes.nodes or services_changed):
            return None
        if not self.cluster.queue.has_any(NAME, self._may_be_filtered):
            return None
        moved = MovedPods(self.cluster.pod_counts, changes.arrived + changes.left)

        def is_affected(spread: Spread) -> bool:
            # A new domain is empty, which only tightens a constraint, unless it makes up the number.
            counts_nodes = changes.relabelled or spread.constraint.min_domains > 1 or spread.constraint.honor_taints
            return bool((changes.nodes and counts_nodes) or (spread.query and moved.any_matches(spread.query)))

        def has_affected_spread(pod: PodState) -> bool:
            return any(map(is_affected, self._spreads_of(pod).hard))

        def could_help(sample: PodState) -> bool:
            if not self._services_may_filter(sample):
                return has_affected_spread(sample)
            return services_changed or any(map(has_affected_spread, self._one_for_each_line(sample)))

        return could_help

    def _may_be_filtered(self, pod: PodState) -> bool:
        """The same for all pods of a shape, whatever their labels and the Services."""
        return self._services_may_filter(pod) or bool(self._spreads_of(pod).hard)

    def _services_may_filter(self, pod: PodState) -> bool:
        defaults = self.args_for(pod).default_constraints
        return depends_on_services(pod.object.shape) and any(constraint.hard for constraint in defaults)

    def _one_for_each_line(self, sample: PodState) -> list[PodState]:
        """A sample stands for waiting pods with any labels, and so with other Services than its own."""
        line = self.cluster.queue.parked.get(sample)
        return [each.head for each in line.cohort.lines.values()] if line else [sample]


def _keys_read(shape: Shape) -> list[str]:
    return [key for each in shape.spread if each.hard and each.selector for key in each.selector.keys]


def _is_like_the_default(spreads: Sequence[tuple[Spread, Domains]]) -> bool:
    if [spread.constraint.topology_key == HOSTNAME for spread, _ in spreads] != [True, False]:
        return False
    (by_host, hosts), (by_domain, _) = spreads
    return hosts.covers_all and by_host.query is not None and by_host.query == by_domain.query
