"""InterPodAffinity: pods that must, or would rather, be near or away from other pods."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from streams.engine.base.cache import Cache
from streams.engine.base.ref_counts import RefCounts
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.pod_counts import MovedPods, PodQuery, signed_parts
from streams.engine.placement.checks import Filter, FixedFilter, RelativeScorer, TemporaryFilter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.selectors.objects import Labels
from streams.model.kinds.admin.objects import Namespace
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import AffinityTerm, PodAffinity
from streams.plugins.pod_affinity.args import Args
from streams.plugins.pod_affinity.checks import NAME, Attraction, AwayFrom, Counts, NearTo
from streams.plugins.pod_affinity.stances import REQUIRED, Stances

_NONE = PodAffinity()
_OWN_ANTI = "node(s) didn't match pod anti-affinity rules"
_OTHERS_ANTI = "node(s) didn't satisfy existing pods anti-affinity rules"
_MOST_TERMS = 4096


def _keys_read(affinity: PodAffinity) -> list[str]:
    terms = (*affinity.required, *affinity.required_anti)
    return [key for term in terms if term.selector for key in term.selector.keys]


def _queries_for(term: AffinityTerm) -> list[tuple[int, PodQuery]]:
    """Terms that differ only in their topology key share their counts."""
    return [(sign, PodQuery((part,))) for sign, part in signed_parts(replace(term, topology_key=""))]


class InterPodAffinity(Plugin, Listener, Rule, RetryHints):
    name = NAME
    watches = (Node.kind,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._pod_counts = cluster.pod_counts
        self._repelling, self._scoring = Stances(cluster), Stances(cluster)
        self._label_keys: RefCounts[str] = RefCounts()
        self._queries: Cache[AffinityTerm, list[tuple[int, PodQuery]]] = Cache(_queries_for, _MOST_TERMS)

    def on_add(self, pod: PodState) -> None:
        if affinity := pod.object.shape.pod_affinity:
            self._label_keys.count(_keys_read(affinity), 1)

    def on_remove(self, pod: PodState) -> None:
        if affinity := pod.object.shape.pod_affinity:
            self._label_keys.count(_keys_read(affinity), -1)

    def label_keys(self) -> Iterable[str]:
        return self._label_keys

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if (affinity := pod.object.shape.pod_affinity) and node.object:
            self._count(affinity, node.slot, node.object.labels, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if (affinity := pod.object.shape.pod_affinity) and node.object:
            self._count(affinity, node.slot, node.object.labels, -1)

    def on_object(self, old: Node | None, new: Node | None) -> None:
        if old and new and old.labels.keys() != new.labels.keys():
            node = self.nodes.by_name[new.name]
            for affinity in filter(None, (pod.object.shape.pod_affinity for pod in node.pods.values())):
                self._count(affinity, node.slot, old.labels, -1)
                self._count(affinity, node.slot, new.labels, 1)

    def _count(self, affinity: PodAffinity, slot: int, node_labels: Labels, sign: int) -> None:
        for term in affinity.required_anti:
            self._repelling.count(REQUIRED, term, slot, node_labels, sign)
        for term in affinity.required:
            self._scoring.count(REQUIRED, term, slot, node_labels, sign)
        for weight, term in affinity.preferred:
            self._scoring.count(weight, term, slot, node_labels, sign)

    def _matching(self, term: AffinityTerm) -> Counts:
        return Counts([(sign, self._pod_counts.count(query)) for sign, query in self._queries[term]])

    def _is_matched_by(self, terms: Iterable[AffinityTerm], other: PodState) -> bool:
        return all(self._pod_counts.term_matches(term, other.object.identity) for term in terms)

    def _terms_against(self, pod: PodState, topology_key: str, other: PodState) -> int:
        terms = (other.object.shape.pod_affinity or _NONE).required_anti
        return sum(term.topology_key == topology_key and self._is_matched_by((term,), pod) for term in terms)

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        affinity, label = pod.object.shape.pod_affinity, self.nodes.label
        if not (affinity or self._repelling or self.cluster.nominees.node_of):
            return ()
        filters = self._affinity_filters(pod, affinity.required) if affinity and affinity.required else []
        for term in affinity.required_anti if affinity else ():
            if self.nodes.has_label(term.topology_key):
                is_counted = partial(self._is_matched_by, (term,))
                filters.append(AwayFrom(_OWN_ANTI, self._matching(term), label(term.topology_key), is_counted))
        for _, key, owners in self._repelling.on(pod.object.identity):
            filters.append(AwayFrom(_OTHERS_ANTI, owners, label(key), partial(self._terms_against, pod, key)))
        return filters + self._away_from_nominees(pod)

    def _away_from_nominees(self, pod: PodState) -> list[Filter]:
        """Or each victim's replacement would land elsewhere in the nominee's zone, and be its next victim."""
        near: dict[tuple[str, str], list[int]] = {}  # the nominated slots, by message and topology key
        for nominee, node in self.cluster.nominees.binding(pod):
            for message, owner, other in ((_OWN_ANTI, pod, nominee), (_OTHERS_ANTI, nominee, pod)):
                for term in (owner.object.shape.pod_affinity or _NONE).required_anti:
                    if self._pod_counts.term_matches(term, other.object.identity):
                        near.setdefault((message, term.topology_key), []).append(node.slot)
        filters: list[Filter] = []
        for (message, key), slots in sorted(near.items()):
            label = self.nodes.label(key)
            filters.append(TemporaryFilter(NAME, message, np.isin(label.ids, label.ids[slots]) & label.is_set()))
        return filters

    def _affinity_filters(self, pod: PodState, terms: tuple[AffinityTerm, ...]) -> list[Filter]:
        counts, is_counted = self._pod_counts.count(PodQuery(terms)), partial(self._is_matched_by, terms)
        labels, may_be_first = [self.nodes.label(term.topology_key) for term in terms], is_counted(pod)
        filters: list[Filter] = [
            NearTo(Counts([(1, counts)]), label, is_counted, may_be_first=may_be_first) for label in labels
        ]
        if may_be_first and not any(np.dot(counts, label.is_set()) for label in labels):
            return [FixedFilter(NAME, filters[0].message, ~label.is_set()) for label in labels]
        return filters

    def wide_scorer(self, pod: PodState) -> RelativeScorer | None:
        preferred = (pod.object.shape.pod_affinity or _NONE).preferred
        if not (preferred or self._scoring):
            return None
        args: Args = self.args_for(pod)
        if args.ignore_preferred_terms_of_existing_pods and not preferred:
            return None
        label = self.nodes.label
        pulls = [
            (weight, self._matching(term), label(term.topology_key))
            for weight, term in preferred
            if self.nodes.has_label(term.topology_key)
        ]
        for stated, key, owners in self._scoring.on(pod.object.identity):
            if weight := args.hard_pod_affinity_weight if stated is REQUIRED else stated:
                pulls.append((weight, owners, label(key)))
        return Attraction(pulls) if pulls else None

    def take_news(self, changes: Changes) -> WakeTest | None:
        # Which pods a departed pod repelled depends on their labels, and one test stands for pods with any labels.
        repeller_left = any(pod.shape.pod_affinity and pod.shape.pod_affinity.required_anti for pod in changes.left)
        if Namespace.kind in changes.kinds:
            return lambda _: True
        if not (changes.arrived or changes.left):
            return None
        if not (repeller_left or self.cluster.queue.has_any(NAME, lambda pod: bool(pod.object.shape.pod_affinity))):
            return None
        left, moved = (
            MovedPods(self._pod_counts, changes.left),
            MovedPods(self._pod_counts, changes.arrived + changes.left),
        )

        def could_help(pod: PodState) -> bool:
            affinity = pod.object.shape.pod_affinity or _NONE
            if repeller_left or (affinity.required and moved.any_matches(PodQuery(affinity.required))):
                return True
            return any(left.any_matches(PodQuery((term,))) for term in affinity.required_anti)

        return could_help
