"""Keeps priority from taking a pod whose replacement would only reclaim its room from somebody else."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.groups.victims import Item
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.preemption.preemptor import Excess
from streams.engine.state.entities import PodState
from streams.model.kinds.pod.objects import Shape


class Promises:
    """For one search."""

    def __init__(self, excess_of: Callable[[Shape], Excess | None]) -> None:
        self._excess_of = excess_of

    def keep(self, items: Iterable[Item]) -> list[Item]:
        """From the first on, those that may go with the ones kept before. Any part of the result may go too."""
        kept, taken = [], set[PodState]()
        for item in items:
            with_item = taken.union(pod for pod in (*item.pods, *item.surplus) if not _goes_anyway(pod))
            if self._allow(with_item):
                kept.append(item)
                taken = with_item
        return kept

    def _allow(self, victims: Collection[PodState]) -> bool:
        """With all of them gone and any one replaced, its tenant must still be beyond each promise."""
        excesses: dict[tuple[str, str], int] = {}
        amounts: dict[tuple[str, str], list[int]] = {}
        for pod in victims:
            if excess := self._excess_of(pod.object.shape):
                for resource, amount in pod.object.shape.requests.items():
                    if resource in excess.amounts:
                        excesses[excess.owner, resource] = excess.amounts[resource]
                        amounts.setdefault((excess.owner, resource), []).append(amount)
        return all(sum(each) - min(each) < excesses[key] for key, each in amounts.items())

    def limited(self, matrix: VictimMatrix) -> Mask:
        """The pods of tenants with a promise."""
        limited: Mask = matrix.by_tenant(lambda shape: self._excess_of(shape) is not None, np.bool_)
        return limited

    def protected(self, matrix: VictimMatrix) -> Mask:
        """The pods that may not go even alone."""
        protected = np.zeros(matrix.tenants().shape, np.bool_)
        excesses = filter(None, map(self._excess_of, matrix.table.tenants.samples))
        for resource in {name for excess in excesses for name, amount in excess.amounts.items() if amount <= 0}:
            protected |= matrix.by_tenant(partial(self._is_within, resource), np.bool_) & (
                matrix.requests(resource) > 0
            )
        return protected & ~matrix.leaving() & ~matrix.terminating()

    def _is_within(self, resource: str, shape: Shape) -> bool:
        excess = self._excess_of(shape)
        return excess is not None and excess.amounts.get(resource, 1) <= 0


def _goes_anyway(pod: PodState) -> bool:
    return pod.object.terminating or pod.is_leaving
