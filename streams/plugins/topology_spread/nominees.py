"""Keeps a pod out of the domains where it would break the spread of a pod that is nominated there."""

from collections.abc import Callable, Iterator

import numpy as np

from streams.engine.base.columns import Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, TemporaryFilter
from streams.engine.state.entities import NodeState, PodState
from streams.model.kinds.pod.objects import Shape
from streams.plugins.topology_spread.checks import TOO_SKEWED
from streams.plugins.topology_spread.constraints import NAME, Spread, domains_of


def beside_nominees(
    cluster: Cluster, pod: PodState, hard_spreads_of: Callable[[PodState], tuple[Spread, ...]]
) -> list[Filter]:
    """Or each victim's replacement would land elsewhere in the nominee's domain, and be its next victim."""
    alike: dict[tuple[Shape, tuple[Spread, ...]], list[tuple[PodState, NodeState]]] = {}
    for nominee, node in cluster.nominees.binding(pod):
        if spreads := hard_spreads_of(nominee):
            alike.setdefault((nominee.object.shape, spreads), []).append((nominee, node))
    closed = [nodes for key, nominees in alike.items() for nodes in _closed_by(cluster, pod, nominees, *key)]
    return [TemporaryFilter(NAME, TOO_SKEWED, np.logical_or.reduce(closed))] if closed else []


def _closed_by(
    cluster: Cluster,
    pod: PodState,
    nominees: list[tuple[PodState, NodeState]],
    shape: Shape,
    spreads: tuple[Spread, ...],
) -> Iterator[Mask]:
    """The skew is reckoned as it will be once the victims are gone, with one nominee and the pod in its domain."""
    pod_counts, keys = cluster.pod_counts, tuple(spread.constraint.topology_key for spread in spreads)
    for constraint, query in spreads:
        if query is None or not pod_counts.counts_pod(query, pod.object):
            continue
        domains = domains_of(cluster.nodes, shape, constraint, keys)
        counts = domains.counts(pod_counts, query)
        for victim in cluster.leaving:
            if victim.node and victim.node.object and pod_counts.counts_pod(query, victim.object):
                counts[domains.ids[victim.node.slot]] -= domains.eligible[victim.node.slot]
        slots = np.array([node.slot for _, node in nominees])
        homes, counts_itself = domains.ids[slots], [pod_counts.counts_pod(query, each.object) for each, _ in nominees]
        has_enough_domains = len(domains.in_use) >= max(1, constraint.min_domains)
        least = _least_with_one_more(counts[domains.in_use], counts[homes]) if has_enough_domains else 0
        is_too_skewed = (counts[homes] + 1 + counts_itself - least > constraint.max_skew) & domains.eligible[slots]
        if is_too_skewed.any():
            yield domains.eligible & np.isin(domains.ids, homes[is_too_skewed])


def _least_with_one_more(counts: Floats, own_counts: Floats) -> Values:
    """For each of `own_counts`, the least of all counts once that one is raised by 1."""
    least = counts.min()
    return least + (own_counts == least) if np.count_nonzero(counts == least) == 1 else least
