"""Runs work in stages without holding up the event loop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from streams.engine.base.stages import Stages, run_to_end

T = TypeVar("T")

_ON_LOOP_SECONDS = 0.05


async def run_on_loop(stages: Stages[T]) -> T:
    """Other tasks take a step between two stages."""
    try:
        while True:
            next(stages)
            await asyncio.sleep(0)
    except StopIteration as end:
        result: T = end.value
        return result


class EngineThread:
    """A long cycle on the event loop would hold up a rebalance until the group gave this worker up."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "engine")
        self._unfinished: set[Future[Any]] = set()

    async def run(self, work: Callable[[], T]) -> T:
        submitted = self._executor.submit(work)
        self._unfinished.add(submitted)
        submitted.add_done_callback(self._unfinished.discard)
        return await asyncio.wrap_future(submitted)

    async def run_if_long(self, stages: Stages[T]) -> T:
        """Begins on the event loop. The thread tends to wake on another core, whose cold caches slow a short cycle."""
        deadline = time.monotonic() + _ON_LOOP_SECONDS
        try:
            # Work goes on after its caller has been cancelled, and no engine may be in use on two threads.
            while not self._unfinished and time.monotonic() < deadline:
                next(stages)
        except StopIteration as end:
            result: T = end.value
            return result
        return await self.run(lambda: run_to_end(stages))

    def stop(self) -> None:
        self._executor.shutdown(wait=False)
