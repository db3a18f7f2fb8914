"""Runs work in stages without holding up the event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from streams.engine.base.stages import Stages

T = TypeVar("T")

_SLICE_SECONDS = 0.1  # on a thread, after which other lanes may have it


async def run_on_loop(stages: Stages[T]) -> T:
    """Other tasks take a step between two stages."""
    try:
        while True:
            next(stages)
            await asyncio.sleep(0)
    except StopIteration as end:
        result: T = end.value
        return result


class Lane:
    """Runs one engine's jobs in order, so that no engine is in use on two threads and none waits for another."""

    def __init__(self) -> None:
        self._jobs: deque[Stages[None]] = deque()
        self.on_thread: asyncio.Task[None] | None = None  # until it has no job left. One that has failed stays
        self.moved_at = 0.0

    def run(self, job: Stages[None], on_loop_until: float) -> None:
        """Begins on the event loop. A thread tends to wake on another core, whose cold caches slow a short cycle."""
        self._jobs.append(job)
        if self.on_thread is None:
            self._advance(on_loop_until)
            if self._jobs:
                self.on_thread, self.moved_at = asyncio.create_task(self._go_on()), time.monotonic()

    async def read(self, look: Callable[[], T]) -> T | None:
        """Calls `look` on a thread, after the jobs so far. None if the lane is closed first."""
        answer: Future[T] = Future()

        def job() -> Stages[None]:
            yield
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(look())
                except Exception as error:
                    answer.set_exception(error)

        self.run(job(), 0)
        assert self.on_thread
        answered = asyncio.wrap_future(answer)
        endings: list[asyncio.Future[Any]] = [answered, self.on_thread]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else None
        finally:
            answered.cancel()

    def check(self) -> None:
        """Raises what a job has raised on a thread."""
        if self.on_thread and self.on_thread.done():
            self.on_thread.result()

    def close(self) -> None:
        """The slice in hand still ends."""
        if self.on_thread:
            self.on_thread.cancel()

    async def _go_on(self) -> None:
        while self._jobs:
            await asyncio.to_thread(lambda: self._advance(time.monotonic() + _SLICE_SECONDS))
        self.on_thread = None

    def _advance(self, until: float) -> None:
        while self._jobs and time.monotonic() < until:
            try:
                next(self._jobs[0])
            except StopIteration:
                self._jobs.popleft()
