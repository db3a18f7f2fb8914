"""What a pod's requests ask of each GPU."""

from functools import lru_cache

from msgspec import Struct

from streams.model.base.gpu_names import (
    GPU,
    GPU_CORE,
    GPU_MEMORY,
    GPU_MEMORY_RATIO,
    GPU_SHARED,
    SHARE_PREFIXES,
    WHOLE_GPU_NAMES,
)
from streams.model.base.objects import Amounts

WHOLE = 100  # percent of one GPU


class Ask(Struct, frozen=True, cache_hash=True):
    """So much of each of `count` GPUs. It gives either a ratio or bytes, and the other follows from the GPU's size."""

    count: int
    core: int = 0
    memory_ratio: int = 0
    memory_bytes: int = 0
    is_plain: bool = False  # whole GPUs by their vendor's name, which a kubelet can also choose

    @property
    def is_partial(self) -> bool:
        return self.memory_ratio < WHOLE


NOTHING = Ask(0)


def gpu_requests(requests: Amounts) -> dict[str, int]:
    return {name: amount for name, amount in requests.items() if _is_gpu(name)}


def has_share_name(gpus: Amounts) -> bool:
    return not WHOLE_GPU_NAMES.issuperset(gpus)


def read_ask(requests: Amounts) -> Ask | None:
    """None if Koordinator would refuse these names or amounts."""
    gpus = gpu_requests(requests)
    return _read(tuple(gpus.items())) if gpus else NOTHING


@lru_cache(maxsize=1024)
def _is_gpu(resource: str) -> bool:
    return resource in WHOLE_GPU_NAMES or resource.startswith(SHARE_PREFIXES)


@lru_cache(maxsize=1024)
def _read(named_amounts: tuple[tuple[str, int], ...]) -> Ask | None:
    (first, amount), *others = named_amounts
    if first in WHOLE_GPU_NAMES and not others:
        return Ask(amount, WHOLE, WHOLE, is_plain=True)
    amounts = {GPU_CORE: amount, GPU_MEMORY_RATIO: amount} if first == GPU and not others else dict(named_amounts)
    if amounts.keys() - {GPU_CORE, GPU_SHARED} not in ({GPU_MEMORY_RATIO}, {GPU_MEMORY}):
        return None
    core, ratio = amounts.get(GPU_CORE, 0), amounts.get(GPU_MEMORY_RATIO, 0)
    count = amounts.get(GPU_SHARED) or max(1, (ratio or core) // WHOLE)
    if any(percent % count or percent > WHOLE * count for percent in (core, ratio)):
        return None
    return Ask(count, core // count, ratio // count, amounts.get(GPU_MEMORY, 0) // count)
