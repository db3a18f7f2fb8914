"""One cluster's state: its objects, where its pods count, and what the current step has to say."""

from collections import Counter, defaultdict
from typing import Any, TypeVar

from streams.engine.base.step import Tally
from streams.engine.base.timers import Timers
from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.decided import Decided
from streams.engine.cluster.failed_nodes import FailedNodes
from streams.engine.cluster.queue import Queue
from streams.engine.cluster.queue_sort import QueueSort, Ranking
from streams.engine.cluster.rechecks import Rechecks
from streams.engine.cluster.store import Store
from streams.engine.cluster.waits import Waits
from streams.engine.indexes.budgets import Budgets
from streams.engine.indexes.nominees import Nominees
from streams.engine.indexes.pod_counts import PodCounts
from streams.engine.indexes.victim_table import VictimTable
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState, Progress
from streams.engine.state.nodes import NodeTable
from streams.engine.state.policy import Policy
from streams.engine.state.roles import Listener, Plugins
from streams.model.base.objects import Object
from streams.model.base.times import format_time
from streams.model.kinds.admin.objects import Namespace, PodDisruptionBudget
from streams.model.records import Allocation, MetricCleanup, ObjectReference, Record

AnyObject = TypeVar("AnyObject", bound=Object)


class Cluster:
    def __init__(self, name: str, policy: Policy, store: Store) -> None:
        self.name = name
        self.policy = policy
        self.is_shadow = False  # nothing is placed or nominated
        self.is_behind = False  # further inputs are waiting, so nobody is evicted
        self.store = store
        self.clock = store.clock
        self.nodes = NodeTable()
        self.pods: dict[str, PodState] = {}
        self.objects: defaultdict[str, dict[str, Any]] = defaultdict(dict)  # by kind and key; all but pods
        self.unbound: dict[str, PodState] = {}  # placed, and not yet seen bound
        self.closed_nodes: Counter[str] = Counter()  # those with a pod that could not be read
        self.unreadable_quotas: dict[str, set[str]] = {}  # by the namespace that each may have governed
        self.priorities: dict[int, int] = {}  # how many pods on known nodes have each
        self.pod_counts = PodCounts(self.nodes, self.all(Namespace))
        self.budgets = Budgets(self.all(PodDisruptionBudget))
        self.victim_table = VictimTable(self.nodes, self.budgets)
        self.supposed_gone: list[PodState] = []  # by the trials under way
        self.excused: set[PodState] = set()  # likewise: members of a group that has an excused plan
        self.terminating: set[PodState] = set()  # on a node
        self.leaving: dict[PodState, None] = {}  # on a node, and named in an Eviction
        self.nominees = Nominees(self.nodes, self._tell_of_nomination)
        self.queue = Queue()
        self.timers = Timers()  # by pod key
        self.rechecks = Rechecks(store, self.queue)
        self.waits = Waits(self.clock, self.rechecks)
        self.failed_nodes = FailedNodes(self.nodes, store)
        self.decided = Decided(self.rechecks)
        self.changes = Changes()
        self.plugins = Plugins()
        self.records: list[Record] = []
        self.warnings: list[str] = []
        self.tally = Tally()
        self._stamp_us, self._stamp_text = 0, ""

    @property
    def now_us(self) -> int:
        return self.clock.now_us

    def advance_to(self, now_us: int, batch_time_us: int) -> None:
        """Records carry the batch's time, which never goes back. It is later only after a wrong clock."""
        self.clock.now_us = max(self.clock.now_us, now_us)
        self._stamp_us = max(self.clock.now_us, batch_time_us)
        self._stamp_text = format_time(self._stamp_us)

    def take_step_from(self, previous: "Cluster") -> None:
        """For a cluster that replaces another in the middle of a step."""
        self.records, self.tally, self.warnings = (
            previous.decided.close(previous.records),
            previous.tally,
            previous.warnings,
        )
        self._stamp_us, self._stamp_text, self.is_behind = previous._stamp_us, previous._stamp_text, previous.is_behind

    def all(self, kind: type[AnyObject]) -> dict[str, AnyObject]:
        """By key, in no order that a result may depend on."""
        return self.objects[kind.kind]

    def rouse_plugins(self) -> None:
        """Between turns, when the first object or pod comes that concerns a dormant plugin."""
        roused = self.plugins.rouse()
        self.nodes.invalidate()
        for plugin in (each for each in self.plugins.counting if each in roused):
            for pod in self.pods.values():
                if pod.node:
                    plugin.on_assign(pod, pod.node)

    def ranking(self) -> Ranking | None:
        return next(filter(None, (plugin.ranking() for plugin in self.plugins.overriding(QueueSort.ranking))), None)

    def wake(self, pod: PodState) -> None:
        """Gives a pending pod another turn, once the changes at hand have all been applied."""
        self.changes.woken.append(pod)

    def park(self, pod: PodState) -> None:
        """A pending pod waits, under its last Decision."""
        assert pod.last_decision is not None
        self.queue.park(pod, pod.last_decision, self.waits.follow(pod))

    def place(self, pod: PodState, node: NodeState) -> None:
        """The only way in which Moorline puts a pod on a node, in a trial or outside one. `unplace` undoes it."""
        pod.load_time_us = self.clock.now_us
        allocations: tuple[Allocation, ...] = ()
        for plugin in self.plugins.overriding(Allocator.allocate):
            if allocation := plugin.allocate(pod, node):
                allocations += (allocation,)
        if allocations:
            self._assign_with(pod, node, allocations)
            self._promise(pod, node)
        else:
            self.assign(pod, node)

    def suppose_on(self, nominee: PodState, node: NodeState) -> None:
        found = [plugin.set_aside(nominee, node) for plugin in self.plugins.overriding(Allocator.set_aside)]
        self._assign_with(nominee, node, tuple(filter(None, found)), supposed=True)

    def _assign_with(
        self, pod: PodState, node: NodeState, allocations: tuple[Allocation, ...], *, supposed: bool = False
    ) -> None:
        pod.allocations = allocations
        try:
            self.assign(pod, node, supposed=supposed)
        except Exception:
            pod.allocations = ()
            raise

    def _promise(self, pod: PodState, node: NodeState) -> None:
        plugins = self.plugins.overriding(Allocator.on_promise)
        try:
            for plugin in plugins:
                plugin.on_promise(pod, node, 1)
        except Exception:
            for earlier in plugins[: plugins.index(plugin)]:
                earlier.on_promise(pod, node, -1)
            pod.allocations = ()
            self.release(pod)
            raise

    def unplace(self, pod: PodState) -> NodeState:
        node = self.release(pod)
        self.tell_of_promises(pod, node, -1)
        pod.allocations = ()
        return node

    def cut_allocations(self, pod: PodState, node: NodeState, left: tuple[Allocation, ...] = ()) -> None:
        """Outside any trial: the pod has left the node, or some of what it was promised there has ended."""
        self.changes.unallocated += pod.allocations
        self.store.loads_changed.add(pod.key)
        self.tell_of_promises(pod, node, -1)
        pod.allocations = left
        self.tell_of_promises(pod, node, 1)

    def tell_of_promises(self, pod: PodState, node: NodeState, sign: int) -> None:
        for plugin in self.plugins.overriding(Allocator.on_promise) if pod.allocations else ():
            plugin.on_promise(pod, node, sign)

    def assign(self, pod: PodState, node: NodeState, *, supposed: bool = False) -> None:
        """The pod starts to count on the node, with the load time that it has."""
        pod.node = node
        node.pods[pod.key] = pod
        self.nodes.add_requests(node, pod.object.shape.requests, 1)
        if node.object:
            self.pod_counts.add(pod, node.slot)
            self.priorities[pod.priority] = self.priorities.get(pod.priority, 0) + 1
        if pod.object.terminating:
            self.terminating.add(pod)
        if pod.progress and pod.is_leaving:
            self.leaving[pod] = None
        if supposed:
            self._tell_of_supposition(pod, node, 1)
        plugins = self.plugins.counting_suppositions if supposed else self.plugins.counting
        try:
            for plugin in plugins:
                plugin.on_assign(pod, node)
        except Exception:
            # Only the plugins before the faulty one have counted the pod.
            self._release(pod, plugins[: plugins.index(plugin)])
            raise

    def release(self, pod: PodState, *, supposed: bool = False) -> NodeState:
        if supposed and pod.node:
            self._tell_of_supposition(pod, pod.node, -1)
        return self._release(pod, self.plugins.counting_suppositions if supposed else self.plugins.counting)

    def _tell_of_supposition(self, pod: PodState, node: NodeState, sign: int) -> None:
        if not pod.pending:
            for plugin in self.plugins.counting_load:
                plugin.on_supposed(pod, node, sign)

    def _release(self, pod: PodState, plugins: list[Listener]) -> NodeState:
        node = pod.node
        assert node is not None
        pod.node = None
        del node.pods[pod.key]
        self.nodes.add_requests(node, pod.object.shape.requests, -1)
        if node.object:
            self.pod_counts.remove(pod)
            self.priorities[pod.priority] -= 1
            if not self.priorities[pod.priority]:
                del self.priorities[pod.priority]
        if pod.object.terminating:
            self.terminating.remove(pod)
        if pod.progress:
            self.leaving.pop(pod, None)
        for plugin in plugins:
            plugin.on_release(pod, node)
        return node

    def _tell_of_nomination(self, pod: PodState, sign: int) -> None:
        for plugin in self.plugins.overriding(Listener.on_nomination):
            plugin.on_nomination(pod, sign)

    def edit_progress(self, pod: PodState) -> Progress:
        """The pod's progress, for the caller to change. Its row is written at the end of the step."""
        self.store.progress_changed.add(pod.key)
        if pod.progress is None:
            pod.progress = Progress()
        return pod.progress

    def send(self, record: Record) -> str:
        """Stamps the record and adds it to the step's output. Returns its id."""
        clock = self.clock
        clock.records_sent += 1
        record.id = f"{self.name}-{self._stamp_us}-{clock.records_sent}"
        record.cluster = self.name
        record.time = self._stamp_text
        self.records.append(record)
        return record.id

    def send_cleanup(self, kind: str, namespace: str, name: str, series: list[dict[str, str]]) -> None:
        """Tells others who keep this cluster's metrics to drop series. Moorline's own are read off live state."""
        matchers = [{"cluster": self.name, **labels} for labels in series]
        self.send(MetricCleanup(object=ObjectReference(kind, namespace, name), series=matchers))
