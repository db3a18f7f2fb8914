"""Finds the selectors that might match a set of labels, without trying them all."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

Label = tuple[str, Hashable]
Needs = Sequence[Sequence[Label]]  # whatever a selector matches has a label from each of these


class SelectorIndex(Generic[T]):
    def __init__(self) -> None:
        self._by_label: dict[Label | None, set[T]] = {}
        self._filed_under: dict[T, Sequence[Label | None]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_label)

    def add(self, item: T, needs: Needs) -> None:
        """It is filed under the need that fewest others share. With none, it is a candidate for everything."""
        narrowest = min(needs, key=self._crowding, default=())
        self._filed_under[item] = narrowest or (None,)
        for label in self._filed_under[item]:
            self._by_label.setdefault(label, set()).add(item)

    def _crowding(self, labels: Sequence[Label]) -> int:
        return sum(1 + len(self._by_label.get(label, ())) for label in labels)

    def remove(self, item: T) -> None:
        for label in self._filed_under.pop(item):
            self._by_label[label].remove(item)
            if not self._by_label[label]:
                del self._by_label[label]

    def candidates(self, labels: Iterable[Label]) -> set[T]:
        """In no order that a result may depend on."""
        found = set(self._by_label.get(None, ()))
        for label in labels:
            if label in self._by_label:
                found |= self._by_label[label]
        return found
