"""Writes Kubernetes Events. They are a courtesy: only a throttled one is repeated, and the oldest may be dropped."""

import asyncio
import logging
from collections.abc import Callable

from streams.kube.api import ApiError
from streams.kube.backoff import Backoff
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import Pods
from streams.model.records import Decision, Eviction

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000
_WRITERS = 2


class EventWriter:
    def __init__(self, pods: Pods, pacing: Pacing, metrics: BinderMetrics) -> None:
        self._pods = pods
        self._pacing = pacing
        self._metrics = metrics
        self._waiting: asyncio.Queue[Decision | Eviction] = asyncio.Queue(_MOST_WAITING)
        self.on_lost: Callable[[Decision | Eviction], None] = lambda record: None

    def add(self, record: Decision | Eviction) -> None:
        if self._waiting.full():
            self.on_lost(self._waiting.get_nowait())
            self._count("dropped")
        self._waiting.put_nowait(record)
        self._metrics.pending["reports"].inc()

    async def run(self) -> None:
        await asyncio.gather(*(self._write() for _ in range(_WRITERS)))

    async def _write(self) -> None:
        while True:
            record = await self._waiting.get()
            try:
                await self._write_when_allowed(record)
                self._count("written")
            except ApiError as error:
                log.debug("no Event for pod %s/%s: %s", record.pod.namespace, record.pod.name, error)
                self._count("failed")
                if error.may_pass:
                    self.on_lost(record)

    async def _write_when_allowed(self, record: Decision | Eviction) -> None:
        backoff = Backoff()
        while True:
            try:
                async with self._pacing.report():
                    return await self._pods.write_event(record)
            except ApiError as error:
                if not error.is_throttling:
                    raise
                await backoff.wait(error.retry_after_seconds)

    def _count(self, result: str) -> None:
        self._metrics.reports[result].inc()
        self._metrics.pending["reports"].dec()
