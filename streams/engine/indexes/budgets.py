"""Which disruption budgets select a pod."""

from collections import Counter
from collections.abc import Iterable

from streams.engine.base.cache import Cache
from streams.engine.base.label_index import SelectorIndex
from streams.engine.state.entities import PodState
from streams.model.kinds.admin.objects import PodDisruptionBudget
from streams.model.kinds.pod.objects import Identity

_MOST_IDENTITIES = 1 << 16


class Budgets:
    def __init__(self, objects: dict[str, PodDisruptionBudget]) -> None:
        self.objects = objects
        self.revision = 0  # rises with any change
        self._by_namespace: dict[str, SelectorIndex[str]] | None = None
        self._selecting: Cache[Identity, tuple[str, ...]] = Cache(self._find, _MOST_IDENTITIES)

    def on_change(self, old: PodDisruptionBudget | None, new: PodDisruptionBudget | None) -> None:
        self.revision += 1
        if not (old and new and old.selector == new.selector):
            self._by_namespace = None
            self._selecting.clear()

    def spent_by(self, pod: PodState) -> tuple[str, ...]:
        """The keys of the budgets that its eviction would draw on. One that is leaving has spent already."""
        return self._selecting_pod(pod) if self.objects and not pod.is_leaving else ()

    def spent_on(self, victims: Iterable[PodState]) -> Counter[str]:
        """By budget, the disruptions that its status cannot show yet. It shows a victim once that terminates."""
        unseen = (pod for pod in victims if not (pod.is_leaving and pod.object.terminating)) if self.objects else ()
        return Counter(key for pod in unseen for key in self._selecting_pod(pod))

    def exhausted_for(self, pod: PodState, victims: Iterable[PodState]) -> str | None:
        """The first budget that has no disruption left for the pod, beside these victims."""
        spent = self.spent_on(victims) if (keys := self.spent_by(pod)) else Counter()
        return next((key for key in keys if spent[key] >= self.allowed(key)), None)

    def _selecting_pod(self, pod: PodState) -> tuple[str, ...]:
        keys = self._selecting[pod.object.identity]
        if any(self.objects[key].disrupted_pods for key in keys):
            return tuple(key for key in keys if pod.object.name not in self.objects[key].disrupted_pods)
        return keys

    def allowed(self, key: str) -> int:
        return self.objects[key].disruptions_allowed if key in self.objects else 0

    def _find(self, identity: Identity) -> tuple[str, ...]:
        index = self._indexes().get(identity.namespace)
        if index is None:
            return ()
        candidates = ((key, self.objects[key].selector) for key in sorted(index.candidates(identity.labels.items())))
        return tuple(key for key, selector in candidates if selector and selector.matches(identity.labels))

    def _indexes(self) -> dict[str, SelectorIndex[str]]:
        if self._by_namespace is None:
            self._by_namespace = {}
            for key, budget in self.objects.items():
                if budget.selector:  # an empty one selects the whole namespace, as for the Eviction API
                    index = self._by_namespace.setdefault(budget.namespace, SelectorIndex())
                    index.add(key, budget.selector.needs())
        return self._by_namespace
