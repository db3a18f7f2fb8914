"""Keeps what was last read of each cluster, so that callers share it and page through it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.model.base.times import format_time
from streams.pipeline.routes.lists.slices import Slicer, Work
from streams.pipeline.routes.refused import Refused

T = TypeVar("T")

_LEAST_SHARED_SECONDS = 2
_CPU_SHARE = 0.015  # of a core, for one list that is asked for all the time
_FRESH_SECONDS = 0.7  # for a new reading, after which the last one is given
_KEPT_SECONDS = 30  # after the last request
_MOST_KEPT = 3  # of one list: the newest, and those that callers may still be paging through


@dataclass
class Reading(Generic[T]):
    cluster_time: str  # as it began
    content: T
    ended_at: float = field(default_factory=time.monotonic)
    cpu_seconds: float = 0

    @property
    def is_shared(self) -> bool:
        return time.monotonic() - self.ended_at < max(_LEAST_SHARED_SECONDS, self.cpu_seconds / _CPU_SHARE)


class Readings(Generic[T]):
    """Of one list, for every cluster."""

    def __init__(self, slicer: Slicer, read: Callable[[Engine], Stages[T]]) -> None:
        self._slicer = slicer
        self._read = read
        self._kept: dict[str, list[Reading[T]]] = {}  # by cluster, newest first
        self._under_way: dict[str, asyncio.Task[Reading[T]]] = {}
        self._expiries: dict[str, asyncio.TimerHandle] = {}

    async def newest(self, cluster: str, patience_seconds: float) -> Reading[T] | None:
        """None if a long cycle has kept the first reading from ending. It then goes on, for a later caller."""
        last = next(iter(self._kept.get(cluster, ())), None)
        self._keep_longer(cluster)
        if last and last.is_shared:
            return last
        if cluster not in self._under_way:
            self._under_way[cluster] = asyncio.create_task(self._read_anew(cluster))
            self._under_way[cluster].add_done_callback(lambda task: task.cancelled() or task.exception())
        reading = self._under_way[cluster]
        await asyncio.wait([reading], timeout=min(patience_seconds, _FRESH_SECONDS) if last else patience_seconds)
        return reading.result() if reading.done() else last

    def at(self, cluster: str, cluster_time: str) -> Reading[T]:
        for reading in self._kept.get(cluster, ()):
            if reading.cluster_time == cluster_time:
                self._keep_longer(cluster)
                return reading
        raise Refused(410, "the list has been read anew since that page; begin again without `at`")

    async def _read_anew(self, cluster: str) -> Reading[T]:
        work = Work(self._read_with_time)
        try:
            reading = await self._slicer.finish(cluster, work)
        finally:
            del self._under_way[cluster]
        reading.cpu_seconds = work.cpu_seconds
        self._kept[cluster] = [reading, *self._kept.get(cluster, ())][:_MOST_KEPT]
        self._keep_longer(cluster)
        return reading

    def _read_with_time(self, engine: Engine) -> Stages[Reading[T]]:
        began = format_time(engine.now_us)
        return Reading(began, (yield from self._read(engine)))

    def _keep_longer(self, cluster: str) -> None:
        if expiry := self._expiries.get(cluster):
            expiry.cancel()
        self._expiries[cluster] = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._drop, cluster)

    def _drop(self, cluster: str) -> None:
        del self._expiries[cluster]
        self._kept.pop(cluster, None)
