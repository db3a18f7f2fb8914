"""The devices that drivers offer, pool by pool, and the nodes that each reaches.

A set of one pool's devices is an integer, with a bit for each.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

import numpy as np

from streams.engine.state.nodes import NodeTable
from streams.model.kinds.dra.objects import DeviceId, Reach, ResourceSlice, SliceDevice
from streams.plugins.dynamic_resources.cel.table import DeviceTable
from streams.plugins.shared.matching import nodes_in_selector

Consumption = tuple[tuple[int, int], ...]  # the index of each counter, with the nanos taken from it


def members(devices: int) -> Iterator[int]:
    """The index of each, rising."""
    while devices:
        lowest = devices & -devices
        yield lowest.bit_length() - 1
        devices ^= lowest


class Pool:
    def __init__(self, slices: Collection[ResourceSlice], in_use: Container[DeviceId]) -> None:
        generation = max(each.generation for each in slices)
        newest = sorted((each for each in slices if each.generation == generation), key=lambda each: each.name)
        self.driver, self.name = newest[0].driver, newest[0].pool
        self._is_complete = all(each.slice_count == len(newest) for each in newest)
        listed = [(each, device) for each in newest for device in each.devices]
        self.reaches = dict.fromkeys([each.reach for each in newest] + [device.reach for _, device in listed], 0)
        self.problem = "" if self._is_complete else f"has {len(newest)} of its {newest[0].slice_count} slices"
        if len({device.id for _, device in listed}) < len(listed):
            self.problem, listed = "lists a device twice", []
        self.devices = [device for _, device in listed]
        self.table = DeviceTable(self.driver, self.devices)
        self.bit_of = {device.id: 1 << index for index, device in enumerate(self.devices)}
        self.in_use = sum(bit for device_id, bit in self.bit_of.items() if device_id in in_use)
        self.supported = sum(self.bit_of[device.id] for device in self.devices if device.is_supported)
        self.tainted = sum(self.bit_of[device.id] for device in self.devices if device.taints)
        for device in self.devices:
            self.reaches[device.reach] |= self.bit_of[device.id]
        self.uncounted = 0  # the devices that consume a counter whose size is not known
        self.counter_nanos: list[int] = []
        self._counter_indexes: dict[tuple[str, str, str], int] = {}
        self.consumption = tuple(self._consumption(device, own, newest) for own, device in listed)

    def _consumption(self, device: SliceDevice, own: ResourceSlice, slices: list[ResourceSlice]) -> Consumption:
        if not device.consumes_nanos:
            return ()
        taken: Counter[int] = Counter()
        for (set_name, name), nanos in device.consumes_nanos:
            home = next((each for each in (own, *slices) if set_name in each.counter_nanos), own)
            size = home.counter_nanos.get(set_name, {}).get(name)
            if size is None or (home is not own and not self._is_complete):
                self.uncounted |= self.bit_of[device.id]
            if size is not None:
                index = self._counter_indexes.setdefault((home.name, set_name, name), len(self.counter_nanos))
                if index == len(self.counter_nanos):
                    self.counter_nanos.append(size)
                taken[index] += nanos
        return tuple(taken.items())


class Span(NamedTuple):
    """Some nodes, and which of a pool's devices reach them."""

    pool: Pool
    devices: int
    slots: list[int]


class Pools:
    def __init__(self, nodes: NodeTable, in_use: Container[DeviceId]) -> None:
        self._nodes = nodes
        self._in_use = in_use
        self._slices: dict[tuple[str, str], dict[str, ResourceSlice]] = {}
        self._built: dict[tuple[str, str], Pool] = {}  # only when asked for, since a pool's slices come one by one
        self._all: list[Pool] | None = None
        self._spans: list[Span] | None = None
        self.use_changed: set[Pool] = set()  # since the spans were made; for the surveys to take

    def on_slice(self, old: ResourceSlice | None, new: ResourceSlice | None) -> None:
        if old:
            key = (old.driver, old.pool)
            self._built.pop(key, None)
            del self._slices[key][old.name]
            if not self._slices[key]:
                del self._slices[key]
        if new:
            self._built.pop((new.driver, new.pool), None)
            self._slices.setdefault((new.driver, new.pool), {})[new.name] = new
        self._all = None
        self.forget_spans()

    def on_use(self, device_id: DeviceId) -> None:
        """The device has come into use, or free."""
        pool = self._built.get(device_id[:2])
        if pool and device_id in pool.bit_of:
            pool.in_use ^= pool.bit_of[device_id]
            self.use_changed.add(pool)

    def forget_spans(self) -> None:
        self._spans = None
        self.use_changed.clear()

    def all(self) -> list[Pool]:
        """By driver and name. It is the same list until a slice changes."""
        if self._all is None:
            for key in self._slices.keys() - self._built.keys():
                self._built[key] = Pool(self._slices[key].values(), self._in_use)
            self._all = [self._built[key] for key in sorted(self._built)]
        return self._all

    def spans(self) -> list[Span]:
        """In the order of the pools. It is the same list until a slice or a node changes."""
        if self._spans is None:
            self._spans = [span for pool in self.all() for span in self._spans_of(pool)]
        return self._spans

    def _spans_of(self, pool: Pool) -> list[Span]:
        if len(pool.reaches) == 1:
            return [Span(pool, devices, self._slots(reach)) for reach, devices in pool.reaches.items()]
        by_slot: defaultdict[int, int] = defaultdict(int)
        for reach, devices in pool.reaches.items():
            for slot in self._slots(reach):
                by_slot[slot] |= devices
        by_devices = defaultdict(list)
        for slot, devices in by_slot.items():
            by_devices[devices].append(slot)
        return [Span(pool, devices, slots) for devices, slots in by_devices.items()]

    def _slots(self, reach: Reach) -> list[int]:
        nodes = self._nodes
        if reach.node_selector is None and not reach.all_nodes:
            return [node.slot] if (node := nodes.known(reach.node_name)) else []
        reached = nodes.present if reach.node_selector is None else nodes_in_selector(nodes, reach.node_selector)
        slots: list[int] = np.flatnonzero(reached).tolist()
        return slots
