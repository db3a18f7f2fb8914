"""Allocatable amounts in the form that the resource scores divide by."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Floats, Values
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.model.base.objects import Amounts

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")

LARGEST_EXACT_TOTAL = 2**42


def percent_factor(total: Values) -> Values:
    """`floor(part * factor)` is `100 * part // total`, for whole numbers up to `LARGEST_EXACT_TOTAL`.

    The factor is a few units in the last place too large, so that a whole quotient never rounds to just below
    itself. Any other quotient is at least `1 / total` short of the next whole number, which is far more than that.
    """
    return 100 / total * (1 + 2**-50)


class Size(NamedTuple):
    """Floats divide several times faster than integers, and the rounded quotients are exact up to 90 TB."""

    amount: Floats
    divisor: Floats  # the amount, or 1 where that is 0
    offered: Floats  # 1 where the node has some of the resource, else 0
    everywhere: bool  # every node has some
    percent_factor: Floats | None  # as from `percent_factor`, if that is exact on every node


def size_of(nodes: NodeTable, resource: str) -> Size:
    def compute() -> Size:
        amount = nodes.allocatable(resource).astype(np.float64)
        offered = amount > 0
        divisor, everywhere = np.maximum(amount, 1), bool(offered[nodes.present].all())
        factor = percent_factor(divisor) if divisor.max(initial=0) <= LARGEST_EXACT_TOTAL else None
        return Size(amount, divisor, offered.astype(np.float64), everywhere, factor)

    return nodes.memo(("size", resource), compute)


def is_known_to_fit(pod: PodState, resource: str) -> bool:
    """Whether every feasible node has room for a request that the pod makes, so that a score need not cap it."""
    return (
        resource in _ALWAYS_SCORED
        and resource in pod.object.shape.requests
        and "NodeResourcesFit" in pod.own_profile.filters
    )


def scored_resources(configured: Iterable[str], requests: Amounts) -> list[str]:
    """An extended resource is scored only for the pods that ask for it."""
    return [resource for resource in configured if resource in _ALWAYS_SCORED or requests.get(resource)]
