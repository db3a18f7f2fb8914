"""A pod's spread constraints, with the pods and nodes that each one counts."""

from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Floats, Integers, Mask
from streams.engine.indexes.pod_counts import PodCounts, PodQuery
from streams.engine.state.nodes import NodeTable
from streams.model.base.selectors.objects import LabelSelector
from streams.model.kinds.pod.objects import Shape, SpreadConstraint
from streams.plugins.shared.matching import nodes_selected_by, nodes_tainted_against
from streams.plugins.topology_spread.args import Args

NAME = "PodTopologySpread"
HOSTNAME = "kubernetes.io/hostname"

_SYSTEM_DEFAULTS = (
    SpreadConstraint(HOSTNAME, max_skew=3, hard=False),
    SpreadConstraint("topology.kubernetes.io/zone", max_skew=5, hard=False),
)


class Spread(NamedTuple):
    constraint: SpreadConstraint
    query: PodQuery | None  # None counts no pod


class Spreads(NamedTuple):
    hard: tuple[Spread, ...] = ()
    soft: tuple[Spread, ...] = ()
    needs_keys: bool = True  # False for the system defaults, which also score nodes that lack a key


def depends_on_services(shape: Shape) -> bool:
    """Whether neither its own constraints nor its controller say how the pod is spread."""
    return not (shape.spread or shape.controller)


def spreads_of(shape: Shape, args: Args, by_services: LabelSelector | None) -> Spreads:
    """`by_services` is the joint selector of the pod's Services, for a pod that depends on them."""
    owner = shape.controller
    defaults = _SYSTEM_DEFAULTS if args.system_defaults else args.default_constraints
    if shape.spread:
        spreads = [Spread(constraint, _query(shape.namespace, constraint.selector)) for constraint in shape.spread]
    elif owner:
        siblings = PodQuery.within(shape.namespace, LabelSelector(), (owner.kind, owner.name))
        spreads = [Spread(constraint, siblings) for constraint in defaults]
    elif by_services:
        spreads = [Spread(constraint, _query(shape.namespace, by_services)) for constraint in defaults]
    else:
        return Spreads()
    hard = tuple(spread for spread in spreads if spread.constraint.hard)
    soft = tuple(spread for spread in spreads if not spread.constraint.hard)
    return Spreads(hard, soft, needs_keys=bool(shape.spread) or not args.system_defaults)


def _query(namespace: str, selector: LabelSelector | None) -> PodQuery | None:
    return PodQuery.within(namespace, selector) if selector and selector.requirements else None


def nodes_with_keys(nodes: NodeTable, keys: tuple[str, ...]) -> Mask:
    def compute() -> Mask:
        mask = nodes.present.copy()
        for key in keys:
            mask &= nodes.label(key).ids > 0
        return mask

    return nodes.memo((NAME, keys), compute)


class Domains:
    """The values of one key, among the nodes that are eligible for a constraint."""

    def __init__(self, nodes: NodeTable, key: str, eligible: Mask) -> None:
        label = nodes.label(key)
        self.ids: Integers = label.ids  # by slot; 0 without the key
        self.lacks_key: Mask = label.ids == 0
        self.empty_value_id = label.id_of.get("", 0)
        self.id_count = len(label.values)
        self._eligible_ids: Integers = label.ids * eligible
        self.eligible: Mask = self._eligible_ids > 0
        self.in_use: Integers = np.flatnonzero(np.bincount(self._eligible_ids[self.eligible]))
        self.covers_all = not (self.lacks_key & nodes.present).any()
        self._sizes = (b"", np.zeros(0, np.int64))

    def sizes_among(self, nodes: Mask) -> Integers:
        """By id. The last answer is kept, since a placement seldom changes which nodes are feasible."""
        if (key := nodes.tobytes()) != self._sizes[0]:
            self._sizes = key, np.bincount(self.ids[nodes], minlength=self.id_count)
        return self._sizes[1]

    def counts(self, pod_counts: PodCounts, query: PodQuery | None) -> Floats:
        """By id."""
        if query is None:
            return np.zeros(self.id_count)
        column = pod_counts.count(query)
        (taken,) = (column > 0).nonzero()
        return self.sum_at(taken, column[taken])

    def sum_at(self, slots: Integers, amounts: Floats) -> Floats:
        """By id, over the eligible nodes."""
        sums = np.bincount(self._eligible_ids[slots], amounts, self.id_count).astype(np.float64, copy=False)
        sums[0] = 0
        return sums


def domains_of(nodes: NodeTable, shape: Shape, constraint: SpreadConstraint, needed_keys: tuple[str, ...]) -> Domains:
    def compute() -> Domains:
        eligible = nodes_with_keys(nodes, needed_keys)
        if constraint.honor_affinity and (selected := nodes_selected_by(nodes, shape)) is not None:
            eligible = eligible & selected
        if constraint.honor_taints and (tainted := nodes_tainted_against(nodes, shape.tolerations)) is not None:
            eligible = eligible & ~tainted
        return Domains(nodes, constraint.topology_key, eligible)

    affinity = (shape.node_selector, shape.node_affinity) if constraint.honor_affinity else None
    tolerations = shape.tolerations if constraint.honor_taints else None
    return nodes.memo((NAME, constraint.topology_key, needed_keys, affinity, tolerations), compute)
