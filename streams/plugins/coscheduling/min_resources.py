"""Whether a gang's `minResources` are free. What started gangs have yet to use of theirs is spoken for."""

from collections.abc import Callable, Iterable

import numpy as np

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.model.base.units import with_unit
from streams.plugins.coscheduling.gang import NAME, Gang


def lacking_min_resources(
    cluster: Cluster, gang: Gang, creditors: Iterable[Gang], first: PodState, freed: Callable[[str], int]
) -> Refusal | None:
    """`creditors` are the gangs of other units that are owed something."""
    ahead = [other for other in creditors if other.top_priority >= first.priority]
    for resource, least in sorted(gang.min_resources.items()):
        owed = sum(other.owed.get(resource, 0) for other in ahead)
        if (free := max(0, _free_in_all(cluster.nodes, resource) + freed(resource) - owed)) < least:
            amounts = f"{with_unit(resource, free)} of {with_unit(resource, least)} {resource} free"
            beside = f", beside {with_unit(resource, owed)} that started gangs are owed" if owed else ""
            return Refusal(NAME, f"gang {gang.name}: minResources finds {amounts}{beside}", resolvable=True)
    debts = [(other.placed, other.owed) for other in ahead]
    for rule in cluster.plugins.overriding(Rule.admit_amounts) if debts else ():
        if refusal := rule.admit_amounts(first, gang.min_resources, debts):
            return refusal
    return None


def _free_in_all(nodes: NodeTable, resource: str) -> int:
    free = np.maximum(nodes.free(resource), 0)
    return int(free.sum()) if free.max(initial=0) < 2**40 else sum(free.tolist())
