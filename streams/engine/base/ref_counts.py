"""A set whose members leave when their last user does."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class RefCounts(dict[K, int], Generic[K]):
    def count(self, keys: Iterable[K], sign: int) -> None:
        for key in keys:
            if users := self.get(key, 0) + sign:
                self[key] = users
            else:
                del self[key]
