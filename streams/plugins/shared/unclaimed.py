"""A filter for things that only one pod on a node may have."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter, Remedy
from streams.engine.state.entities import PodState
from streams.model.kinds.pod.objects import Shape

K = TypeVar("K", bound=Hashable)


class Unclaimed(Filter, Generic[K]):
    """Rejects the nodes where another pod has claimed one of some keys, such as a port."""

    remedy = Remedy.EVICTION

    def __init__(
        self, plugin: str, message: str, claims: NodeSums[K], keys: Iterable[K], keys_of: Callable[[Shape], Iterable[K]]
    ) -> None:
        self.plugin, self.message = plugin, message
        self._claims = claims
        self._keys = frozenset(keys)
        self._keys_of = keys_of

    def _clashes(self, at: At) -> Values:
        return sum(self._claims.column(key)[at] for key in self._keys)

    def rejects(self, at: At) -> Values:
        return self._clashes(at) > 0

    def excludes(self, other: PodState) -> bool:
        return self.weight(other) > 0

    def room(self) -> Floats:
        room: Floats = -self._clashes(ALL)
        return room

    def weight(self, other: PodState) -> int:
        return sum(key in self._keys for key in self._keys_of(other.object.shape))

    def weighed_nodes(self) -> Mask:
        return self.room() < 0
