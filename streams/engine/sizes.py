"""Allocatable amounts in the form that the resource scores divide by."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streams.engine.columns import Floats
from streams.engine.nodes import NodeTable
from streams.model.objects import Amounts

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class Size(NamedTuple):
    """Floats divide several times faster than integers, and the rounded quotients are exact up to 90 TB."""

    amount: Floats
    divisor: Floats  # the amount, or 1 where that is 0
    offered: Floats  # 1 where the node has some of the resource, else 0
    everywhere: bool  # every node has some


def size_of(nodes: NodeTable, resource: str) -> Size:
    def compute() -> Size:
        amount = nodes.allocatable(resource).astype(np.float64)
        offered = amount > 0
        return Size(amount, np.maximum(amount, 1), offered.astype(np.float64), bool(offered[nodes.present].all()))

    return nodes.memo(("size", resource), compute)


def scored_resources(configured: Iterable[str], requests: Amounts) -> list[str]:
    """An extended resource is scored only for the pods that ask for it."""
    return [resource for resource in configured if resource in _ALWAYS_SCORED or requests.get(resource)]
