"""Collects garbage at times when that is quick, and gives free memory back to the system.

Python goes by the count of live objects. While pods come and go that count stands still, so young objects pile up and
one collection then stalls the worker for long. A full collection of a large cluster takes about a second.
"""

import asyncio
import ctypes
import gc
import sys

_YOUNG_SECONDS = 0.25
_COLLECTIONS_PER_HEAP_CHECK = 20  # measuring and trimming a large heap takes a few milliseconds
_FULL_COLLECTION_GROWTH = 1.5  # in objects, so garbage is never more than a third of them for long

# glibc keeps the pages that a backlog has freed while anything lives above them. Other C libraries lack this call.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None)


async def collect_garbage() -> None:
    """Runs until it is cancelled."""
    gc.freeze()
    gc.disable()
    try:
        least_blocks = sys.getallocatedblocks()
        while True:
            for _ in range(_COLLECTIONS_PER_HEAP_CHECK):
                await asyncio.sleep(_YOUNG_SECONDS)
                gc.collect(1)
            least_blocks = min(least_blocks, blocks := sys.getallocatedblocks())
            if blocks > _FULL_COLLECTION_GROWTH * least_blocks:
                gc.collect()
                least_blocks = sys.getallocatedblocks()
            if _trim_heap:
                _trim_heap(ctypes.c_size_t(0))
    finally:
        gc.enable()
