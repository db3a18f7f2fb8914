"""Small numbers that stand in matrices for a pod's tenant, gang or disruption budgets."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from streams.engine.base.columns import Floats, Integers
from streams.engine.indexes.budgets import Budgets

_FEW_SAMPLES = 64


class Numbering:
    """Numbers keys from 1 up, and keeps a sample of each. 0 is none."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self.samples: list[Any] = []

    def number(self, key: Hashable, sample: object) -> int:
        number = self._numbers.get(key)
        if number is None:
            self.samples.append(sample)
            number = self._numbers[key] = len(self.samples)
        return number

    def find(self, key: Hashable) -> int:
        return self._numbers.get(key, 0)

    def spread(self, numbers: Integers, function: Callable[[Any], Any], otherwise: Any, dtype: DTypeLike) -> Any:
        """Calls `function` on the sample of each number in use, and puts the answers in the numbers' place."""
        answers = np.full(len(self.samples) + 1, otherwise, dtype)
        few = len(self.samples) <= _FEW_SAMPLES
        for number in range(len(answers)) if few else np.flatnonzero(np.bincount(numbers.ravel())).tolist():
            if number:
                answers[number] = function(self.samples[number - 1])
        return answers.take(numbers)


class BudgetSets(Numbering):
    """Each sample is the keys of all the budgets that select some pod."""

    def __init__(self, budgets: Budgets) -> None:
        super().__init__()
        self._budgets = budgets
        self._keys = Numbering()
        self._members: Integers = np.zeros((1, 1), np.int32)
        self._allowed: tuple[object, Floats] = None, np.zeros(0)

    def members(self, spent: Mapping[str, int]) -> tuple[Integers, Floats]:
        """A column of budgets' numbers for each set, filled up with 0; and by number, what is left after `spent`."""
        if self._members.shape[1] <= len(self.samples):
            self._members = np.zeros((max(map(len, self.samples)), len(self.samples) + 1), np.int32)
            for column, keys in enumerate(self.samples, start=1):
                self._members[: len(keys), column] = [self._keys.number(key, key) for key in keys]
        if self._allowed[0] != (version := (self._budgets.revision, len(self._keys.samples))):
            self._allowed = version, np.array([np.inf, *map(self._budgets.allowed, self._keys.samples)])
        left = self._allowed[1].copy()
        for key, count in spent.items():
            left[self._keys.find(key)] -= count
        return self._members, left
