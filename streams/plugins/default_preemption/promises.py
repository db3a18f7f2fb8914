"""Keeps priority from taking a pod whose replacement would only reclaim its room from somebody else."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.groups.victims import Item
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.preemption.preemptor import Excess
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.nodes import NodeTable
from streams.model.kinds.pod.objects import Shape


class Promises:
    """For one search."""

    def __init__(self, nodes: NodeTable, preemptor: PodState, excess_of: Callable[[Shape], Excess | None]) -> None:
        self._nodes = nodes
        self._preemptor = preemptor
        self._excess_of = excess_of

    def keep(self, items: Iterable[Item], node: NodeState) -> list[Item]:
        """From the first on, those that may go with the ones kept before."""
        kept, taken, has_claim = [], set[PodState](), cache(partial(self._has_claim, node))
        for item in items:
            with_item = taken.union(pod for pod in (*item.pods, *item.surplus) if not _goes_anyway(pod))
            if not any(within and has_claim(shape, within) for shape, within in self._promised_to(with_item)):
                kept.append(item)
                taken = with_item
        return kept

    def _promised_to(self, victims: Collection[PodState]) -> Iterator[tuple[Shape, frozenset[str]]]:
        """With all of them gone, the resources in which each one's replacement would be within its tenant's promise."""
        shapes = Counter(pod.object.shape for pod in victims)
        excesses = {shape: excess for shape in shapes if (excess := self._excess_of(shape))}
        gone: Counter[tuple[str, str]] = Counter()
        for shape, excess in excesses.items():
            gone.update({(excess.owner, name): shapes[shape] * amount for name, amount in shape.requests.items()})
        for shape, (owner, amounts) in excesses.items():
            promised = amounts.keys() & shape.requests.keys()
            yield (
                shape,
                frozenset(name for name in promised if gone[owner, name] - shape.requests[name] >= amounts[name]),
            )

    def _has_claim(self, home: NodeState, shape: Shape, within: frozenset[str]) -> bool:
        """If it is beyond some other promise, it has a claim only on a node that is not short of that resource."""
        excess = self._excess_of(shape)
        beyond = (excess.amounts.keys() & shape.requests.keys()) - within if excess else ()

        def short_of(resource: str) -> Mask:
            short: Mask = self._nodes.free(resource) < shape.requests[resource]
            short[home.slot] = home.free(resource) < self._preemptor.object.shape.requests.get(resource, 0)
            return short & self._nodes.present

        if not beyond:
            return True
        return bool(np.any(np.any([*map(short_of, within)], axis=0) & ~np.any([*map(short_of, beyond)], axis=0)))

    def limited(self, matrix: VictimMatrix) -> Mask:
        """The pods of tenants with a promise."""
        limited: Mask = matrix.by_tenant(lambda shape: self._excess_of(shape) is not None, np.bool_)
        return limited

    def protected(self, matrix: VictimMatrix) -> Mask:
        """The pods that may not go even alone."""
        within, beyond = np.zeros((2, *matrix.tenants().shape), np.bool_)
        excesses = filter(None, map(self._excess_of, matrix.table.tenants.samples))
        for resource in {name for excess in excesses for name in excess.amounts}:
            excess, is_requested = (
                matrix.by_tenant(partial(self._excess_in, resource), np.float64),
                matrix.requests(resource) > 0,
            )
            within |= is_requested & (excess <= 0)
            beyond |= is_requested & (excess > 0)
        protected: Mask = within & ~beyond & ~matrix.leaving() & ~matrix.terminating()
        return protected

    def _excess_in(self, resource: str, shape: Shape) -> float:
        """NaN where nothing is promised."""
        excess = self._excess_of(shape)
        return excess.amounts.get(resource, np.nan) if excess else np.nan


def _goes_anyway(pod: PodState) -> bool:
    return pod.object.terminating or pod.is_leaving
