"""Every node's pods as matrices, so that a preemption can rank all nodes before it tries any."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streams.engine.base.cache import make_room
from streams.engine.base.columns import Floats, Integers, Mask
from streams.engine.indexes.budgets import Budgets
from streams.engine.indexes.numbering import BudgetSets, Numbering
from streams.engine.state.entities import NO_SLOT, PodState
from streams.engine.state.nodes import NodeTable, extended
from streams.model.kinds.pod.objects import Shape

NOT_STARTED = float(2**62)
OF_DAEMON_SET, IN_GANG = 1, 2

_MOST_STALE_PODS = 2000  # a search fills these in within some 20 ms
_PODS_KEPT_UP_AT_ONCE = 500
_FEW_NUMBERS_PER_SLOT = 32
_MOST_SUMS = 32
_MOST_ROWS = 256
_ROWS_ADDED_AT_ONCE = 8


def importance(pod: PodState) -> tuple[int, float, str, str]:
    """Sorts the most important first."""
    spec = pod.object
    return -pod.priority, NOT_STARTED if spec.started_us is None else spec.started_us, spec.namespace, spec.name


def _table_order(pod: PodState) -> tuple[int, bool, float, str, str]:
    """As `importance`, but of one priority a DaemonSet's pods come first, since they are the last to go."""
    spec = pod.object
    started_us = NOT_STARTED if spec.started_us is None else spec.started_us
    return -pod.priority, not spec.shape.daemon_set, started_us, spec.namespace, spec.name


class VictimFilter(NamedTuple):
    """Picks the pods that meet both conditions, and all that are leaving."""

    below_priority: float = np.inf
    tenants: frozenset[int] | None = None  # None is every tenant


class VictimTable:
    """A column for each slot, with the node's pods from the most important down.

    Placements only mark a column as stale. It is filled in when a search needs it, or by `keep_up` before then.
    """

    def __init__(self, nodes: NodeTable, budgets: Budgets) -> None:
        self._nodes = nodes
        self._budgets = budgets
        self._reset()
        nodes.resizables.add(self)

    def _reset(self) -> None:
        capacity = self._capacity = self._nodes.capacity
        self._row_count = 1
        self._matrices: dict[str, tuple[NDArray[Any], Callable[[PodState], Any]]] = {}
        self._sums: dict[tuple[VictimFilter, str], Floats] = {}
        self._stale = np.ones(capacity, np.bool_)
        self.pods: list[Sequence[PodState]] = [()] * capacity
        self.pods_per_node: Integers = np.zeros(capacity, np.int64)  # the lengths of those
        self.lowest_priority: Floats = np.full(capacity, np.inf)
        self.overfull: Mask = np.zeros(capacity, np.bool_)  # too many pods for the matrices, which leave them all out
        self.tenants, self.gangs, self.budget_sets = Numbering(), Numbering(), BudgetSets(self._budgets)

    def resize(self) -> None:
        capacity = self._nodes.capacity
        self.pods += [()] * (capacity - self._capacity)
        self._capacity = capacity
        self._stale, self.overfull = extended(self._stale, capacity, True), extended(self.overfull, capacity)
        self.pods_per_node = extended(self.pods_per_node, capacity)
        self.lowest_priority = extended(self.lowest_priority, capacity, np.inf)
        self._pad_matrices()
        self._sums.clear()

    def _pad_matrices(self) -> None:
        for name, (matrix, read) in self._matrices.items():
            rows, columns = matrix.shape
            self._matrices[name] = np.pad(matrix, ((0, self._row_count - rows), (0, self._capacity - columns))), read

    def keep_up(self) -> bool:
        """Fills in some columns, if a search would find too many stale. Returns whether it did."""
        self._note_stale()
        slots = np.flatnonzero(self._stale & self._nodes.present)
        pod_counts = np.cumsum(self._nodes.allocatable("pods")[slots] - self._nodes.free("pods")[slots])
        if not len(slots) or pod_counts[-1] <= _MOST_STALE_PODS:
            return False
        chosen = slots[: np.searchsorted(pod_counts, _PODS_KEPT_UP_AT_ONCE) + 1]
        self._fill_in(chosen.tolist())
        VictimMatrix(self, chosen).read_the_usual()
        return True

    def refresh(self, wanted: Mask | Integers) -> None:
        """Brings the columns of these nodes up to date."""
        self._note_stale()
        is_wanted = np.zeros(self._capacity, np.bool_)
        is_wanted[wanted] = True
        if slots := np.flatnonzero(self._stale & is_wanted).tolist():
            self._fill_in(slots)

    def _note_stale(self) -> None:
        if self._has_many_dead_numbers():
            self._reset()
        self._stale[list(self._nodes.repopulated)] = True
        self._nodes.repopulated.clear()

    def _has_many_dead_numbers(self) -> bool:
        """Those of pods that are gone. A table that is filled anew has none, so one reset never calls for another."""
        numberings = self.tenants, self.gangs, self.budget_sets
        count = sum(len(each.samples) for each in numberings)
        return (
            count > _FEW_NUMBERS_PER_SLOT * self._capacity and count > (len(numberings) + 1) * self.pods_per_node.sum()
        )

    def _fill_in(self, slots: list[int]) -> None:
        for slot in slots:
            pods = sorted(self._nodes.at(slot).pods.values(), key=_table_order)
            self.lowest_priority[slot] = pods[-1].priority if pods else np.inf
            self.overfull[slot] = len(pods) > _MOST_ROWS
            self.pods[slot] = () if len(pods) > _MOST_ROWS else pods
            self.pods_per_node[slot] = len(self.pods[slot])
        if (most := int(self.pods_per_node.max())) > self._row_count:
            self._row_count = most + -most % _ROWS_ADDED_AT_ONCE
            self._pad_matrices()
        self._fill(slots, self._matrices.values())
        for (chosen, resource), sums in self._sums.items():
            sums[slots] = VictimMatrix(self, np.array(slots)).requested_by(chosen, resource)
        self._stale[slots] = False  # last, so that a fault leaves no half-filled column to be read

    def requested_by(self, chosen: VictimFilter, resource: str) -> Floats:
        """By slot, what some of the pods request. It rules out most nodes before any matrix is read."""
        if (chosen, resource) not in self._sums:
            make_room(self._sums, _MOST_SUMS)
            self._sums[chosen, resource] = VictimMatrix(self, np.arange(self._capacity)).requested_by(chosen, resource)
        return self._sums[chosen, resource]

    def tenants_where(self, is_true_of: Callable[[Shape], bool]) -> frozenset[int]:
        """Among the tenants of the refreshed nodes."""
        self.matrix("tenant", self.tenant_number, np.int64)
        return frozenset(number for number, shape in enumerate(self.tenants.samples, start=1) if is_true_of(shape))

    def matrix(self, name: str, read: Callable[[PodState], Any], dtype: DTypeLike) -> NDArray[Any]:
        """0 where there is no pod."""
        if name not in self._matrices:
            new = np.zeros((self._row_count, self._capacity), dtype), read
            self._fill(np.flatnonzero(~self._stale).tolist(), [new])
            self._matrices[name] = new
        return self._matrices[name][0]

    def _fill(self, slots: list[int], matrices: Iterable[tuple[NDArray[Any], Callable[[PodState], Any]]]) -> None:
        pods = [pod for slot in slots for pod in self.pods[slot]]
        sizes = self.pods_per_node[slots]
        columns = np.repeat(np.array(slots, np.int64), sizes)
        rows = np.arange(len(pods)) - np.repeat(sizes.cumsum() - sizes, sizes)
        for matrix, read in matrices:
            matrix[:, slots] = 0
            matrix[rows, columns] = list(map(read, pods))

    def tenant_number(self, pod: PodState) -> int:
        shape = pod.object.shape
        return self.tenants.number((shape.namespace, shape.quota_name, shape.queue, shape.preemptible), shape)

    def gang_number(self, pod: PodState) -> int:
        member = pod.object.membership
        return self.gangs.number(member.gang, member.gang) if member and not pod.object.terminating else 0

    def budget_set_number(self, pod: PodState) -> int:
        keys = self._budgets.spent_by(pod)
        return self.budget_sets.number(keys, keys) if keys else 0


class VictimMatrix:
    """Some refreshed columns of the table, in rising order. It stands until the table is next refreshed."""

    def __init__(self, table: VictimTable, slots: Integers) -> None:
        self.table = table
        self.slots = slots
        self._row_count = int(table.pods_per_node[slots].max(initial=1))
        # Slots that follow one another need no copy. Callers do not change what they are given.
        is_run = len(slots) > 0 and slots[-1] - slots[0] + 1 == len(slots)
        self._run = slice(slots[0], slots[-1] + 1) if is_run else None
        self._taken: dict[str, NDArray[Any]] = {}

    def _take(self, name: str, read: Callable[[PodState], Any], dtype: DTypeLike) -> NDArray[Any]:
        if name not in self._taken:
            rows = self.table.matrix(name, read, dtype)[: self._row_count]
            self._taken[name] = rows[:, self._run] if self._run else rows.take(self.slots, axis=1)
        return self._taken[name]

    def read_the_usual(self) -> None:
        """Has the table keep, from now on, the matrices that most searches read."""
        for read in (
            self.priority,
            self.started_us,
            self.leaving,
            self.terminating,
            self.owners,
            self.tenants,
            self.gangs,
        ):
            read()
        for by_tenant in (False, True):
            self.evictable(by_tenant=by_tenant)
        for resource in ("cpu", "memory", "pods"):
            self.requests(resource)
        self._budget_sets()

    def priority(self) -> Floats:
        return self._take("priority", lambda pod: pod.priority, np.float64)

    def started_us(self) -> Floats:
        return self._take(
            "started", lambda pod: NOT_STARTED if pod.object.started_us is None else pod.object.started_us, np.float64
        )

    def start_us(self) -> Floats:
        return self._take("start", lambda pod: pod.start_us, np.float64)

    def load_time_us(self) -> Floats:
        return self._take("load time", lambda pod: pod.load_time_us, np.float64)

    def evictable(self, *, by_tenant: bool) -> Mask:
        if by_tenant:
            return self._take("evictable by a tenant", lambda pod: pod.is_evictable and not pod.has_preempted, np.bool_)
        return self._take("evictable", lambda pod: pod.is_evictable, np.bool_)

    def leaving(self) -> Mask:
        return self._take("leaving", lambda pod: pod.is_leaving, np.bool_)

    def terminating(self) -> Mask:
        return self._take("terminating", lambda pod: pod.object.terminating, np.bool_)

    def owners(self) -> NDArray[np.int8]:
        """`IN_GANG`, `OF_DAEMON_SET` or 0."""
        return self._take(
            "owner",
            lambda pod: IN_GANG if pod.object.membership else OF_DAEMON_SET * pod.object.shape.daemon_set,
            np.int8,
        )

    def requests(self, resource: str) -> Floats:
        if resource == "pods":
            return self._take("requests pods", lambda _: 1, np.float64)
        return self._take(f"requests {resource}", lambda pod: pod.object.shape.requests.get(resource, 0), np.float64)

    def requested_by(self, chosen: VictimFilter, resource: str) -> Floats:
        """By column."""
        mask = self.priority() < chosen.below_priority
        if chosen.tenants is not None:
            mask &= np.isin(self.tenants(), list(chosen.tenants))
        sums: Floats = np.einsum("ij,ij->j", self.requests(resource), mask | self.leaving())
        return sums

    def _budget_sets(self) -> Integers:
        return self._take("budgets", self.table.budget_set_number, np.int32)

    def budgets(self, spent: Mapping[str, int]) -> tuple[Integers, Floats]:
        """Numbers for each pod's budgets, in as many matrices as a pod has; and the disruptions that each has left."""
        sets = self._budget_sets()
        members, left = self.table.budget_sets.members(spent)
        numbers = members.take(sets, axis=1)
        return numbers, left.take(numbers)

    def tenants(self) -> Integers:
        return self._take("tenant", self.table.tenant_number, np.int64)

    def by_tenant(self, function: Callable[[Shape], Any], dtype: DTypeLike) -> Any:
        """`function` may read only the shape's namespace, quota name, queue and whether it is preemptible."""
        return self.table.tenants.spread(self.tenants(), function, 0, dtype)

    def by_gang(self, function: Callable[[str], Any], otherwise: Any, dtype: DTypeLike) -> Any:
        return self.table.gangs.spread(self.gangs(), function, otherwise, dtype)

    def gangs(self) -> Integers:
        """0 for a pod in none. A terminating pod is no member."""
        return self._take("gang", self.table.gang_number, np.int64)

    def by_pod(self, function: Callable[[PodState], int], nodes: Mask) -> Floats:
        """Calls `function` on the pods of these nodes alone. The others get 0."""
        values = np.zeros((self._row_count, len(self.slots)))
        for column in np.flatnonzero(nodes[self.slots]).tolist():
            pods = self.table.pods[self.slots[column]]
            values[: len(pods), column] = list(map(function, pods))
        return values

    def without(self, pods: frozenset[PodState]) -> Mask:
        nodes = np.zeros(len(self.table.pods), np.bool_)
        nodes[[pod.node.slot for pod in pods if pod.node and pod.node.slot != NO_SLOT]] = True
        others: Mask = self.by_pod(pods.__contains__, nodes) == 0
        return others
