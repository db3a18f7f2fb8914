"""Runs the steps that a placement needs before its bind, and undoes those that can be."""

from collections.abc import Sequence
from functools import partial

from streams.kube.api import ApiError
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.node_check import NodeCheck
from streams.kube.binder.pods import Pods
from streams.kube.binder.step import BindRefused, PreBindStep, Requests, ReversibleStep
from streams.model.records import Decision


class PreBind:
    def __init__(self, steps: Sequence[PreBindStep], pods: Pods, node_check: NodeCheck, metrics: BinderMetrics) -> None:
        self._steps = steps
        self._reversible = [step for step in steps if isinstance(step, ReversibleStep)]
        self._pods = pods
        self._node_check = node_check
        self._waiting = {step.name: metrics.waiting_binds(step.name) for step in steps}

    async def find_refusal(self, decision: Decision, requests: Requests) -> str | None:
        steps = [step for step in self._steps if step.has_work(decision)]
        if not steps:
            return None
        try:
            await requests.ask(partial(self._check_pod_and_node, decision))
            for step in steps:
                with self._waiting[step.name].track_inprogress():
                    await step.prepare(decision, requests)
        except (BindRefused, ApiError) as refusal:
            # Another binder may have bound the pod, before this one's term or while this one was frozen.
            return None if await requests.ask(partial(self._pods.is_bound_as_decided, decision)) else str(refusal)
        return None

    def may_release(self, decision: Decision) -> bool:
        return any(step.has_work(decision) for step in self._reversible)

    async def release(self, decision: Decision, requests: Requests) -> None:
        for step in reversed(self._reversible):
            await step.release(decision, requests)

    async def _check_pod_and_node(self, decision: Decision) -> None:
        """A step's writes may be for good, so none is made for a bind that is sure to be refused."""
        await self._pods.check_unbound(decision.pod)
        if refusal := await self._node_check.find_refusal(decision):
            raise BindRefused(refusal)
