"""The victims on many nodes at once, worked out on matrices. A trial then confirms the best node's."""

from collections.abc import Mapping, Sequence

import numpy as np

from streams.engine.base.columns import Floats, Mask
from streams.engine.indexes.budgets import Budgets
from streams.engine.indexes.victim_table import OF_DAEMON_SET, VictimMatrix
from streams.engine.preemption.victim_search import Room

PRIORITY_OFFSET = 2**31  # makes every priority count for something, so that fewer victims sum to less


def violating(matrix: VictimMatrix, lower: Mask, budgets: Budgets, spent_before: Mapping[str, int]) -> Mask:
    """The pods that one of their budgets has no disruption left for, once the more important ones have gone."""
    if not budgets.objects:
        return np.zeros_like(lower)
    numbers, left = matrix.budgets(spent_before)
    numbers *= lower
    over = np.zeros_like(lower)
    for own, own_left in zip(numbers, left, strict=True):
        for row in range(len(own)):
            over[row] |= (numbers[:, : row + 1] == own[row]).sum(axis=(0, 1), dtype=np.int16) > own_left[row]
    return over & lower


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
    count, top = victims.sum(axis=0), matrix.priority()[top_row, columns]
    started_us = matrix.started_us()[top_row, columns]
    daemons = (victims & (matrix.owners() == OF_DAEMON_SET)).sum(axis=0)
    if daemons.any():  # their rows come first, whenever they started
        started_us = np.where(victims & (matrix.priority() == top), matrix.started_us(), np.inf).min(axis=0)
    priority_sum = (matrix.priority() * victims).sum(axis=0) + float(PRIORITY_OFFSET) * count
    no_gangs, not_surplus = np.zeros(len(columns)), np.ones(len(columns))
    return np.array(
        [(victims & over_budget).sum(axis=0), top, no_gangs, daemons, not_surplus, priority_sum, count, -started_us]
    )


def least_costs(matrix: VictimMatrix, lower: Mask, rooms: Sequence[Room], gang_sizes: Floats) -> Floats:
    """Lower bounds on `costs`, for nodes where a gang or a promise has a say.

    `gang_sizes` is 0, but for the members of a gang that can only go whole.
    """
    victims = put_back(rooms, [room.left + np.einsum("ij,ij->j", room.weights, lower) for room in rooms], [lower])
    top = np.where(victims, matrix.priority(), -np.inf).max(axis=0)
    within = lower & (matrix.priority() <= top)
    needs_gang = np.zeros(len(top), np.bool_)
    for room in rooms:
        needs_gang |= room.left + np.einsum("ij,ij->j", room.weights, within & (gang_sizes == 0)) < 0
    count = np.where(needs_gang, np.where(within & (gang_sizes > 0), gang_sizes, np.inf).min(axis=0), 1)
    zeros = np.zeros(len(top))
    # In place of the sum of priorities: below any such sum, but lower for a smaller gang, which is then tried first.
    return np.array([zeros, top, needs_gang, zeros, needs_gang, -1 / count, zeros, zeros])
