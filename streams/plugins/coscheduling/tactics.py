"""The further attempts of a unit whose members, in their order and by their scores, did not fit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.protocols import Group, Tactic
from streams.engine.placement.checks import Bounds, Filter, FixedFilter
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.model.kinds.pod.objects import AffinityTerm
from streams.plugins.coscheduling.gang import NAME

# With a key such as the hostname there are thousands. Those that plainly lack room do not count.
_MOST_VALUES_TRIED = 32
_ELSEWHERE = "node(s) were outside the domain that the gang's affinity was tried in"


def further_tactics(placer: Placer, unit: Group) -> Iterator[Tactic]:
    """Other orders and a tight packing; then all of them again in each domain of the members' affinity."""
    tactics = list(_plain_tactics(placer.cluster.nodes, unit))
    yield from tactics[1:]
    if term := _own_affinity(placer.cluster, unit):
        for outside in _domains_with_room(placer, unit, term):
            for tactic in tactics:
                yield Tactic(tactic.members, partial(_confine, tactic, term, outside))


def _plain_tactics(nodes: NodeTable, unit: Group) -> Iterator[Tactic]:
    members = unit.members
    yield Tactic(members)
    if unit.partitions or len({(pod.object.shape, pod.object.identity, pod.backoff_until_us) for pod in members}) > 1:
        yield Tactic(sorted(members, key=lambda pod: pod.priority)[::-1])
    if any(pod.object.shape.requests != members[0].object.shape.requests for pod, _ in unit.shapes):
        yield Tactic(members, lambda pod, bounds: replace(bounds, pick=partial(_fullest, nodes, pod)))


def _fullest(nodes: NodeTable, pod: PodState, feasible: Mask) -> int:
    slots = np.flatnonzero(feasible)
    devices = [nodes.usage(name).spare[slots] for name in pod.object.shape.requests if "/" in name]
    free = [sum(devices, np.zeros(len(slots))), nodes.free("cpu")[slots], nodes.free("memory")[slots]]
    return int(slots[np.lexsort([-nodes.tie_break[slots], *reversed(free)])[0]])


def _required_terms(pod: PodState) -> tuple[AffinityTerm, ...]:
    return pod.object.shape.pod_affinity.required if pod.object.shape.pod_affinity else ()


def _own_affinity(cluster: Cluster, unit: Group) -> AffinityTerm | None:
    """The first member picks this term's domain for all, and knows nothing of what the others need."""
    terms = ((pod, term) for pod in unit.members for term in _required_terms(pod))
    return next((term for pod, term in terms if cluster.pod_counts.term_matches(term, pod.object.identity)), None)


def _domains_with_room(placer: Placer, unit: Group, term: AffinityTerm) -> list[Filter]:
    """By the value of the term's key, lowest first: a filter that keeps a pod to the nodes with it."""
    label = placer.cluster.nodes.label(term.topology_key)
    most = np.zeros(len(label.values))
    for pod, count in unit.shapes:
        copies = placer.most_copies(pod)
        room = np.bincount(label.ids, copies, len(most)) if term in _required_terms(pod) else copies.sum()
        most += np.minimum(room, placer.admitted_copies(pod, count))
    in_use = np.bincount(label.ids, minlength=len(most)) > 0
    if unit.fewest_needed == len(unit.members):
        in_use &= _have_the_sum(placer, unit, term)
    roomy = [index for index in np.flatnonzero(in_use & (most >= unit.fewest_needed)).tolist() if index]
    roomy.sort(key=label.values.__getitem__)
    return [FixedFilter(NAME, _ELSEWHERE, label.ids != index) for index in roomy[:_MOST_VALUES_TRIED]]


def _have_the_sum(placer: Placer, unit: Group, term: AffinityTerm) -> Mask:
    """By value: whether its nodes have as much free as all the members with the term request."""
    nodes, total = placer.cluster.nodes, Counter[str]()
    for pod, count in unit.shapes:
        for check in placer.binding_filters(pod) if term in _required_terms(pod) else ():
            total.update({resource: count * amount for resource, amount in check.requests.items()})
    label = nodes.label(term.topology_key)
    enough = np.ones(len(label.values), np.bool_)
    for resource, amount in total.items():
        enough &= np.bincount(label.ids, np.maximum(nodes.free(resource), 0), len(enough)) >= amount
    return enough


def _confine(tactic: Tactic, term: AffinityTerm, outside: Filter, pod: PodState, bounds: Bounds) -> Bounds:
    bounds = tactic.refine(pod, bounds)
    return replace(bounds, filters=(*bounds.filters, outside)) if term in _required_terms(pod) else bounds
