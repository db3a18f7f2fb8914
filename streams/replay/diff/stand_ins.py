"""Plays the binder and the kubelet for the pods that no longer follow the history."""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from streams.model.base.objects import Object
from streams.model.base.times import SECOND_US
from streams.model.events import Delete, Event, Upsert
from streams.model.kinds.pod.objects import Pod
from streams.model.records import GpuShare
from streams.replay.diff.life import Life, Stage, stage_of

GRACE_SECONDS = 30  # Kubernetes' default; the pod's own is not part of a history


def upsert(made_up: Object) -> Upsert:
    """It needs no source, since a simulation's rows are never read back."""
    return Upsert(made_up, b"")


@dataclass(slots=True, eq=False)
class StandIn:
    life: Life
    spec: Pod  # the newest recorded version
    node: str = ""
    placed_us: int | None = None
    stage: Stage = Stage.LIVE
    stopped_us: int | None = None
    gpu_shares: tuple[GpuShare, ...] = ()
    endings: list[tuple[int, Stage]] = field(default_factory=list)  # as planned, each with its time
    is_moving: bool = False
    moves_before: int = 0  # above 0, it is the replacement of a pod that this run moved

    def event(self) -> Event:
        """Brings the engine up to date with it."""
        spec = replace(self.spec, uid=f"{self.spec.uid}-{self.moves_before}") if self.moves_before else self.spec
        if self.stage is Stage.DELETED:
            return Delete(Pod.kind, spec.namespace, spec.name, spec.uid)
        phase = "Succeeded" if self.stage is Stage.FINISHED else "Running" if self.node else "Pending"
        pod = replace(spec, node_name=self.node, phase=phase, terminating=self.stage is Stage.TERMINATING)
        if self.life.is_workload or self.moves_before:
            pod = replace(pod, gpu_shares=self.gpu_shares, uses_devices=pod.uses_devices or bool(self.gpu_shares))
            pod = replace(pod, scheduled_us=self.placed_us, initialized_us=self.placed_us, started_us=self.placed_us)
        return upsert(replace(pod, resource_version=None))

    def update(self, spec: Pod) -> None:
        """A gate is lifted, a label changes. An event that is late, or about a namesake, is ignored."""
        new, old = spec.resource_version, self.spec.resource_version
        is_late = new is not None and old is not None and new < old
        if spec.uid == self.spec.uid and not is_late:
            self.spec = spec


class StandIns:
    def __init__(self) -> None:
        self.by_key: dict[str, StandIn] = {}  # deleted ones too, so that the history cannot bring them back
        self.present: dict[str, StandIn] = {}
        self._on_node: defaultdict[str, list[StandIn]] = defaultdict(list)
        self._agenda: list[tuple[int, int, StandIn, Stage]] = []  # a heap
        self._numbers = itertools.count()
        self._changed: dict[StandIn, None] = {}

    def take_over(self, life: Life, pod: Pod, node: str = "", placed_us: int | None = None) -> StandIn:
        stand_in = self.by_key[pod.key] = StandIn(life, pod, stage=stage_of(pod) if node else Stage.LIVE)
        self.present[pod.key] = stand_in
        if node and placed_us is not None:
            self.bind(stand_in, node, placed_us)
        else:
            self._plan_endings(stand_in)
        return stand_in

    def bind(self, stand_in: StandIn, node: str, placed_us: int) -> None:
        """The engine hears of it with its next batch, and so before its next cycle."""
        stand_in.node, stand_in.placed_us = node, placed_us
        self._on_node[node].append(stand_in)
        self._changed[stand_in] = None
        self._plan_endings(stand_in)

    def leave_out(self, life: Life) -> None:
        """The pod never comes in this run."""
        self.by_key[life.pod.key] = StandIn(life, life.pod, stage=Stage.DELETED)

    def evict(self, stand_in: StandIn, now_us: int, *, moves: bool) -> None:
        stand_in.is_moving = moves
        self._advance(stand_in, Stage.TERMINATING, now_us)
        self._plan(now_us + GRACE_SECONDS * SECOND_US, stand_in, Stage.DELETED)

    def give_up_name(self, key: str, now_us: int) -> None:
        """A new pod has come under it."""
        if stand_in := self.by_key.pop(key, None):
            self._advance(stand_in, Stage.DELETED, now_us)

    def running_before(self, node: str, time_us: int) -> list[StandIn]:
        """Those that a report taken then would show. Any that had stopped by then is forgotten."""
        left = [each for each in self._on_node[node] if each.stopped_us is None or each.stopped_us >= time_us]
        self._on_node[node] = left
        return [each for each in left if (each.placed_us or 0) < time_us]

    def next_us(self) -> int | None:
        return self._agenda[0][0] if self._agenda else None

    def take_events(self, now_us: int) -> list[Event]:
        while self._agenda and self._agenda[0][0] <= now_us:
            _, _, stand_in, stage = heapq.heappop(self._agenda)
            self._advance(stand_in, stage, now_us)
            if stand_in.is_moving and stand_in.stage is Stage.DELETED:
                self._replace(stand_in, now_us)
        changed, self._changed = self._changed, {}
        return [stand_in.event() for stand_in in changed]

    def _replace(self, moved: StandIn, now_us: int) -> None:
        """As a StatefulSet would, under the same name. The new pod ends when the old one would have."""
        moved.is_moving, key = False, moved.spec.key
        if self.by_key.get(key) is moved and all(time_us > now_us for time_us, _ in moved.endings):
            new = StandIn(moved.life, moved.spec, endings=moved.endings, moves_before=moved.moves_before + 1)
            self.by_key[key] = self.present[key] = new
            self._changed[new] = None
            self._plan_endings(new)

    def _plan_endings(self, stand_in: StandIn) -> None:
        if not stand_in.moves_before:
            stand_in.endings = stand_in.life.endings_if_placed_at(stand_in.placed_us)
        for time_us, stage in stand_in.endings:
            self._plan(time_us, stand_in, stage)

    def _plan(self, time_us: int, stand_in: StandIn, stage: Stage) -> None:
        heapq.heappush(self._agenda, (time_us, next(self._numbers), stand_in, stage))

    def _advance(self, stand_in: StandIn, stage: Stage, now_us: int) -> None:
        if stage > stand_in.stage:
            if stand_in.stage < Stage.FINISHED <= stage:
                stand_in.stopped_us = now_us
            if stage is Stage.DELETED:
                del self.present[stand_in.spec.key]
            stand_in.stage = stage
            self._changed[stand_in] = None
