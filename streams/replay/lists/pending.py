"""The pods that wait, by workload."""

from dataclasses import dataclass
from functools import lru_cache

from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.engine.state.entities import LastDecision, PodState
from streams.engine.state.lister import Item
from streams.model.base.times import format_time
from streams.model.kinds.pod.objects import Pod
from streams.replay.lists.causes import WaitCauses, reason_of
from streams.replay.lists.staging import chunks, collect, sort_in_stages

_PODS_PER_STAGE = 500
_format_time = lru_cache(maxsize=256)(format_time)  # pods come in batches

_WorkloadKey = tuple[str, str, str]  # its namespace, name and kind


class WorkloadItem(Item):
    namespace: str
    kind: str
    name: str
    pods: int
    since: str
    pod: str  # the one that has waited longest. The fields below are its own
    priority: int
    reason: str
    plugins: tuple[str, ...]
    message: str | None = None  # costs a look at every node, so `add_messages` fills it in for one page only

    def is_in(self, namespace: str) -> bool:
        return self.namespace == namespace


@dataclass(slots=True)
class _Workload:
    key: _WorkloadKey
    pods: int
    since_us: int
    pod: str
    priority: int
    decision: LastDecision | None

    def as_item(self) -> WorkloadItem:
        namespace, name, kind = self.key
        return WorkloadItem(
            namespace=namespace,
            kind=kind,
            name=name,
            pods=self.pods,
            since=_format_time(self.since_us),
            pod=self.pod,
            priority=self.priority,
            reason=reason_of(self.decision),
            plugins=self.decision.plugins if self.decision else (),
        )


def read_pending(engine: Engine) -> Stages[list[WorkloadItem]]:
    pods = [*engine.cluster.queue.parked, *engine.cluster.queue.due_but_not_parked()]
    workloads: dict[_WorkloadKey, _Workload] = {}
    for chunk in chunks(pods, _PODS_PER_STAGE):
        yield
        for pod in chunk:
            if pod.pending:
                _count(workloads, pod, engine)
    ordered = yield from sort_in_stages(list(workloads.values()), lambda each: (each.since_us, each.key))
    return (yield from collect(map(_Workload.as_item, ordered), _PODS_PER_STAGE))


def _count(workloads: dict[_WorkloadKey, _Workload], pod: PodState, engine: Engine) -> None:
    key, since_us = _workload_of(pod.object), waiting_since_us(pod, engine)
    known = workloads.get(key)
    if known and (known.since_us, known.pod) < (since_us, pod.key):
        known.pods += 1
    else:
        workloads[key] = _Workload(
            key, known.pods + 1 if known else 1, since_us, pod.key, pod.priority, pod.last_decision
        )


def _workload_of(pod: Pod) -> _WorkloadKey:
    if pod.membership:
        namespace, _, name = pod.membership.gang.partition("/")
        return namespace, name, "Gang"
    if controller := pod.identity.controller:
        return pod.namespace, controller.name, controller.kind
    return pod.namespace, pod.name, "Pod"


def waiting_since_us(pod: PodState, engine: Engine) -> int:
    since_us = pod.waiting_since_us
    return engine.now_us if since_us is None else since_us


def add_messages(engine: Engine, items: list[WorkloadItem]) -> Stages[None]:
    causes = WaitCauses(engine)
    for item in items:
        if item.message is None:
            pod = engine.cluster.pods.get(item.pod)
            item.message = causes.of(pod) if pod and pod.pending else "it no longer waits"
            yield
