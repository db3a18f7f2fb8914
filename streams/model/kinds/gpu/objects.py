"""A node's GPUs."""

from msgspec import Struct

from streams.model.base.objects import Object


class Gpu(Struct, frozen=True, gc=False):
    minor: int
    id: str
    healthy: bool
    core: int
    memory_ratio: int
    memory_bytes: int


class Device(Object, frozen=True, kw_only=True):
    kind = "Device"

    gpus: tuple[Gpu, ...]  # by minor
    honors_partitions: bool  # only certain sets of its GPUs may go to one pod
