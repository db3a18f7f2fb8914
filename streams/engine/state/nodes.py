"""The cluster's nodes, as objects and as columns.

Each known node has a slot: its index in every column. Slots differ between a running engine and a restored one,
so no result may depend on them; `tie_break` carries the order of names instead.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streams.engine.base.cache import make_room
from streams.engine.base.columns import Floats, Integers, Mask, clamp_room
from streams.engine.base.ref_counts import RefCounts
from streams.engine.state.entities import NO_SLOT, NodeState
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import Node

T = TypeVar("T")

_SLOTS_ADDED_AT_ONCE = 64
_MOST_CATEGORIES = 256
_MOST_RESOURCE_COLUMNS = 512
_MOST_MEMOS = 2048
_LONGEST_TOUCH_LOG = 8192


class Usage(NamedTuple):
    """One resource's columns. Filters compare the integers; scores compute with the floats, which is quicker."""

    free: Integers
    spare: Floats  # the same
    requested: Floats
    cells: tuple[memoryview, ...]  # the three again, since NumPy is slow to set one number


class Resizable(Protocol):
    def resize(self) -> None: ...


class Categories:
    """A fact about nodes, such as one label, as a small integer a node. 0 is a node without it, or an empty slot."""

    def __init__(self, table: NodeTable, read: Callable[[Node], Any]) -> None:
        self._read = read
        self.values: list[Any] = [None]
        self.id_of: dict[Any, int] = {None: 0}
        self.ids: Integers = np.zeros(table.capacity, np.int64)
        self._is_set: Mask | None = None
        self._is_one_node_each: bool | None = None
        for state in table:
            self.update(state.slot, state.object)

    def update(self, slot: int, node: Node | None) -> None:
        value = self._read(node) if node else None
        if value not in self.id_of:
            self.id_of[value] = len(self.values)
            self.values.append(value)
        self.ids[slot] = self.id_of[value]
        self._is_set = self._is_one_node_each = None

    def is_set(self) -> Mask:
        if self._is_set is None:
            self._is_set = self.ids > 0
        return self._is_set

    def is_one_node_each(self) -> bool:
        """Whether no two nodes share a value, as with hostnames."""
        if self._is_one_node_each is None:
            self._is_one_node_each = bool(np.bincount(self.ids)[1:].max(initial=0) <= 1)
        return self._is_one_node_each

    def map(self, function: Callable[[Any], Any], dtype: DTypeLike) -> NDArray[Any]:
        """Calls `function` once for each distinct value, and spreads the answers over the nodes."""
        return np.array([function(value) for value in self.values], dtype)[self.ids]


class NodeTable:
    def __init__(self) -> None:
        self.by_name: dict[str, NodeState] = {}
        self.by_slot: list[NodeState | None] = []
        self.capacity = 0  # the length of every column
        self.count = 0
        self.version = 0  # rises when a Node object comes, changes or goes
        self.touched: list[int] = []  # the slots whose pods or load changed lately, for caches to catch up on
        self.touched_before = 0  # how many earlier entries were dropped from `touched`
        self.repopulated: set[int] = set()  # the slots whose pods changed since the victim table last looked
        self.resizables: WeakSet[Resizable] = WeakSet()
        self._spare_slots: list[int] = []
        self._usage: dict[str, Usage] = {}
        self._allocatable: dict[str, Integers] = {}
        self._with_resource: dict[str, dict[int, NodeState]] = {}  # by slot, those that list it or had it requested
        self._label_keys: RefCounts[str] = RefCounts()
        self._categories: dict[Hashable, Categories] = {}
        self._memos: dict[Hashable, Any] = {}
        self._tie_break: Floats | None = None

    def __iter__(self) -> Iterator[NodeState]:
        return (state for state in self.by_slot if state)

    def at(self, slot: int) -> NodeState:
        state = self.by_slot[slot]
        assert state is not None
        return state

    def named(self, name: str) -> NodeState:
        state = self.by_name.get(name)
        if state is None:
            state = self.by_name[name] = NodeState(name)
        return state

    def known(self, name: str) -> NodeState | None:
        state = self.by_name.get(name)
        return state if state and state.object else None

    def forget_if_unused(self, state: NodeState) -> None:
        if not (state.object or state.pods):
            self.by_name.pop(state.name, None)

    def set_node(self, state: NodeState, node: Node | None) -> None:
        """Adds, replaces or removes the Node object. To add or remove it, first take the pods off."""
        if node and state.object is None:
            self._take_slot(state)
        self._index(state, -1)
        state.object = node
        self._index(state, 1)
        slot = state.slot
        for resource, column in self._allocatable.items():
            column[slot] = clamp_room(state.allocatable(resource))
        for resource, usage in self._usage.items():
            usage.free[slot], usage.spare[slot] = clamp_room(state.free(resource)), state.free(resource)
        for key, categories in list(self._categories.items()):
            categories.update(slot, node)
            if len(categories.values) > 2 * self.capacity:  # mostly the values of nodes that are gone
                del self._categories[key]
        if node is None:
            self._give_slot_back(state)
        self.invalidate()

    def _index(self, state: NodeState, sign: int) -> None:
        if state.object is None:
            return
        self._label_keys.count(state.object.labels, sign)
        for resource in {"pods", *state.object.allocatable, *state.requested}:
            states = self._with_resource.setdefault(resource, {})
            if sign > 0:
                states[state.slot] = state
            else:
                del states[state.slot]
            if not states:
                del self._with_resource[resource]

    def trim(self) -> None:
        """Between turns: drops most resource columns if pods have named very many. The first are the common ones."""
        if len(self._usage) + len(self._allocatable) > _MOST_RESOURCE_COLUMNS:
            for columns in (self._usage, self._allocatable):
                for resource in list(columns)[_MOST_RESOURCE_COLUMNS // 16 :]:
                    del columns[resource]
            self.invalidate()

    def invalidate(self) -> None:
        """Drops everything that was worked out from Node objects."""
        self.version += 1
        self._memos.clear()

    def add_requests(self, state: NodeState, requests: Amounts, sign: int) -> None:
        """Call it after `state.pods` has changed."""
        requested, slot = state.requested, state.slot
        allocatable = state.object.allocatable if state.object else None
        for resource, change in requests.items():
            try:
                amount = requested[resource] = requested[resource] + sign * change
            except KeyError:
                amount = requested[resource] = sign * change
                if allocatable is not None:
                    self._with_resource.setdefault(resource, {})[slot] = state
            if allocatable is not None and (columns := self._usage.get(resource)):
                free = allocatable.get(resource, 0) - amount
                free_cells, spare_cells, requested_cells = columns.cells
                free_cells[slot], spare_cells[slot], requested_cells[slot] = clamp_room(free), free, amount
        if allocatable is None:
            return
        if columns := self._usage.get("pods"):
            free = allocatable.get("pods", 0) - len(state.pods)
            free_cells, spare_cells, _ = columns.cells
            free_cells[slot], spare_cells[slot] = clamp_room(free), free
        self.touch(slot)
        self.repopulated.add(slot)

    def touch(self, slot: int) -> None:
        if len(self.touched) >= _LONGEST_TOUCH_LOG:
            dropped = _LONGEST_TOUCH_LOG // 2
            del self.touched[:dropped]
            self.touched_before += dropped
        self.touched.append(slot)

    @property
    def touch_count(self) -> int:
        return self.touched_before + len(self.touched)

    def touched_since(self, touch_count: int) -> list[int] | None:
        """None if that is too long ago to tell."""
        start = touch_count - self.touched_before
        return self.touched[start:] if start >= 0 else None

    def column(self, read: Callable[[NodeState], Any], dtype: DTypeLike) -> NDArray[Any]:
        """A new column, with 0 in the empty slots. It loops over the nodes, so keep the result."""
        return np.array([read(state) if state else 0 for state in self.by_slot], dtype)

    def usage(self, resource: str) -> Usage:
        if resource not in self._usage:
            states = self._with_resource.get(resource, {})
            free = [state.free(resource) for state in states.values()]
            columns = (
                self._scattered(states, [*map(clamp_room, free)], np.int64),
                self._scattered(states, free, np.float64),
                self._scattered(states, [state.requested.get(resource, 0) for state in states.values()], np.float64),
            )
            self._usage[resource] = Usage(*columns, tuple(column.data for column in columns))
        return self._usage[resource]

    def _scattered(self, slots: Iterable[int], amounts: list[int], dtype: DTypeLike) -> NDArray[Any]:
        column = np.zeros(self.capacity, dtype)
        column[list(slots)] = amounts
        return column

    def free(self, resource: str) -> Integers:
        return (self._usage.get(resource) or self.usage(resource)).free

    def allocatable(self, resource: str) -> Integers:
        if resource not in self._allocatable:
            states = self._with_resource.get(resource, {})
            amounts = [clamp_room(state.allocatable(resource)) for state in states.values()]
            self._allocatable[resource] = self._scattered(states, amounts, np.int64)
        return self._allocatable[resource]

    def copies(self, requests: Amounts) -> Floats:
        """How many pods with these requests each node has free room for."""
        copies = self.free("pods").astype(np.float64)
        for resource, amount in requests.items():
            np.minimum(copies, np.floor(self.free(resource) / float(amount)), out=copies)
        return np.maximum(copies, 0.0, out=copies)

    def categories(self, key: Hashable, read: Callable[[Node], Any]) -> Categories:
        if key not in self._categories:
            make_room(self._categories, _MOST_CATEGORIES)
            self._categories[key] = Categories(self, read)
        return self._categories[key]

    def forget_categories(self, key: Hashable) -> None:
        self._categories.pop(key, None)
        self._memos.pop(key, None)

    def label(self, key: str) -> Categories:
        """It stands until a Node object changes."""
        if not self.has_label(key):  # pods can name any number of such keys
            return self.categories("no label", lambda _: None)
        return self.categories(("label", key), lambda node: node.labels.get(key))

    def has_label(self, key: str) -> bool:
        return key in self._label_keys

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keeps a value that depends on Node objects alone, until one changes."""
        if key not in self._memos:
            value = compute()
            make_room(self._memos, _MOST_MEMOS)
            self._memos[key] = value
        found: T = self._memos[key]
        return found

    @property
    def present(self) -> Mask:
        return self.memo("present", lambda: self.tie_break >= 0)

    @property
    def tie_break(self) -> Floats:
        """From 0 to below 1, and highest for the lowest name; minus infinity in the empty slots."""
        if self._tie_break is None:
            slots = [state.slot for state in sorted(self, key=lambda state: state.name, reverse=True)]
            self._tie_break = np.full(self.capacity, -np.inf)
            # A power of two, so that adding it to a whole total is exact.
            self._tie_break[slots] = np.arange(len(slots)) / 2 ** len(slots).bit_length()
        return self._tie_break

    def _take_slot(self, state: NodeState) -> None:
        if not self._spare_slots:
            self._grow()
        state.slot = self._spare_slots.pop()
        self.by_slot[state.slot] = state
        self.count += 1
        self._tie_break = None

    def _give_slot_back(self, state: NodeState) -> None:
        self._spare_slots.append(state.slot)
        self.by_slot[state.slot] = None
        if self._tie_break is not None:
            self._tie_break[state.slot] = -np.inf
        state.slot = NO_SLOT
        self.count -= 1

    def _grow(self) -> None:
        self._spare_slots = list(reversed(range(self.capacity, self.capacity + _SLOTS_ADDED_AT_ONCE)))
        self.by_slot += [None] * _SLOTS_ADDED_AT_ONCE
        self.capacity += _SLOTS_ADDED_AT_ONCE
        for columns in (self._usage, self._allocatable, self._categories):
            columns.clear()
        for resizable in self.resizables:
            resizable.resize()


def extended(column: NDArray[Any], capacity: int, fill: float = 0) -> NDArray[Any]:
    """The column, made as long as `capacity` along its last axis."""
    longer = np.full((*column.shape[:-1], capacity), fill, column.dtype)
    longer[..., : column.shape[-1]] = column
    return longer
