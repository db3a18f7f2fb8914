"""The terms of the pods that are on nodes, indexed by the pods that they match."""

from collections.abc import Iterator
from typing import NamedTuple

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Floats
from streams.engine.base.label_index import SelectorIndex
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.indexes.pod_counts import PodQuery, labels_of, signed_parts
from streams.model.base.selectors.objects import Labels
from streams.model.kinds.pod.objects import AffinityTerm, Identity
from streams.plugins.pod_affinity.checks import Counts

REQUIRED = None  # in place of a weight

_MOST_TERMS = 4096


class Stance(NamedTuple):
    weight: int | None
    term: AffinityTerm


class Stances:
    def __init__(self, cluster: Cluster) -> None:
        self._pod_counts = cluster.pod_counts
        self._owners: NodeSums[Stance] = NodeSums(cluster.nodes)  # a term is counted as its signed parts
        self._index: SelectorIndex[Stance] = SelectorIndex()
        self._parts: Cache[AffinityTerm, list[tuple[int, AffinityTerm]]] = Cache(signed_parts, _MOST_TERMS)

    def __bool__(self) -> bool:
        return bool(self._owners.by_key)

    def count(self, weight: int | None, term: AffinityTerm, slot: int, node_labels: Labels, sign: int) -> None:
        if term.topology_key not in node_labels:  # then no node is near its owner
            return
        for part_sign, part in self._parts[term]:
            stance = Stance(weight, part)
            was_there = stance in self._owners.by_key
            self._owners.add(stance, slot, sign * part_sign)
            if not was_there:
                self._index.add(stance, PodQuery((part,)).needs())
            elif stance not in self._owners.by_key:
                self._index.remove(stance)

    def on(self, identity: Identity) -> Iterator[tuple[int | None, str, Counts]]:
        """For each weight and topology key, how many terms on each node match a pod."""
        found: dict[tuple[int | None, str], list[tuple[int, Floats]]] = {}
        for stance in self._index.candidates(labels_of(identity)):
            if self._pod_counts.term_matches(stance.term, identity):
                columns = found.setdefault((stance.weight, stance.term.topology_key), [])
                columns.append((1, self._owners.column(stance)))
        return ((weight, key, Counts(columns)) for (weight, key), columns in found.items())
