"""The filters for a pod's open claims."""

from collections.abc import Iterator, Sequence

import numpy as np

from streams.engine.base.columns import Mask
from streams.engine.placement.checks import FixedFilter
from streams.engine.state.entities import NodeState
from streams.plugins.volume_binding.choice import Choice


class _ClaimsFilter(FixedFilter):
    __slots__ = ("_advice", "_causes")

    def __init__(self, plugin: str, message: str, causes: Sequence[tuple[Mask, str]], advice: str = "") -> None:
        super().__init__(plugin, message, np.logical_or.reduce([rejected for rejected, _ in causes]))
        self._causes, self._advice = causes, advice

    def describe(self, node: NodeState) -> str:
        return next(cause for rejected, cause in self._causes if rejected[node.slot])

    def advice(self, rejected: Mask) -> str:
        return self._advice


def open_claim_filters(plugin: str, choices: Sequence[Choice]) -> Iterator[FixedFilter]:
    unmet = [(each.unmet, f"claim {each.claim.name} {each.cause}") for each in choices]
    sizeless = next((each.claim.name for each in choices if each.claim.size_bytes is None), None)
    advice = f'The feed gives no size for persistentvolumeclaim "{sizeless}".' if sizeless else ""
    yield _ClaimsFilter(plugin, "node(s) didn't find available persistent volumes to bind", unmet, advice)
    if short := [
        (each.short_of_capacity, f"too little free storage is reported for claim {each.claim.name}")
        for each in choices
        if each.short_of_capacity is not None
    ]:
        yield _ClaimsFilter(plugin, "node(s) did not have enough free storage", short)
