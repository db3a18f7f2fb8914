"""The volumes of one grade that have no claim, as arrays, so that one pass finds the best on every node."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Integers, Mask
from streams.model.base.selectors.objects import LabelSelector, NodeSelector
from streams.model.kinds.storage.objects import PersistentVolume, PersistentVolumeClaim
from streams.plugins.volume_binding.reach import Pairs, Reach

NO_VOLUME = 2**62  # as a rank

_MOST_MASKS = 64


def is_offered(volume: PersistentVolume) -> bool:
    return volume.available and not (volume.claim_ref or volume.terminating)


class Pool:
    """A volume's rank is its place among them, by size and then name. The lowest is the best."""

    def __init__(self, offered: Iterable[PersistentVolume], promised: Container[str]) -> None:
        self.volumes = sorted(offered, key=lambda volume: (volume.capacity_bytes, volume.name))
        self.rank_of = {volume.name: rank for rank, volume in enumerate(self.volumes)}
        self.free: Mask = np.array([volume.name not in promised for volume in self.volumes], np.bool_)
        numbers: dict[NodeSelector | None, int] = {}
        self._affinity_of = np.array(
            [numbers.setdefault(volume.node_affinity, len(numbers)) for volume in self.volumes], np.int64
        )
        self._affinities = list(numbers)
        self._by_affinity = np.argsort(self._affinity_of, kind="stable")  # the ranks, rising within each
        self._pairs: tuple[Reach, Pairs] | None = None
        self._with_modes = Cache(self._find_with_modes, _MOST_MASKS)
        self._selected_by = Cache(self._find_selected_by, _MOST_MASKS)

    def describes(self, volume: PersistentVolume) -> bool:
        """Whether it is here as it now is, apart from being free."""
        rank = self.rank_of.get(volume.name)
        return rank is not None and _offer(self.volumes[rank]) == _offer(volume)

    def best_on_each_node(
        self, claim: PersistentVolumeClaim, taken: Sequence[Integers], reach: Reach, slot_count: int
    ) -> Integers:
        """A rank for each slot. `taken` has the same for each earlier claim of the pod."""
        best = np.full(slot_count, NO_VOLUME)
        candidates = self._by_affinity[self._matching(claim)[self._by_affinity]]
        if not len(candidates):
            return best
        # For each pair of an affinity and a node, walk along that affinity's candidates, past those taken there.
        pairs = self._pairs_in(reach)
        counts = np.bincount(self._affinity_of[candidates], minlength=len(self._affinities))
        ends = counts.cumsum()
        places = (ends - counts)[pairs.selectors]
        for ranks in np.sort(taken, axis=0) if taken else ():
            places += candidates.take(places, mode="clip") == ranks[pairs.slots]
        ranks = np.where(places < ends[pairs.selectors], candidates.take(places, mode="clip"), NO_VOLUME)
        np.minimum.at(best, pairs.slots, ranks)
        return best

    def _matching(self, claim: PersistentVolumeClaim) -> Mask:
        matching = self.free & self._with_modes[claim.access_modes]
        if claim.selector:
            matching &= self._selected_by[claim.selector]
        matching[: bisect_left(self.volumes, claim.size_bytes or 0, key=lambda volume: volume.capacity_bytes)] = False
        return matching

    def _pairs_in(self, reach: Reach) -> Pairs:
        if self._pairs is None or self._pairs[0] is not reach:
            self._pairs = reach, reach.pairs(self._affinities)
        return self._pairs[1]

    def _find_with_modes(self, modes: frozenset[str]) -> Mask:
        return np.array([modes <= volume.access_modes for volume in self.volumes], np.bool_)

    def _find_selected_by(self, selector: LabelSelector) -> Mask:
        needed = selector.needed_labels()
        ranks = [rank for label in needed for rank in self._by_label.get(label, ())]
        selected = np.zeros(len(self.volumes), np.bool_)
        for rank in ranks if needed else range(len(self.volumes)):
            selected[rank] = selector.matches(self.volumes[rank].labels)
        return selected

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[int]]:
        """Claims may each select their own volume by a label."""
        by_label: dict[tuple[str, str], list[int]] = {}
        for rank, volume in enumerate(self.volumes):
            for label in volume.labels.items():
                by_label.setdefault(label, []).append(rank)
        return by_label


def _offer(volume: PersistentVolume) -> object:
    return volume.capacity_bytes, volume.access_modes, volume.labels, volume.node_affinity
