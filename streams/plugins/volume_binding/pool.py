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
    """A volume's rank is its place among them all, by size and then name. The lowest is the best.

    Each has a row in the masks. Those with one node affinity have neighbouring rows, in order of rank.
    """

    def __init__(self, offered: Iterable[PersistentVolume], promised: Container[str]) -> None:
        self.by_rank = sorted(offered, key=lambda volume: (volume.capacity_bytes, volume.name))
        groups: dict[NodeSelector | None, list[int]] = {}
        for rank, volume in enumerate(self.by_rank):
            groups.setdefault(volume.node_affinity, []).append(rank)
        ranks = [rank for group in groups.values() for rank in group]
        self._rows = [self.by_rank[rank] for rank in ranks]
        self._row_of = {volume.name: row for row, volume in enumerate(self._rows)}
        self._ranks = np.array(ranks)
        self._free = np.array([volume.name not in promised for volume in self._rows])
        self._affinities = list(groups)
        self._first_rows = np.cumsum([0, *map(len, groups.values())])
        self._pairs: tuple[Reach, Pairs] | None = None
        self._with_modes = Cache(self._find_with_modes, _MOST_MASKS)
        self._selected_by = Cache(self._find_selected_by, _MOST_MASKS)

    def describes(self, volume: PersistentVolume) -> bool:
        """Whether it is here as it now is, apart from being free."""
        row = self._row_of.get(volume.name)
        return row is not None and _offer(self._rows[row]) == _offer(volume)

    def set_free(self, name: str, is_free: bool) -> None:
        if name in self._row_of:
            self._free[self._row_of[name]] = is_free

    def best_on_each_node(
        self, claim: PersistentVolumeClaim, taken: Sequence[Integers], reach: Reach, slot_count: int
    ) -> Integers:
        """A rank for each slot. `taken` has the same for each earlier claim of the pod."""
        pairs = self._pairs_in(reach)  # of an affinity and a node that it reaches
        matches = np.flatnonzero(self._matching(claim))
        # A walk may pass the last match. It then reads NO_VOLUME, since `clip` keeps it on this extra entry.
        match_ranks = np.append(self._ranks.take(matches), NO_VOLUME)
        # 1. Each pair starts at its affinity's best match, and may go on until the next affinity's.
        starts = matches.searchsorted(self._first_rows)
        places, ends = starts.take(pairs.selectors), starts[1:].take(pairs.selectors)
        # 2. It steps past each volume that an earlier claim takes on its node, best first.
        for taken_ranks in np.sort(taken, axis=0) if taken else ():
            places += match_ranks.take(places, mode="clip") == taken_ranks.take(pairs.slots)
        ranks = match_ranks.take(places, mode="clip")
        np.putmask(ranks, places >= ends, NO_VOLUME)
        # 3. A node gets the best that any of its pairs has found.
        best = np.full(slot_count, NO_VOLUME)
        np.minimum.at(best, pairs.slots, ranks)
        return best

    def _matching(self, claim: PersistentVolumeClaim) -> Mask:
        least_rank = bisect_left(self.by_rank, claim.size_bytes or 0, key=lambda volume: volume.capacity_bytes)
        matching: Mask = self._free & self._with_modes[claim.access_modes] & (self._ranks >= least_rank)
        return matching & self._selected_by[claim.selector] if claim.selector else matching

    def _pairs_in(self, reach: Reach) -> Pairs:
        if self._pairs is None or self._pairs[0] is not reach:
            self._pairs = reach, reach.pairs(self._affinities)
        return self._pairs[1]

    def _find_with_modes(self, modes: frozenset[str]) -> Mask:
        return np.array([modes <= volume.access_modes for volume in self._rows], np.bool_)

    def _find_selected_by(self, selector: LabelSelector) -> Mask:
        needed = selector.needed_labels()
        rows = [row for label in needed for row in self._by_label.get(label, ())]
        selected = np.zeros(len(self._rows), np.bool_)
        for row in rows if needed else range(len(self._rows)):
            selected[row] = selector.matches(self._rows[row].labels)
        return selected

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[int]]:
        """Claims may each select their own volume by a label."""
        by_label: dict[tuple[str, str], list[int]] = {}
        for row, volume in enumerate(self._rows):
            for label in volume.labels.items():
                by_label.setdefault(label, []).append(row)
        return by_label


def _offer(volume: PersistentVolume) -> object:
    return volume.capacity_bytes, volume.access_modes, volume.labels, volume.node_affinity
