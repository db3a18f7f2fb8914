"""Finds the selectors that might match a set of labels, without trying them all."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

Label = tuple[str, Hashable]


class SelectorIndex(Generic[T]):
    def __init__(self) -> None:
        self._by_label: dict[Label | None, set[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_label)

    def add(self, item: T, needed: Sequence[Label]) -> None:
        """Whatever the item matches has one of the `needed` labels. With none, it is a candidate for everything."""
        for label in needed or (None,):
            self._by_label.setdefault(label, set()).add(item)

    def remove(self, item: T, needed: Sequence[Label]) -> None:
        for label in needed or (None,):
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
