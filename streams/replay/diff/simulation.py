"""A recorded workload under one policy.

A pod's recorded events apply for as long as the policy places and evicts it exactly as the history did. So the
recorded policy reproduces the history, slow and refused binds included. Any other pod gets a stand-in.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from streams.engine.base.step import Step
from streams.engine.cluster.cluster import Cluster
from streams.engine.engine import Engine
from streams.engine.state.entities import PodState
from streams.model.base.objects import object_key
from streams.model.events import (
    Batch,
    BinderStatus,
    BindResult,
    Delete,
    Event,
    EvictionResult,
    PolicyChange,
    Sync,
    Upsert,
)
from streams.model.kinds.dra.objects import ResourceClaim
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.node.objects import Report
from streams.model.kinds.pod.objects import Pod
from streams.plugins.device_share.ledger import allocation_of
from streams.plugins.shared.claims import claim_keys
from streams.plugins.shared.resource_claims import resource_claim_keys
from streams.policy import Config, read_policy
from streams.replay.diff.life import Life, Stage
from streams.replay.diff.load import move_usage
from streams.replay.diff.recording import Moment, Order, Recording, orders_in
from streams.replay.diff.stand_in_claims import StandInClaims
from streams.replay.diff.stand_in_storage import StandInStorage
from streams.replay.diff.stand_ins import StandIn, StandIns, upsert
from streams.replay.run import Replay

# A shadow run has no binder of its own.
_STAND_IN_BINDER = BinderStatus("", ("volumes", "resourceClaims", "annotations"))


class Simulation:
    def __init__(
        self, recording: Recording, config: Config, warn: Callable[[str], None], explain: bool | str = False
    ) -> None:
        self.recording = recording
        self.policy = read_policy(config.json)
        self.lives: dict[str, Life] = {}  # the newest under each key
        self.taken_over: set[Life] = set()
        self._policy_change = PolicyChange(config.json)
        self._replay = Replay(warn, config, explain=explain)
        self._stand_ins = StandIns()
        self._storage = StandInStorage(recording)
        self._claims = StandInClaims()
        self._record_ids: dict[str, str] = {}  # this run's, by the recorded one's

    @property
    def engine(self) -> Engine:
        return self._replay.engines[self.recording.name]

    @property
    def cluster(self) -> Cluster:
        return self.engine.cluster

    def run(self, before_step: Callable[[int], None] = lambda time_us: None) -> Iterator[tuple[Batch, Step | None]]:
        """Steps at each recorded time, and between them whenever a stand-in or a timer is due."""
        for recorded in self.recording.moments:
            while (due_us := self._next_due_us()) is not None and due_us < recorded.batch.time_us:
                before_step(due_us)
                yield self._step(Moment(Batch(due_us)))
            before_step(recorded.batch.time_us)
            yield self._step(recorded)

    def _next_due_us(self) -> int | None:
        if not self.taken_over:  # the history has the ticks that its own run needed
            return None
        now_us, ending_us, wake_us = self.engine.now_us, self._stand_ins.next_us(), self.engine.wake_us
        times_us = [wake_us, None if ending_us is None else max(ending_us, now_us + 1)]
        return min((each for each in times_us if each is not None and each > now_us), default=None)

    def _step(self, moment: Moment) -> tuple[Batch, Step | None]:
        born = [life for life in moment.born if self._give_birth(life, moment.batch.time_us)]
        events = self._stand_ins.take_events(moment.batch.time_us)
        events += self._storage.take_events(self._claims_in_use)
        events += self._claims.take_events(self._has_stopped, self._resource_claims_in_use)
        for life in born:
            if life.pod.node_name and self._is_to_place(life):  # it came and was bound within one batch
                self._take_over(life.pod.key, life.pod)
        for event in moment.batch.events:
            events += self._translate(event, moment)
        if self.recording.begins_in_shadow and moment is self.recording.moments[0]:
            events += [self._policy_change, _STAND_IN_BINDER]
        batch = Batch(moment.batch.time_us, events)
        step = self._replay.step(self.recording.name, batch)
        self._act_on(orders_in(step.records if step else ()), moment.orders)
        return batch, step

    def _give_birth(self, life: Life, now_us: int) -> bool:
        """A recorded replacement does not come if a stand-in has taken on the pod that it replaced."""
        key, comes = life.pod.key, life.replaces not in self.taken_over
        if comes or (life.replaces and life.replaces.pod.key != key):
            self._stand_ins.give_up_name(key, now_us)
            self.lives[key] = life
            if not comes:
                self._stand_ins.leave_out(life)
        if not comes:
            self.taken_over.add(life)
        return comes

    def _is_to_place(self, life: Life) -> bool:
        return life.is_workload and self.policy.profile_for(life.pod.shape.scheduler_name) is not None

    def _translate(self, event: Event, moment: Moment) -> list[Event]:
        """What a recorded event becomes in this run."""
        match event:
            case Upsert(object=Pod() as pod):
                return self._translate_pod(event, pod)
            case Upsert(object=Report() as report) if self.taken_over and report.name in moment.shares:
                return [upsert(self._move_load(report, moment))]
            case Delete(kind=Pod.kind) | BindResult() | EvictionResult() if self._stand_in_for(event):
                return []
            case BindResult():
                return [replace(event, decision=self._record_ids.get(event.decision, event.decision))]
            case EvictionResult():
                return [replace(event, eviction=self._record_ids.get(event.eviction, event.eviction))]
            case Delete(kind=PodGroup.kind) if object_key(event.namespace, event.name) in self._gangs_in_use():
                return []
            case Sync(phase="end"):
                return [*self._missing_from_lists(event.kind), event]
            case PolicyChange():
                return [self._policy_change]
            case Upsert(object=ResourceClaim()) | Delete(kind=ResourceClaim.kind):
                return self._claims.translate(event)
            case Upsert() | Delete() if self.taken_over and self._replay.engines:
                return self._storage.translate(self.cluster, event)
        return [event]

    def _stand_in_for(self, event: Delete | BindResult | EvictionResult) -> StandIn | None:
        return self._stand_ins.by_key.get(object_key(event.namespace, event.name))

    def _translate_pod(self, event: Upsert, pod: Pod) -> list[Event]:
        stand_in = self._stand_ins.by_key.get(pod.key)
        if stand_in is None and self._is_bound_by_another(pod):
            stand_in = self._take_over(pod.key)
        if stand_in is None:
            return [event]
        stand_in.update(pod)
        self._take_over_claims(stand_in.spec)  # one that is made from a template is named only now
        return [] if stand_in.stage is Stage.DELETED else [stand_in.event()]

    def _is_bound_by_another(self, pod: Pod) -> bool:
        """Whether the history binds a pod of this policy's to a node that this run did not choose."""
        life = self.lives.get(pod.key)
        if not (pod.node_name and life and self._replay.engines and self._is_to_place(life)):
            return False
        state = self.cluster.pods.get(pod.key)
        if state is None or state.object.node_name or not state.has_uid(pod.uid) or not life.continues_as(pod):
            return False
        return state.node is None or state.node.name != pod.node_name

    def _take_over(self, key: str, new: Pod | None = None) -> StandIn:
        """From where the pod is in this run, unless it is `new` to it."""
        life = self.lives[key]
        self.taken_over.add(life)
        state = None if new else self.cluster.pods.get(key)
        if state:
            self._storage.take_over(self.cluster, state.object.shape)
        self._take_over_claims(state.object if state else life.pod)
        if state and state.node:
            stand_in = self._stand_ins.take_over(life, state.object, state.node.name, state.load_time_us)
            self._carry_out_allocations(stand_in, state)
            return stand_in
        return self._stand_ins.take_over(life, state.object if state else life.pod)

    def _take_over_claims(self, pod: Pod) -> None:
        self._claims.take_over(self.cluster if self._replay.engines else None, pod.shape)

    def _carry_out_allocations(self, stand_in: StandIn, pod: PodState) -> None:
        self._storage.bind(self.cluster, pod)
        self._claims.bind(pod)
        stand_in.gpu_shares = allocation.devices if (allocation := allocation_of(pod)) else pod.object.gpu_shares

    def _act_on(self, orders: dict[Order, str], recorded: dict[Order, str]) -> None:
        stand_ins, now_us = self._stand_ins, self.engine.now_us
        for order in [*orders, *recorded]:
            if order in orders and order in recorded:
                self._record_ids[recorded[order]] = orders[order]
            elif order.key not in stand_ins.by_key and (order.evicts or self._is_to_place(self.lives[order.key])):
                self._take_over(order.key)
        for order in orders:
            stand_in = stand_ins.by_key.get(order.key)
            if stand_in and order.evicts:
                stand_ins.evict(stand_in, now_us, moves=order.moves)
            elif stand_in and not stand_in.node:
                stand_ins.bind(stand_in, order.node, now_us)
                self._carry_out_allocations(stand_in, self.cluster.pods[order.key])

    def _claims_in_use(self) -> set[str]:
        return {key for each in self._stand_ins.present.values() for key in claim_keys(each.spec.shape)}

    def _resource_claims_in_use(self) -> Iterator[str]:
        return (key for each in self._stand_ins.present.values() for key in resource_claim_keys(each.spec.shape))

    def _has_stopped(self, pod: PodState) -> bool:
        """Even if the engine is only about to hear of it."""
        stand_in = self._stand_ins.by_key.get(pod.key)
        return stand_in is not None and stand_in.stage >= Stage.FINISHED

    def _gangs_in_use(self) -> set[str]:
        """A job that runs later than it did must keep its PodGroup."""
        return {each.spec.membership.gang for each in self._stand_ins.present.values() if each.spec.membership}

    def _missing_from_lists(self, kind: str) -> list[Event]:
        """A list deletes what it does not name, and it may not name what only this run still has."""
        if kind == Pod.kind:
            return [stand_in.event() for stand_in in self._stand_ins.present.values()]
        if kind == PodGroup.kind and self._replay.engines:
            groups = self.cluster.all(PodGroup)
            return [upsert(groups[name]) for name in sorted(self._gangs_in_use() & groups.keys())]
        return self._claims.missing_from_list() if kind == ResourceClaim.kind else self._storage.missing_from_list(kind)

    def _move_load(self, report: Report, moment: Moment) -> Report:
        shares = moment.shares[report.name]
        here = self._stand_ins.running_before(report.name, report.updated_us or 0)
        staying = {each.life for each in here} & shares.keys()
        gone = {
            life.pod.key: usage for life, usage in shares.items() if life in self.taken_over and life not in staying
        }
        come = {each.spec.key: self.recording.usages.typical(each.life) for each in here if each.life not in staying}
        return move_usage(report, gone, come)
