"""Whether one node's GPUs can meet an ask, and which of them would."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from operator import attrgetter

from msgspec import Struct

from streams.model.kinds.gpu.objects import Gpu
from streams.model.records import GpuShare
from streams.plugins.device_share.args import Args
from streams.plugins.device_share.ask import WHOLE, Ask

Booked = tuple[int, int, int]  # core, memory ratio and bytes

_by_room = attrgetter("room")


class Free(Struct, frozen=True, cache_hash=True, gc=False):
    """What is left of a healthy GPU. An overbooked one has less than nothing."""

    minor: int
    core: int
    memory_ratio: int
    memory_bytes: int
    size_bytes: int
    room: int


class NodeGpus(Struct, frozen=True, cache_hash=True, gc=False):
    """All that the filter and the score read of a node's GPUs. Nodes that agree in it fare alike."""

    free: tuple[Free, ...] = ()  # by minor
    when_empty: tuple[Free, ...] = ()
    has_gpus: bool = False  # healthy or not
    has_unknown: bool = False  # a pod there asks for GPUs and has no allocation
    has_shares: bool = False  # a pod there has an allocation, or asks by Koordinator's names
    honors_partitions: bool = False
    model: tuple[str, str] = ("", "")  # with its vendor first
    isolation: str = ""

    @property
    def is_managed(self) -> bool:
        return self.has_gpus and not self.has_unknown


class Demand(Struct, frozen=True, cache_hash=True):
    """All that the filter reads of a pod and its profile."""

    ask: Ask
    isolation: str
    args: Args


class Fit(IntEnum):
    """The first two pass, and evictions can lift the next two."""

    BOOKED = 0
    LEFT_TO_KUBELET = 1
    UNKNOWN_GPUS = 2
    TOO_FULL = 3
    NO_DEVICE = 4
    UNSUPPORTED = 5
    TOO_SMALL = 6


def room_of(core: int, memory_ratio: int) -> int:
    room = core if core < memory_ratio else memory_ratio
    return 0 if room < 0 else WHOLE if room > WHOLE else room


def unbooked(gpu: Gpu) -> Free:
    room = room_of(gpu.core, gpu.memory_ratio)
    return Free(gpu.minor, gpu.core, gpu.memory_ratio, gpu.memory_bytes, gpu.memory_bytes, room)


def less(gpu: Free, booked: Booked) -> Free:
    core, ratio, memory_bytes = gpu.core - booked[0], gpu.memory_ratio - booked[1], gpu.memory_bytes - booked[2]
    return Free(gpu.minor, core, ratio, memory_bytes, gpu.size_bytes, room_of(core, ratio))


def book(booked: dict[int, Booked], shares: Iterable[GpuShare], sign: int) -> None:
    for share in shares:
        core, ratio, memory_bytes = booked.get(share.minor, (0, 0, 0))
        booked[share.minor] = (
            core + sign * share.core,
            ratio + sign * share.memory_ratio,
            memory_bytes + sign * share.memory_bytes,
        )


def taken_from(gpu: Free, ask: Ask) -> Booked:
    if ask.memory_bytes:
        return ask.core, WHOLE * ask.memory_bytes // max(1, gpu.size_bytes), ask.memory_bytes
    return ask.core, ask.memory_ratio, ask.memory_ratio * gpu.size_bytes // WHOLE


def shortfall(gpu: Free, ask: Ask) -> int:
    """The percent of the GPU that must come free, at least. It is 0 only if the ask fits."""
    core, ratio, memory_bytes = taken_from(gpu, ask)
    return max(core - gpu.core, ratio - gpu.memory_ratio, int(memory_bytes > gpu.memory_bytes))


def choose(gpus: Sequence[Free], demand: Demand) -> list[Free]:
    """Empty if too few fit."""
    ask, chosen = demand.ask, []
    for gpu in sorted(gpus, key=_by_room, reverse=demand.args.strategy == "LeastAllocated"):  # ties stay by minor
        if gpu.core >= ask.core and not shortfall(gpu, ask):
            chosen.append(gpu)
            if len(chosen) == ask.count:
                return chosen
    return []


def judge(node: NodeGpus, demand: Demand) -> tuple[Fit, list[Free]]:
    ask = demand.ask
    if not node.is_managed:
        if ask.is_plain:
            return Fit.UNKNOWN_GPUS if node.has_shares else Fit.LEFT_TO_KUBELET, []
        return Fit.UNKNOWN_GPUS if node.has_gpus else Fit.NO_DEVICE, []
    if lacking_support(node, demand):
        return Fit.UNSUPPORTED, []
    if chosen := choose(node.free, demand):
        return Fit.BOOKED, chosen
    return Fit.TOO_FULL if choose(node.when_empty, demand) else Fit.TOO_SMALL, []


def lacking_support(node: NodeGpus, demand: Demand) -> str:
    """What keeps the node from ever meeting such an ask, to follow its name."""
    if demand.ask.count > 1 and node.honors_partitions:
        return "gives several GPUs only in partitions, which Moorline does not read"
    if demand.ask.is_partial and node.model in demand.args.unshared_models:
        return f"has GPUs of the model {node.model[1]}, which is in gpuShareUnsupportedModels"
    if demand.ask.is_partial and demand.isolation not in ("", node.isolation):
        return f"lacks the GPU isolation provider {demand.isolation}"
    return ""
