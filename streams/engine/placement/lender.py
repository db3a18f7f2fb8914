"""The role that lends idle room beyond its own soft limits, in spare turns."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter
from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Role

SpareFilters = Callable[[PodState], Sequence[Filter]]


class Lender(Role):
    """A `Rule` whose `admit` gives refusals that are `soft`. A cluster has at most one."""

    def within_hard_limits(self, pods: Collection[PodState]) -> bool:
        """Whether only soft limits keep it from admitting them all."""
        return False

    def soft_limits_lifted(self) -> AbstractContextManager[None]:
        """Meanwhile `admit` and `admits_copies` heed the hard limits alone."""
        return nullcontext()

    def lends_after_us(self, pod: PodState) -> int | None:
        """How long pods of this shape must have waited. None is never."""
        return None

    def lending(self, placer: Placer) -> AbstractContextManager[SpareFilters]:
        """Meanwhile `admit` says whether idle room may be lent to a pod, and the filters say where."""
        return nullcontext(lambda _: ())


def lender_of(cluster: Cluster) -> Lender:
    return next(iter(cluster.plugins.overriding(Lender.lending)), _NOBODY)


_NOBODY = Lender()


def look_past_soft_limits(placer: Placer, pod: PodState, failure: Failure) -> Failure:
    """Says whether a pod that a soft limit refused has idle room to wait for, or lacks nodes as well."""
    lender = lender_of(placer.cluster)
    if not (failure.is_soft and failure.bounds and lender.within_hard_limits([pod])):
        return failure
    with lender.soft_limits_lifted():
        outcome = placer.find(pod, failure.bounds)
    return replace(failure, finds_idle_room=True) if isinstance(outcome, Placement) else lacking_nodes(failure, outcome)


def lacking_nodes(failure: Failure, beyond: Failure) -> Failure:
    """`beyond` is what stops the pod without the soft limit. If that is a filter, autoscalers must hear of it."""
    if beyond.refusal:
        return failure
    return replace(
        failure,
        message=f"{failure.message} Beyond that limit: {beyond.message}",
        reasons=(*failure.reasons, *beyond.reasons),
        explanation=beyond.explanation,
        wait_reason="Unschedulable",
    )
