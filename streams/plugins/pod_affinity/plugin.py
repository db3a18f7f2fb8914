"""InterPodAffinity: pods that must, or would rather, be near or away from other pods."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from streams.engine.base.label_index import SelectorIndex
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.indexes.pod_counts import MovedPods, PodQuery, labels_of
from streams.engine.placement.checks import Filter, FixedFilter, RelativeScorer, TemporaryFilter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.kinds.admin.objects import Namespace
from streams.model.kinds.pod.objects import AffinityTerm, PodAffinity
from streams.plugins.pod_affinity.args import Args
from streams.plugins.pod_affinity.checks import NAME, Attraction, AwayFrom, NearTo

_NONE = PodAffinity()
_OWN_ANTI = "node(s) didn't match pod anti-affinity rules"
_OTHERS_ANTI = "node(s) didn't satisfy existing pods anti-affinity rules"

# A term of a pod that is on a node: its role, its weight if it is preferred, and the term.
_Stance = tuple[str, int, AffinityTerm]


def _stances(affinity: PodAffinity) -> Iterator[_Stance]:
    yield from (("anti", 0, term) for term in dict.fromkeys(affinity.required_anti))
    yield from (("required", 0, term) for term in affinity.required)
    yield from (("preferred", weight, term) for weight, term in affinity.preferred)


def _repels_by(term: AffinityTerm, other: PodState) -> bool:
    return term in (other.object.shape.pod_affinity or _NONE).required_anti


class InterPodAffinity(Plugin, Listener, Rule, RetryHints):
    name = NAME

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._pod_counts = cluster.pod_counts
        self._owners: NodeSums[_Stance] = NodeSums(self.nodes)
        self._repelling: SelectorIndex[_Stance] = SelectorIndex()
        self._scoring: SelectorIndex[_Stance] = SelectorIndex()

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if affinity := pod.object.shape.pod_affinity:
            self._count(affinity, node, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if affinity := pod.object.shape.pod_affinity:
            self._count(affinity, node, -1)

    def _count(self, affinity: PodAffinity, node: NodeState, sign: int) -> None:
        for stance in _stances(affinity):
            was_there = stance in self._owners.by_key
            self._owners.add(stance, node.slot, sign)
            if (stance in self._owners.by_key) != was_there:
                index = self._repelling if stance[0] == "anti" else self._scoring
                (index.remove if was_there else index.add)(stance, PodQuery((stance[2],)).needed_labels())

    def _stances_on(self, pod: PodState, index: SelectorIndex[_Stance]) -> list[_Stance]:
        """Those of other pods that match this one."""
        identity = pod.object.identity
        candidates = index.candidates(labels_of(identity)) if index else ()
        return [stance for stance in candidates if self._pod_counts.term_matches(stance[2], identity)]

    def _is_matched_by(self, query: PodQuery, other: PodState) -> bool:
        return self._pod_counts.matches(query, other.object.identity)

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        affinity = pod.object.shape.pod_affinity
        if not (affinity or self._repelling or self.cluster.nominees.node_of):
            return ()
        filters = self._affinity_filters(pod, affinity.required) if affinity and affinity.required else []
        for term in affinity.required_anti if affinity else ():
            query, domains = PodQuery((term,)), self.nodes.label(term.topology_key)
            filters.append(
                AwayFrom(_OWN_ANTI, self._pod_counts.count(query), domains, partial(self._is_matched_by, query))
            )
        for stance in self._stances_on(pod, self._repelling):
            domains = self.nodes.label(stance[2].topology_key)
            filters.append(AwayFrom(_OTHERS_ANTI, self._owners.column(stance), domains, partial(_repels_by, stance[2])))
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
        query = PodQuery(terms)
        counts, labels = self._pod_counts.count(query), [self.nodes.label(term.topology_key) for term in terms]
        may_be_first = self._is_matched_by(query, pod)
        filters: list[Filter] = [
            NearTo(counts, label, partial(self._is_matched_by, query), may_be_first=may_be_first) for label in labels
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
            (weight, self._pod_counts.count(PodQuery((term,))), label(term.topology_key)) for weight, term in preferred
        ]
        for stance in self._stances_on(pod, self._scoring):
            role, weight, term = stance
            if weight := args.hard_pod_affinity_weight if role == "required" else weight:
                pulls.append((weight, self._owners.column(stance), label(term.topology_key)))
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
