"""The latest Evictions. No engine keeps them, since they decide nothing."""

from collections import deque
from collections.abc import Iterable

from streams.model.records import Eviction, EvictionPlan, Record

_MOST_KEPT = 200  # for each cluster


class LatestEvictions:
    def __init__(self, kind: type[Eviction | EvictionPlan] = Eviction) -> None:
        self._kind = kind
        self._by_cluster: dict[str, deque[Eviction | EvictionPlan]] = {}

    def note(self, records: Iterable[Record]) -> None:
        for record in records:
            if type(record) is self._kind:
                self._by_cluster.setdefault(record.cluster, deque(maxlen=_MOST_KEPT)).appendleft(record)

    def of(self, cluster: str) -> list[Eviction | EvictionPlan]:
        """Newest first."""
        return list(self._by_cluster.get(cluster, ()))

    def forget(self, cluster: str) -> None:
        self._by_cluster.pop(cluster, None)
