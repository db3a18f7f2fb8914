"""The layout of a group that asks nothing of the network."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats, Integers
from streams.engine.groups.protocols import WHOLE_CLUSTER, Layout, Partition
from streams.engine.placement.checks import UNBOUNDED, Bounds
from streams.engine.state.entities import PodState


class _Anywhere:
    """It has one domain, the whole cluster."""

    network = None

    def candidates(self, partition: Partition | None, within: int) -> Integers:
        return np.array([WHOLE_CLUSTER])

    def rank(self, domains: Integers, partition: Partition | None, added: Sequence[PodState], room: Floats) -> Integers:
        return domains

    def sums(self, values: Floats) -> Floats:
        return np.array([values.sum()])

    def outermost(self, domains: Sequence[int]) -> list[int]:
        return list(domains)

    def within(self, domains: Sequence[int]) -> Bounds:
        return UNBOUNDED

    def bounds(self, pod: PodState, domain: int, added: Sequence[PodState], left: int) -> Bounds:
        return UNBOUNDED

    def confinement(self, missed: PodState | None) -> None:
        return None

    def anchor_name(self, added: Sequence[PodState]) -> None:
        return None


ANYWHERE: Layout = _Anywhere()
