"""What a plan on each node must cost at least, so that only the most promising nodes are walked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Floats, Integers, Mask, Values
from streams.engine.preemption.victim_search import Room
from streams.plugins.elastic_quota.reclaim.plans import NO_COST


class Prices(NamedTuple):
    """By row and column, with rows from the highest priority down: what it costs at least to take each pod."""

    terminating: Mask
    priority: Floats
    evictions: Floats  # more than 1 if its gang goes with it
    lowest_priority: Floats  # of the pods that go with it
    whole: Values  # it can only go with its whole gang
    maybe_surplus: Values


def least_costs(rooms: Sequence[Room], takeable: Mask, prices: Prices, usable: Room | None) -> tuple[Mask, Floats]:
    """Which columns could have a plan, and a row for each part of its cost.

    `usable` repeats one of the rooms, with weights that are cut down to what can be taken together.
    """
    terminating, priority, evictions, lowest_priority, whole, maybe_surplus = prices
    free_of_cost, takeable = takeable & terminating, takeable & ~terminating
    lacking = [(-(room.left + np.einsum("ij,ij->j", room.weights, free_of_cost)), room.weights) for room in rooms]
    lacking = [(lacks, weights) for lacks, weights in lacking if lacks.max() > 0]
    needs_victims = np.zeros(takeable.shape[1], np.bool_)
    suffices_from_here_down = takeable.copy()
    for lacks, weights in lacking:
        needs_victims |= lacks > 0
        suffices_from_here_down &= _running_sums((weights * takeable)[::-1])[::-1] >= lacks
    if usable:
        lacks = -(usable.left + np.einsum("ij,ij->j", usable.weights, free_of_cost))
        suffices_from_here_down &= _running_sums((usable.weights * takeable)[::-1])[::-1] >= lacks
    top = np.where(suffices_from_here_down, priority, np.inf).min(axis=0)
    possible = np.where(needs_victims, top < np.inf, (takeable | free_of_cost).any(axis=0))
    top[~possible] = 0

    takeable = takeable & (priority <= top)
    suffices_alone = takeable.copy()
    count = np.full(len(top), 2.0)
    for lacks, weights in lacking:
        suffices_alone &= weights >= lacks
        largest_first = np.sort((weights * takeable).T, axis=1).T[::-1]
        np.maximum(count, (_running_sums(largest_first) < lacks).sum(axis=0) + 1, out=count)
    count[suffices_alone.any(axis=0)] = 1
    fewest_evictions = np.where(takeable, evictions, np.inf).min(axis=0)
    np.maximum(count, fewest_evictions, out=count, where=takeable.any(axis=0))
    lowest = np.where(takeable, lowest_priority, top).min(axis=0)
    needs_gang = np.zeros(len(top), np.bool_)
    for lacks, weights in lacking if np.any(whole) else ():
        needs_gang |= np.einsum("ij,ij->j", weights, takeable & ~whole) < lacks
    not_surplus = needs_gang | ~(takeable & maybe_surplus).any(axis=0)
    costs = np.array([top, needs_gang, np.zeros(len(top)), not_surplus, count, top + (count - 1) * lowest])
    costs[:, ~needs_victims] = np.array(NO_COST)[:, None]
    return possible, costs


def cut_to_caps(weights: Floats, tenants: Integers, caps: Floats) -> Floats:
    """From the lowest priority up, each tenant's weights on a node stop adding up at its cap."""
    cut = np.empty_like(weights)
    for row in range(len(weights)):
        below = np.einsum("ij,ij->j", weights[row + 1 :], tenants[row + 1 :] == tenants[row])
        cut[row] = np.clip(caps[row] - below, 0, weights[row])
    return cut


def _running_sums(matrix: Floats) -> Floats:
    """Down the rows. Adding whole rows is several times quicker than `cumsum` along that axis."""
    sums = np.array(matrix, order="C")
    for row in range(1, len(sums)):
        sums[row] += sums[row - 1]
    return sums
