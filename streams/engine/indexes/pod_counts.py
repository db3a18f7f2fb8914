"""How many pods on each node match a query, kept up to date as pods come and go."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streams.engine.base.columns import Floats
from streams.engine.base.label_index import Label, Needs, SelectorIndex
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.model.base.selectors.objects import LabelSelector
from streams.model.kinds.admin.objects import Namespace
from streams.model.kinds.pod.objects import AffinityTerm, Identity, Pod

T = TypeVar("T")

_MOST_COUNTS = 1024
_MOST_NEGATIONS = 3  # each doubles the parts of a term
# Indexed like labels. No label's key has a space.
_NAMESPACE, _CONTROLLER = " namespace", " controller"


class PodQuery(Struct, frozen=True, cache_hash=True):
    terms: tuple[AffinityTerm, ...]  # a pod must match them all; their topology keys play no part
    controller: tuple[str, str] | None = None  # kind and name
    skips_terminating: bool = False

    @classmethod
    def within(cls, namespace: str, selector: LabelSelector, controller: tuple[str, str] | None = None) -> "PodQuery":
        """The pods that a spread constraint counts."""
        return cls((AffinityTerm("", selector, (namespace,)),), controller, skips_terminating=True)

    def needs(self) -> Needs:
        needs: list[Sequence[Label]] = [[(_CONTROLLER, self.controller)]] if self.controller else []
        for term in self.terms:
            needs += term.selector.needs() if term.selector else ()
            if term.namespace_selector is None:
                needs.append([(_NAMESPACE, name) for name in dict.fromkeys(term.namespaces)])
        return needs


def signed_parts(term: AffinityTerm) -> list[tuple[int, AffinityTerm]]:
    """Terms, each with a sign, whose matches add up to this one's.

    "Every tenant but mine" matches nearly all pods, and so cannot be indexed. It is "every tenant", which all tenants
    share, less "mine", which can.
    """
    requirements = term.selector.requirements if term.selector else ()
    negated = [each for each in requirements if each.operator == "NotIn"][-_MOST_NEGATIONS:]
    if not negated:
        return [(1, term)]
    parts = [(1, tuple(each for each in requirements if each not in negated))]
    for requirement in negated:
        parts += [(-sign, (*kept, replace(requirement, operator="In"))) for sign, kept in parts]
    return [(sign, replace(term, selector=LabelSelector(kept))) for sign, kept in parts]


def _value_of(identity: Identity, key: str) -> Hashable:
    if key == _CONTROLLER:
        return identity.controller and (identity.controller.kind, identity.controller.name)
    return identity.namespace if key == _NAMESPACE else identity.labels.get(key)


def labels_of(identity: Identity) -> list[Label]:
    return [*identity.labels.items(), (_NAMESPACE, identity.namespace), (_CONTROLLER, _value_of(identity, _CONTROLLER))]


class _SameLabels:
    """The pods on known nodes that have one identity."""

    __slots__ = ("counts", "identity", "pods")

    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.pods: dict[PodState, int] = {}  # each with its slot
        self.counts: list[_Count] = []


class _Count:
    __slots__ = ("column", "matching", "query")

    def __init__(self, query: PodQuery, capacity: int) -> None:
        self.query = query
        self.column: Floats = np.zeros(capacity)
        self.matching: set[_SameLabels] = set()


class PodCounts:
    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Namespace]) -> None:
        self._nodes = nodes
        self._namespaces = namespaces
        self._by_identity: dict[Identity, _SameLabels] = {}
        self._by_label: dict[str, dict[Hashable, set[_SameLabels]]] = {}  # only for keys that a query has needed
        self._counts: dict[PodQuery, _Count] = {}  # the least recently used first
        self._index: SelectorIndex[_Count] = SelectorIndex()
        nodes.resizables.add(self)

    def matches(self, query: PodQuery, identity: Identity) -> bool:
        if query.controller and query.controller != _value_of(identity, _CONTROLLER):
            return False
        return all(self.term_matches(term, identity) for term in query.terms)

    def counts_pod(self, query: PodQuery, pod: Pod) -> bool:
        return not (query.skips_terminating and pod.terminating) and self.matches(query, pod.identity)

    def term_matches(self, term: AffinityTerm, identity: Identity) -> bool:
        if term.selector is None or not term.selector.matches(identity.labels):
            return False
        name = identity.namespace
        if name in term.namespaces or term.namespace_selector is None:
            return name in term.namespaces
        labels = self._namespaces[name].labels if name in self._namespaces else {}
        return term.namespace_selector.matches({**labels, "kubernetes.io/metadata.name": name})

    def count(self, query: PodQuery) -> Floats:
        """By slot. Ask anew for each use: a count that has not been asked for lately may no longer be kept up."""
        count = self._counts.pop(query, None) or self._start_count(query)
        self._counts[query] = count
        return count.column

    def slots_with(self, query: PodQuery) -> set[int]:
        """For a question that is asked once. Terminating pods count."""
        candidates = _fewest(query.needs(), self._with_label, self._by_identity.values())
        return {slot for alike in candidates if self.matches(query, alike.identity) for slot in alike.pods.values()}

    def add(self, pod: PodState, slot: int) -> None:
        alike = self._by_identity.get(pod.object.identity) or self._add_identity(pod.object.identity)
        alike.pods[pod] = slot
        for count in alike.counts:
            if not (pod.object.terminating and count.query.skips_terminating):
                count.column[slot] += 1

    def remove(self, pod: PodState) -> None:
        alike = self._by_identity[pod.object.identity]
        slot = alike.pods.pop(pod)
        for count in alike.counts:
            if not (pod.object.terminating and count.query.skips_terminating):
                count.column[slot] -= 1
        if not alike.pods:
            self._remove_identity(alike)

    def resize(self) -> None:
        self.forget_counts()

    def forget_counts(self) -> None:
        for count in list(self._counts.values()):
            self._stop_count(count)

    def _add_identity(self, identity: Identity) -> _SameLabels:
        alike = self._by_identity[identity] = _SameLabels(identity)
        for key, by_value in self._by_label.items():
            if (value := _value_of(identity, key)) is not None:
                by_value.setdefault(value, set()).add(alike)
        if self._index:
            for count in self._index.candidates(labels_of(identity)):
                self._link_if_matching(count, alike)
        return alike

    def _remove_identity(self, alike: _SameLabels) -> None:
        del self._by_identity[alike.identity]
        for count in alike.counts:
            count.matching.remove(alike)
        for key, by_value in self._by_label.items():
            if (value := _value_of(alike.identity, key)) is not None:
                by_value[value].remove(alike)
                if not by_value[value]:
                    del by_value[value]

    def _link_if_matching(self, count: _Count, alike: _SameLabels) -> None:
        if self.matches(count.query, alike.identity):
            alike.counts.append(count)
            count.matching.add(alike)

    def _start_count(self, query: PodQuery) -> _Count:
        if len(self._counts) >= _MOST_COUNTS:
            self._stop_count(next(iter(self._counts.values())))
        count, needs = _Count(query, self._nodes.capacity), query.needs()
        self._index.add(count, needs)
        for alike in _fewest(needs, self._with_label, self._by_identity.values()):
            self._link_if_matching(count, alike)
        slots = [
            slot
            for alike in count.matching
            for pod, slot in alike.pods.items()
            if not (pod.object.terminating and query.skips_terminating)
        ]
        if slots:
            count.column += np.bincount(slots, minlength=self._nodes.capacity)
        return count

    def _stop_count(self, count: _Count) -> None:
        del self._counts[count.query]
        self._index.remove(count)
        for alike in count.matching:
            alike.counts.remove(count)

    def _with_label(self, label: Label) -> Collection[_SameLabels]:
        key, wanted = label
        if key not in self._by_label:
            by_value = self._by_label[key] = {}
            for identity, alike in self._by_identity.items():
                if (value := _value_of(identity, key)) is not None:
                    by_value.setdefault(value, set()).add(alike)
        return self._by_label[key].get(wanted, ())


class MovedPods:
    """Some pods that arrived or left, indexed for the many waiting pods that ask about them."""

    def __init__(self, pod_counts: PodCounts, pods: Iterable[Pod]) -> None:
        self._pod_counts = pod_counts
        self._pods = pods

    @cached_property
    def _by_label(self) -> dict[Label | None, list[Identity]]:
        by_label: dict[Label | None, list[Identity]] = {}
        for identity in {pod.identity for pod in self._pods}:
            for label in (None, *labels_of(identity)):
                by_label.setdefault(label, []).append(identity)
        return by_label

    def any_matches(self, query: PodQuery) -> bool:
        by_label = self._by_label
        candidates = _fewest(query.needs(), lambda label: by_label.get(label, ()), by_label.get(None, ()))
        return any(self._pod_counts.matches(query, identity) for identity in candidates)


def _fewest(needs: Needs, with_label: Callable[[Label], Collection[T]], everything: Collection[T]) -> Iterable[T]:
    """The candidates for the need that has fewest."""
    found = [[with_label(label) for label in labels] for labels in needs]
    return chain.from_iterable(min(found, key=lambda each: sum(map(len, each)), default=[everything]))
