"""What the pods on each node have booked of its GPUs."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.gpu_names import GPU_ISOLATION_PROVIDER, GPU_MODEL, GPU_PARTITION_POLICY, GPU_VENDOR
from streams.model.kinds.gpu.objects import Device
from streams.model.records import GpuShare, GpuShares
from streams.plugins.device_share.ask import gpu_requests, has_share_name
from streams.plugins.device_share.fit import Booked, NodeGpus, book, less, unbooked
from streams.plugins.device_share.mix import MixSums


class Booking(NamedTuple):
    """How one pod counts. The flags are those of `NodeGpus`."""

    shares: tuple[GpuShare, ...]
    is_unknown: bool
    is_share: bool


class NodeBookings:
    def __init__(self, bookings: Iterable[tuple[PodState, Booking]] = ()) -> None:
        self.by_pod: dict[PodState, Booking] = {}
        self.by_minor: dict[int, Booked] = {}
        self.unknown_count = self.share_count = 0
        for pod, booking in bookings:
            self.add(pod, booking)

    def add(self, pod: PodState, booking: Booking) -> None:
        self.by_pod[pod] = booking
        self._count(booking, 1)

    def pop(self, pod: PodState) -> Booking:
        self._count(self.by_pod[pod], -1)
        return self.by_pod.pop(pod)

    def _count(self, booking: Booking, sign: int) -> None:
        book(self.by_minor, booking.shares, sign)
        self.unknown_count += sign * booking.is_unknown
        self.share_count += sign * booking.is_share


def allocation_of(pod: PodState) -> GpuShares | None:
    """What Moorline gave it."""
    return next((each for each in pod.allocations if isinstance(each, GpuShares)), None)


def booking_for(pod: PodState, shares: tuple[GpuShare, ...] | None) -> Booking | None:
    """None for a pod that has nothing to do with GPUs."""
    if shares is not None:
        return Booking(shares, is_unknown=False, is_share=True)
    gpus = gpu_requests(pod.object.shape.requests)
    return Booking((), is_unknown=True, is_share=has_share_name(gpus)) if gpus else None


class Ledger:
    def __init__(self, cluster: Cluster) -> None:
        self._devices = cluster.all(Device)
        self._bookings: dict[str, NodeBookings] = {}  # by node name
        self._when_empty: dict[str, NodeGpus] = {}  # likewise, until the Node or its Device changes
        self._gpus: dict[str, NodeGpus] = {}  # likewise, or until a booking does
        self.mix_sums = MixSums()

    def add(self, pod: PodState, node: NodeState) -> None:
        """Once a pod is bound, koordlet goes by its annotation alone."""
        if pod.object.node_name:
            shares = pod.object.gpu_shares or None
        else:
            shares = allocation.devices if (allocation := allocation_of(pod)) else None
        if booking := booking_for(pod, shares):
            if node.name not in self._bookings:
                self._bookings[node.name] = NodeBookings()
            self._bookings[node.name].add(pod, booking)
            self._note(pod, node, booking, 1)

    def remove(self, pod: PodState, node: NodeState) -> None:
        bookings = self._bookings.get(node.name)
        if bookings and pod in bookings.by_pod:
            self._note(pod, node, bookings.pop(pod), -1)
            if not bookings.by_pod:
                del self._bookings[node.name]

    def _note(self, pod: PodState, node: NodeState, booking: Booking, sign: int) -> None:
        self._gpus.pop(node.name, None)
        if booking.shares and node.object:
            self.mix_sums.count(pod.object.shape.requests, booking.shares, sign)

    def forget(self, node_name: str) -> None:
        self._when_empty.pop(node_name, None)
        self._gpus.pop(node_name, None)

    def has_shares(self) -> bool:
        return any(bookings.share_count for bookings in self._bookings.values())

    def bookings_on(self, node: NodeState) -> NodeBookings:
        return self._bookings.get(node.name, _NO_BOOKINGS)

    def gpus_of(self, node: NodeState) -> NodeGpus:
        gpus = self._gpus.get(node.name)
        if gpus is None:
            gpus = self._gpus[node.name] = self.gpus_with(node, self.bookings_on(node))
        return gpus

    def gpus_with(self, node: NodeState, bookings: NodeBookings) -> NodeGpus:
        if node.name not in self._when_empty:
            self._when_empty[node.name] = self._read_empty(node)
        empty, booked = self._when_empty[node.name], bookings.by_minor
        return replace(
            empty,
            free=tuple([less(gpu, booked[gpu.minor]) if gpu.minor in booked else gpu for gpu in empty.when_empty]),
            has_unknown=bookings.unknown_count > 0,
            has_shares=bookings.share_count > 0,
        )

    def _read_empty(self, node: NodeState) -> NodeGpus:
        device, labels = self._devices.get(node.name), node.object.labels if node.object else {}
        if device is None or not device.gpus:
            return NodeGpus()
        return NodeGpus(
            when_empty=tuple([unbooked(gpu) for gpu in device.gpus if gpu.healthy]),
            has_gpus=True,
            honors_partitions=device.honors_partitions or labels.get(GPU_PARTITION_POLICY) == "Honor",
            model=(labels.get(GPU_VENDOR, ""), labels.get(GPU_MODEL, "")),
            isolation=labels.get(GPU_ISOLATION_PROVIDER, ""),
        )


_NO_BOOKINGS = NodeBookings()
