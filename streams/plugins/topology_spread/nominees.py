"""Keeps a pod out of the domains where it would break the spread of a pod that is nominated there."""

from collections.abc import Callable, Iterator

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, TemporaryFilter
from streams.engine.state.entities import NodeState, PodState
from streams.plugins.topology_spread.checks import TOO_SKEWED
from streams.plugins.topology_spread.constraints import NAME, Spread, domains_of


def beside_nominees(
    cluster: Cluster, pod: PodState, hard_spreads_of: Callable[[PodState], tuple[Spread, ...]]
) -> list[Filter]:
    """Or each victim's replacement would land elsewhere in the nominee's domain, and be its next victim."""
    closed = [
        nodes
        for nominee, node in cluster.nominees.binding(pod)
        if (spreads := hard_spreads_of(nominee))
        for nodes in _closed_by(cluster, pod, nominee, node, spreads)
    ]
    return [TemporaryFilter(NAME, TOO_SKEWED, np.logical_or.reduce(closed))] if closed else []


def _closed_by(
    cluster: Cluster, pod: PodState, nominee: PodState, node: NodeState, spreads: tuple[Spread, ...]
) -> Iterator[Mask]:
    """The skew is reckoned as it will be once the victims are gone, with the nominee and the pod there."""
    pod_counts, keys = cluster.pod_counts, tuple(spread.constraint.topology_key for spread in spreads)
    for constraint, query in spreads:
        if query is None or not pod_counts.counts_pod(query, pod.object):
            continue
        domains = domains_of(cluster.nodes, nominee.object.shape, constraint, keys)
        if not domains.eligible[node.slot]:
            continue
        counts, home = domains.counts(pod_counts, query), domains.ids[node.slot]
        for victim in cluster.leaving:
            if victim.node and victim.node.object and domains.eligible[victim.node.slot]:
                counts[domains.ids[victim.node.slot]] -= pod_counts.counts_pod(query, victim.object)
        counts_itself = pod_counts.counts_pod(query, nominee.object)
        counts[home] += 1
        least = counts[domains.in_use].min() if len(domains.in_use) >= max(1, constraint.min_domains) else 0
        if counts[home] + counts_itself - least > constraint.max_skew:
            yield domains.eligible & (domains.ids == home)
