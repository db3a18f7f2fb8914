"""Selectors and tolerations, evaluated over all nodes at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.state.nodes import Categories, NodeTable
from streams.model.base.selectors.objects import NodeSelector, NodeSelectorTerm, Requirement
from streams.model.base.tolerations import tolerates
from streams.model.kinds.node.objects import Taint
from streams.model.kinds.pod.objects import Shape, Toleration


def _meeting(fact: Categories, requirement: Requirement) -> Mask:
    if requirement.operator in ("Gt", "Lt"):
        return fact.map(requirement.accepts, np.bool_)
    # The other operators treat alike all values that they do not list, which spares a call for each hostname.
    accepted = np.full(len(fact.values), requirement.operator in ("NotIn", "Exists"))
    for value in (None, *requirement.values):
        if value in fact.id_of:
            accepted[fact.id_of[value]] = requirement.accepts(value)
    return accepted[fact.ids]


def nodes_with_labels(nodes: NodeTable, requirements: Iterable[Requirement]) -> Mask:
    mask = nodes.present.copy()
    for requirement in requirements:
        mask &= _meeting(nodes.label(requirement.key), requirement)
    return mask


def nodes_in_term(nodes: NodeTable, term: NodeSelectorTerm) -> Mask:
    if not (term.on_labels or term.on_name):
        return np.zeros(nodes.capacity, np.bool_)
    mask = nodes_with_labels(nodes, term.on_labels)
    for requirement in term.on_name:
        mask &= _meeting(nodes.categories("name", lambda node: node.name), requirement)
    return mask


def nodes_in_selector(nodes: NodeTable, selector: NodeSelector) -> Mask:
    def compute() -> Mask:
        mask = np.zeros(nodes.capacity, np.bool_)
        for term in selector:
            mask |= nodes_in_term(nodes, term)
        return mask

    return nodes.memo(("selector", selector), compute)


def nodes_selected_by(nodes: NodeTable, shape: Shape) -> Mask | None:
    """The nodes that pass a pod's `nodeSelector` and required node affinity. None if it has neither."""
    required = shape.node_affinity.required if shape.node_affinity else None
    if required is None and not shape.node_selector:
        return None

    def compute() -> Mask:
        mask = nodes_with_labels(nodes, shape.node_selector)
        return mask if required is None else mask & nodes_in_selector(nodes, required)

    return nodes.memo(("selected", shape.node_selector, required), compute)


def untolerated_taints(
    nodes: NodeTable, tolerations: tuple[Toleration, ...], effects: Sequence[str]
) -> np.ndarray | None:
    """How many taints with these effects each node has that are not tolerated. None if no node has any."""

    def count(taints: tuple[Taint, ...] | None) -> int:
        return sum(taint.effect in effects and not tolerates(tolerations, taint) for taint in taints or ())

    def compute() -> np.ndarray | None:
        counts = nodes.categories("taints", lambda node: node.taints).map(count, np.float64)
        return counts if counts.any() else None

    return nodes.memo(("taints", tolerations, effects), compute)


def nodes_tainted_against(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Mask | None:
    def compute() -> Mask | None:
        counts = untolerated_taints(nodes, tolerations, ("NoSchedule", "NoExecute"))
        return None if counts is None else counts > 0

    return nodes.memo(("tainted", tolerations), compute)
