"""The victims on many nodes at once, worked out on matrices. A trial then confirms the best node's."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats, Mask
from streams.engine.indexes.budgets import Budgets
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.preemption.victim_search import Room

PRIORITY_OFFSET = 2**31  # makes every priority count for something, so that fewer victims sum to less


def violating(matrix: VictimMatrix, lower: Mask, budgets: Budgets) -> Mask:
    """Exact where no pod has two budgets."""
    if not budgets.objects:
        return np.zeros_like(lower)
    numbers = (matrix.budget_sets() * lower).astype(np.int32)
    allowed = matrix.disruptions_allowed({})
    spent = np.array([(numbers[: row + 1] == numbers[row]).sum(axis=0, dtype=np.int16) for row in range(len(numbers))])
    over: Mask = lower & (spent > allowed)
    return over


def put_back(rooms: Sequence[Room], slacks: list[Floats], groups: Sequence[Mask]) -> Mask:
    """Puts the pods back, group by group and most important first. Returns those that had to stay away."""
    victims = np.zeros_like(groups[0])
    for group in groups:
        for row in np.flatnonzero(group.any(axis=1)).tolist():
            fits = group[row].copy()
            for room, slack in zip(rooms, slacks, strict=True):
                fits &= room.weights[row] <= slack
            for room, slack in zip(rooms, slacks, strict=True):
                slack -= room.weights[row] * fits
            victims[row] |= group[row] & ~fits
    return victims


def costs(matrix: VictimMatrix, victims: Mask, over_budget: Mask) -> Floats:
    """A row for each criterion, in the order in which they decide. Lower is better."""
    top_row, columns = victims.argmax(axis=0), np.arange(victims.shape[1])
    count = victims.sum(axis=0)
    return np.array(
        [
            (victims & over_budget).sum(axis=0),
            matrix.priority()[top_row, columns],
            (matrix.priority() * victims).sum(axis=0) + float(PRIORITY_OFFSET) * count,
            count,
            -matrix.started_us()[top_row, columns],
        ]
    )
