"""DeviceShare: a pod's share must fit on single GPUs, and its Decision says which it got."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec import to_builtins

from streams.engine.base.step import Gauge
from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.binders import BINDER_STATUS, binder_writes
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, Refusal, RelativeScorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.gpu_names import GPU_CORE, GPU_SHARED, UNASSIGNED_PREFIXES
from streams.model.kinds.gpu.objects import Device
from streams.model.kinds.node.objects import Node
from streams.model.records import GpuShares
from streams.plugins.device_share.allocation import shares_awaited, shares_on, with_annotation
from streams.plugins.device_share.args import Args
from streams.plugins.device_share.ask import gpu_requests, has_share_name, read_ask
from streams.plugins.device_share.checks import GpusFit
from streams.plugins.device_share.fit import Demand
from streams.plugins.device_share.gauges import gpu_gauge
from streams.plugins.device_share.ledger import Ledger, allocation_of
from streams.plugins.device_share.outlook import Outlooks
from streams.plugins.device_share.scoring import LeastWaste, MeanRoom


class DeviceShare(Plugin, Listener, Rule, Allocator, RetryHints):
    name = GpusFit.plugin
    watches = (Device.kind, Node.kind)
    dormant_without = (Device.kind,)
    reads = ("requests", "gpu_isolation", "scheduler_name")

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._devices = cluster.all(Device)
        self._ledger = Ledger(cluster)
        self._outlooks = Outlooks(self.nodes, self._ledger)

    def on_object(self, old: Device | Node | None, new: Device | Node | None) -> None:
        changed = new or old
        assert changed is not None
        self._ledger.forget(changed.name)
        if node := self.nodes.known(changed.name):
            self.nodes.touch(node.slot)
        if isinstance(new, Device) and old is None and len(self._devices) == 1:
            self.nodes.invalidate()  # until now, pods had no scorer

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        self._ledger.add(pod, node)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        self._ledger.remove(pod, node)

    def on_bound(self, pod: PodState, node: NodeState) -> None:
        if (allocation := allocation_of(pod)) is None:
            return
        pod.allocations = tuple(each for each in pod.allocations if each is not allocation)
        if allocation.devices != pod.object.gpu_shares:
            self._ledger.remove(pod, node)
            self._ledger.add(pod, node)
            self.cluster.changes.freed.add(node)

    def admit(self, pod: PodState) -> Refusal | None:
        problem = self._problem(pod)
        return Refusal(self.name, problem, wait_reason="Unsupported") if problem else None

    def _problem(self, pod: PodState) -> str:
        if not pod.object.uses_devices:
            return ""
        shape = pod.object.shape
        if unassigned := [name for name in shape.requests if name.startswith(UNASSIGNED_PREFIXES)]:
            return f"Moorline does not assign the devices that the request {', '.join(unassigned)} asks for"
        gpus = gpu_requests(shape.requests)
        if self.name not in pod.own_profile.filters:
            return f"DeviceShare is disabled, and only it can meet {_listed(gpus)}" if has_share_name(gpus) else ""
        if gpus and shape.gpu_hint:
            return f"Moorline does not read the annotation {shape.gpu_hint}"
        if read_ask(gpus) is None:
            hint = " (a share of core needs a share of memory too)" if gpus.keys() <= {GPU_CORE, GPU_SHARED} else ""
            return f"invalid GPU request: {_listed(gpus)}{hint}"
        if has_share_name(gpus) and not binder_writes(self.cluster, pod, "annotations"):
            return "the binder does not write annotations"
        return ""

    def _demand(self, pod: PodState) -> Demand | None:
        """None if the plugin skips the pod. Another scheduler's nominee is taken to ask as Koordinator's would."""
        shape, profile = pod.object.shape, pod.profile
        ask = read_ask(shape.requests)
        if ask is None or (profile and self.name not in profile.filters):
            return None
        if ask.is_plain and not binder_writes(self.cluster, pod, "annotations"):
            return None
        return Demand(ask, shape.gpu_isolation, self.args_for(pod) if profile else Args())

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        demand = self._demand(pod)
        return (GpusFit(self.cluster, self._ledger, self._outlooks, demand),) if demand and demand.ask.count else ()

    def scorer(self, pod: PodState) -> RelativeScorer | None:
        if not self._devices or (demand := self._demand(pod)) is None:
            return None
        if demand.args.strategy == "LeastWaste":
            return LeastWaste(self.nodes, self._outlooks, self._ledger.mix_sums, demand, pod.object.shape.requests)
        return MeanRoom(self._outlooks, demand) if demand.ask.count else None

    def allocate(self, pod: PodState, node: NodeState) -> GpuShares | None:
        shares = shares_on(self._ledger.gpus_of(node), self._devices.get(node.name), self._demand(pod))
        return with_annotation(shares) if shares else None

    def set_aside(self, nominee: PodState, node: NodeState) -> GpuShares | None:
        if not _asks_for_gpus(nominee):
            return None
        shares = shares_awaited(self._ledger, nominee, node, self._devices.get(node.name), self._demand)
        return None if shares is None else GpuShares(shares, {})

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        """A pod on unknown GPUs helps too: on a node that is not managed, the kubelet may take a plain ask."""
        with_device = (node for node in changes.crowded if node.name in self._devices)
        return changes.freed.union(node for node in with_device if self._ledger.bookings_on(node).unknown_count)

    def take_news(self, changes: Changes) -> WakeTest | None:
        if Device.kind not in changes.kinds and not (BINDER_STATUS in changes.kinds and self._is_needed()):
            return None
        # A nominee's GPU may be gone, and others may then have the room that it was holding.
        changes.woken += filter(_asks_for_gpus, self.cluster.nominees.node_of)
        return _asks_for_gpus

    def _is_needed(self) -> bool:
        """If not, a restored engine may leave the plugin dormant, so this one must wake no pod either."""
        return bool(self._devices) or self._ledger.has_shares() or self.cluster.queue.has_any("shares", _asks_for_share)

    def facts(self, pod: PodState) -> dict[str, Any]:
        booking = self._ledger.bookings_on(pod.node).by_pod.get(pod) if pod.node else None
        return {"gpus": [to_builtins(share) for share in booking.shares]} if booking and booking.shares else {}

    def gauges(self) -> Iterable[Gauge]:
        return [gpu_gauge(self.cluster, self._ledger)]


def _asks_for_gpus(pod: PodState) -> bool:
    return bool(gpu_requests(pod.object.shape.requests))


def _asks_for_share(pod: PodState) -> bool:
    return has_share_name(gpu_requests(pod.object.shape.requests))


def _listed(gpus: dict[str, int]) -> str:
    return ", ".join(f"{name}: {amount}" for name, amount in gpus.items())
