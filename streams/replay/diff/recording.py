"""What happened to each pod in one cluster's history, found by replaying it as it was recorded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from streams.engine.base.step import Step
from streams.engine.cluster.cluster import Cluster
from streams.model.base.device_allocation import DeviceResult
from streams.model.base.objects import Amounts, object_key
from streams.model.events import Batch, Checkpoint, PolicyChange, Upsert
from streams.model.kinds.node.objects import Node, Report
from streams.model.kinds.pod.objects import Pod
from streams.model.records import Decision, Eviction, GpuShare, Record, VolumePromise
from streams.plugins.load_aware.rebalance.moves import WAIT_FOR_REPLACEMENT_US
from streams.plugins.load_aware.rebalance.workloads import workload_of
from streams.replay.diff.life import Life, Stage, stage_of
from streams.replay.diff.load import Usages
from streams.replay.run import Replay

_POD_ROWS = f"{Pod.kind}/"


class Order(NamedTuple):
    """A record that a binder acts on."""

    key: str
    node: str
    evicts: bool
    volumes: tuple[VolumePromise, ...] = ()
    devices: tuple[DeviceResult | GpuShare, ...] = ()
    moves: bool = False  # it evicts, and a controller replaces the pod


def orders_in(records: Iterable[Record]) -> dict[Order, str]:
    """Each with its record's id."""
    return {
        _order(record): record.id
        for record in records
        if isinstance(record, Eviction) or (isinstance(record, Decision) and record.status == "Scheduled")
    }


def _order(record: Decision | Eviction) -> Order:
    if isinstance(record, Eviction):
        return Order(key_of(record), record.node, evicts=True, moves=record.reason == "Rebalance")
    allocations = (entry.allocation for entry in record.resource_claims or () if entry.allocation)
    devices: list[DeviceResult | GpuShare] = [result for each in allocations for result in each.devices.results]
    devices += record.devices or ()
    return Order(key_of(record), record.node or "", evicts=False, volumes=record.volumes or (), devices=tuple(devices))


def key_of(record: Decision | Eviction) -> str:
    return object_key(record.pod.namespace, record.pod.name)


def pods_changed(step: Step | None) -> list[str]:
    """The keys of the pods that came, changed, went, were placed or lost their placement."""
    rows = step.rows if step else []
    keys = [key.removeprefix(_POD_ROWS) for table, key, _ in rows if table == "objects" and key.startswith(_POD_ROWS)]
    return list(dict.fromkeys(keys + [key for table, key, _ in rows if table == "load-cache"]))


@dataclass(slots=True)
class Moment:
    """One batch of the history, and what came of it."""

    batch: Batch
    born: list[Life] = field(default_factory=list)
    orders: dict[Order, str] = field(default_factory=dict)
    shares: dict[str, dict[Life, Amounts]] = field(default_factory=dict)  # of each new report's usage, by node


class Recording:
    def __init__(self, name: str, batches: Sequence[Batch], warn: Callable[[str], None]) -> None:
        self.name = name
        self.moments: list[Moment] = []
        self.lives: list[Life] = []
        self.usages = Usages()
        self.served_names: set[str] = set()  # the scheduler names of the pods that got a Decision
        self._present: dict[str, Life] = {}
        self._newest: dict[str, Life] = {}  # deleted ones too, since a report can outlast its pods
        self._leaving: set[str] = set()  # the pods under an Eviction, before the batch at hand
        self._moved: list[Life] = []  # those that have had no replacement yet, the oldest first
        self._nodes: dict[str, Node] = {}  # all that there ever were
        # Without a policy the history does not say what Moorline decided, so only its bindings are taken as fact.
        has_policy = any(isinstance(event, PolicyChange | Checkpoint) for batch in batches for event in batch.events)
        replay = Replay(warn, shadow=not has_policy)
        for batch in batches:
            step = replay.step(name, batch)
            self._add(batch, step, replay.engines[name].cluster)
            if len(self.moments) == 1:
                first_policy = replay.engines[name].policy_change
                self.begins_in_shadow = has_policy and first_policy is not None and first_policy.shadow

    @property
    def start_us(self) -> int:
        return self.moments[0].batch.time_us

    @property
    def end_us(self) -> int:
        return self.moments[-1].batch.time_us

    def median_node(self) -> dict[str, float]:
        """Each resource's median, among the nodes that have it."""
        amounts = defaultdict(list)
        for node in self._nodes.values():
            for resource, amount in node.allocatable.items():
                if amount and resource != "pods":
                    amounts[resource].append(amount)
        return {resource: median(values) for resource, values in sorted(amounts.items())}

    def _add(self, batch: Batch, step: Step | None, cluster: Cluster) -> None:
        moment = Moment(batch, orders=orders_in(step.records if step else ()))
        objects = [event.object for event in batch.events if isinstance(event, Upsert)]
        self.served_names.update(
            each.scheduler_name for each in (step.records if step else ()) if isinstance(each, Decision)
        )
        changed = pods_changed(step)
        if not self.moments:  # a checkpoint brings objects without events
            changed = sorted(cluster.pods)
            self._nodes |= cluster.all(Node)
        self._nodes |= {each.name: each for each in objects if isinstance(each, Node)}
        to_place = {each.key for each in objects if isinstance(each, Pod) and not each.node_name}
        for key in changed:
            state = cluster.pods.get(key)
            self._follow(key, state.object if state else None, moment, is_to_place=key in to_place)
        for order in moment.orders:
            if order.moves:
                moved = self._present[order.key]  # an earlier move of it may have been given up
                self._moved = [*(each for each in self._moved if each is not moved), moved]
            elif not order.evicts:
                self._present[order.key].note_node(order.node, batch.time_us, anew=True)
        for report in objects:
            if isinstance(report, Report) and cluster.all(Report).get(report.name) == report:
                moment.shares[report.name] = self.usages.split(report, cluster, self._newest)
        self._leaving = {state.key for state in cluster.leaving}
        self.moments.append(moment)

    def _follow(self, key: str, pod: Pod | None, moment: Moment, *, is_to_place: bool) -> None:
        time_us, life = moment.batch.time_us, self._present.get(key)
        if life and (pod is None or not life.continues_as(pod)):
            life.note_stage(Stage.DELETED, time_us, evicted=key in self._leaving)
            del self._present[key]
            life = None
        if pod is None:
            return
        if life is None:
            life = self._present[key] = self._newest[key] = Life(pod, is_workload=is_to_place or not pod.node_name)
            moment.born.append(life)
            self.lives.append(life)
            if self._moved and life.is_workload:
                self._link_to_moved(life, time_us)
        if pod.node_name:
            life.note_node(pod.node_name, time_us)
            life.was_bound = True
        life.note_stage(stage_of(pod), time_us, evicted=key in self._leaving)

    def _link_to_moved(self, new: Life, now_us: int) -> None:
        def is_awaited(moved: Life) -> bool:
            went_lately = moved.was_evicted and now_us - moved.endings[-1][0] < WAIT_FOR_REPLACEMENT_US
            return went_lately or moved.pod.key in self._leaving

        self._moved = list(filter(is_awaited, self._moved))
        if moved := next((each for each in self._moved if workload_of(each.pod) == workload_of(new.pod)), None):
            self._moved.remove(moved)
            moved.replacement, new.replaces = new, moved
