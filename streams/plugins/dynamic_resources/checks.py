"""The filters for a pod's claims."""

from collections.abc import Iterable

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.placement.checks import FixedFilter
from streams.engine.state.entities import NodeState
from streams.plugins.dynamic_resources.claims import NAME, PodClaims
from streams.plugins.dynamic_resources.obstacles import describe_miss
from streams.plugins.dynamic_resources.pools import Pools
from streams.plugins.dynamic_resources.search import MOST_PICKS
from streams.plugins.dynamic_resources.survey import FIRST_FAULT, GAVE_UP, MET, UNMET, Survey

NOT_AVAILABLE = "resourceclaim not available on the node"

_MESSAGES = {GAVE_UP: "timed out trying to allocate devices", UNMET: "cannot allocate all claims"}


class CanAllocate(FixedFilter):
    __slots__ = ("_claims", "_pools", "_selectors", "_verdicts")

    def __init__(self, claims: PodClaims, survey: Survey, pools: Pools) -> None:
        super().__init__(NAME, _MESSAGES[UNMET], survey.verdicts != MET)
        self._claims, self._pools = claims, pools
        self._selectors, self._verdicts = survey.selectors, survey.verdicts

    def messages(self, rejected: Mask) -> Iterable[tuple[str, int]]:
        counts = np.bincount(self._verdicts[rejected]).tolist()
        return [(self._message(verdict), count) for verdict, count in enumerate(counts) if count and verdict != MET]

    def _message(self, verdict: int) -> str:
        if verdict < FIRST_FAULT:
            return _MESSAGES[verdict]
        want, selector = self._selectors[verdict - FIRST_FAULT]
        return f"{self._claims.wants[want].selector_title(selector, self._claims.unsettled)}: CEL runtime error"

    def describe(self, node: NodeState) -> str:
        if self._verdicts[node.slot] == GAVE_UP:
            return f"gave no solution within {MOST_PICKS:,} picks of a device"
        reaching = [span for span in self._pools.spans() if node.slot in span.slots]
        return describe_miss(self._claims.unsettled, self._claims.wants, reaching)


class WithinReach(FixedFilter):
    __slots__ = ("_claim_name",)

    def __init__(self, claim_name: str, reached: Mask) -> None:
        super().__init__(NAME, NOT_AVAILABLE, ~reached)
        self._claim_name = claim_name

    def describe(self, node: NodeState) -> str:
        return f"is out of reach of the devices that claim {self._claim_name} already has"
