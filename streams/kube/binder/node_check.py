"""Whether a placement's node still takes the pod. The API server binds to any node, even to one that is deleted."""

from collections.abc import Iterable

import msgspec

from streams.kube.binder.conditions import Json
from streams.kube.binder.nodes import CORDON, Nodes, Taint
from streams.kube.binder.pods import Pods
from streams.model.base.tolerations import tolerates
from streams.model.records import Decision


class _Toleration(Taint, frozen=True):
    operator: str = "Equal"


class NodeCheck:
    def __init__(self, nodes: Nodes, pods: Pods, ignores_taints: bool) -> None:
        self._nodes = nodes
        self._pods = pods
        self._ignores_taints = ignores_taints

    async def find_refusal(self, decision: Decision) -> str | None:
        """The watch may be behind the worker, so it can let a pod through, but only the API server can refuse one."""
        name = decision.node or ""
        watched = self._nodes.watched_taints(name)
        if watched is not None and await self._judge(decision, watched) is None:
            return None
        return await self._judge(decision, await self._nodes.read_taints(name))

    async def _judge(self, decision: Decision, taints: tuple[Taint, ...] | None) -> str | None:
        """`taints` is None for a deleted node."""
        if taints is not None and (self._ignores_taints or not taints):
            return None
        pod = await self._pods.read_if_allowed(decision.pod)
        if pod and pod["spec"].get("nodeName"):
            return None  # an earlier try may have gone through, and the bind itself finds that out
        if taints is None:
            return f"node {decision.node} has been deleted"
        taint = _first_untolerated(pod, taints) if pod else None
        if taint is None:
            return None
        if taint == CORDON:
            return f"node {decision.node} has been cordoned"
        return f"node {decision.node} has the untolerated taint {_spell(taint)}"


def _first_untolerated(pod: Json, taints: Iterable[Taint]) -> Taint | None:
    tolerations = msgspec.convert(pod["spec"].get("tolerations", ()), list[_Toleration])
    return next((taint for taint in taints if not tolerates(tolerations, taint)), None)


def _spell(taint: Taint) -> str:
    """As kubectl writes it."""
    return f"{taint.key}={taint.value}:{taint.effect}" if taint.value else f"{taint.key}:{taint.effect}"
