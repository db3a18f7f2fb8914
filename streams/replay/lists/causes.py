"""Why a cluster is paused and why a pod waits, each in one line."""

from streams.engine.apply.feed import stored_pause_causes
from streams.engine.engine import Engine
from streams.engine.groups.lookup import group_of
from streams.engine.placement.outcomes import Failure
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import LastDecision, PodState

_PAUSES = {
    "policy": "it waits for a worker to give it a policy",
    "list": "its feed has not finished listing every kind",
    "stale": "its feed's heartbeats have stopped; check the bridge",
    "switch": "`moorline pause` was sent; `moorline resume` ends it",
    "gap": "its picture may be incomplete, and it waits for a full list",
    "fault": "it is set aside because of a fault in Moorline",
}


def pause_causes(engine: Engine) -> list[str]:
    causes = stored_pause_causes(engine.cluster)
    return [*causes, "fault"] if engine.unreported_fault and "fault" not in causes else causes


def describe_pause(cause: str, detail: str | None = None) -> str:
    return f"{_PAUSES[cause]}: {detail}" if detail and cause == "fault" else detail or _PAUSES[cause]


def reason_of(decision: LastDecision | None) -> str:
    if decision is None:
        return "NotTried"
    return "Preempting" if decision.node else decision.wait_reason or "Unschedulable"


class WaitCauses:
    """It has a placer of its own, so that a long list pushes nothing out of the cycle's caches."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._plugins, self._placer = engine.cluster.plugins, Placer(engine.cluster)

    def of(self, pod: PodState) -> str:
        """A lone pod is tried as things stand. A gang's turn would take too long, so its last is quoted."""
        paused = pause_causes(self._engine)
        if self._engine.cluster.is_shadow:
            return "a shadow run places nothing"
        if paused and (pod.last_decision is None or "fault" in paused):
            return "the cluster is paused"
        if pod.nomination:
            return f"{pod.nomination.node} is held until its victims are gone"
        try:
            obstacle = self._obstacle(pod)
        except Exception as error:  # the pod's turn ends in the same way, and one pod must not spoil the list
            return f"{type(error).__name__}: {error}"
        return obstacle or ("the cluster is paused" if paused else "its next turn is due")

    def _obstacle(self, pod: PodState) -> str:
        cluster = self._engine.cluster
        if group := group_of(cluster, pod):
            if refusal := group.incomplete or group.left_out.get(pod):
                return refusal.message
            return pod.progress.message if pod.progress else ""
        if cluster.plugins is not self._plugins:  # a step has made them anew
            self._plugins, self._placer = cluster.plugins, Placer(cluster)
        outcome = self._placer.find(pod)
        return outcome.message if isinstance(outcome, Failure) else ""
