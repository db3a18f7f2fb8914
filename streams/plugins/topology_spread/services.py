"""Finds the Services that select a pod, without trying each one."""

from collections import Counter
from collections.abc import Iterable

from streams.engine.base.cache import Cache
from streams.engine.base.ref_counts import RefCounts
from streams.model.base.selectors.objects import LabelSelector
from streams.model.base.selectors.read import require_labels
from streams.model.kinds.pod.objects import Identity
from streams.model.kinds.service.objects import Service

_MOST_IDENTITIES = 4096

# How many Services have each selector: by its keys, and then by their values.
_Selectors = dict[tuple[str, ...], Counter[tuple[str | None, ...]]]


class ServiceIndex:
    """A namespace's Services mostly select by the same few keys, so a pod's values for those keys are looked up."""

    def __init__(self, services: Iterable[Service]) -> None:
        self._by_first_key: dict[tuple[str, str], _Selectors] = {}  # by namespace, and the selector's first key
        self.label_keys: RefCounts[str] = RefCounts()
        self._found: Cache[Identity, LabelSelector | None] = Cache(self._find, _MOST_IDENTITIES)
        for service in services:
            self.replace(None, service)

    def replace(self, old: Service | None, new: Service | None) -> None:
        if old and old.selector:
            self._count(old, -1)
        if new and new.selector:
            self._count(new, 1)

    def selector_for(self, identity: Identity) -> LabelSelector | None:
        """It selects the pods that all of this pod's Services do. None if no Service selects the pod."""
        return self._found[identity] if self._by_first_key else None

    def _count(self, service: Service, change: int) -> None:
        self._found.clear()
        self.label_keys.count(service.selector, change)
        keys, values = tuple(service.selector), tuple(service.selector.values())
        selectors = self._by_first_key.setdefault((service.namespace, keys[0]), {})
        counts = selectors.setdefault(keys, Counter())
        counts[values] += change
        if not counts[values]:
            del counts[values]
        if not counts:
            del selectors[keys]
        if not selectors:
            del self._by_first_key[service.namespace, keys[0]]

    def _find(self, identity: Identity) -> LabelSelector | None:
        labels = identity.labels
        selected_by: dict[str, str] = {}
        for first_key in labels:
            for keys, counts in self._by_first_key.get((identity.namespace, first_key), {}).items():
                if tuple(map(labels.get, keys)) in counts:
                    selected_by |= {key: labels[key] for key in keys}
        return LabelSelector(require_labels(selected_by)) if selected_by else None
