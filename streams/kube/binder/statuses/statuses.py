"""Follows both topics of statuses for a term. Each has its own writers, so that busy quotas hold up no job."""

import asyncio
from collections.abc import Collection

from streams.kafka.topics import STATUS_KIND_OF_OUTPUT
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.statuses.backlog import Backlog
from streams.kube.binder.statuses.follower import Follower
from streams.kube.binder.statuses.objects import StatusObjects
from streams.kube.binder.statuses.writer import Writer
from streams.kube.leadership import Term
from streams.kube.service import Service


class Statuses:
    def __init__(
        self, service: Service, scheduler_names: Collection[str], pacing: Pacing, metrics: BinderMetrics
    ) -> None:
        self._settings = service.settings
        self._objects = StatusObjects(service.api)
        self._scheduler_names = scheduler_names
        self._pacing = pacing
        self._metrics = metrics

    async def run(self, term: Term) -> None:
        async with asyncio.TaskGroup() as tasks:
            for topic in STATUS_KIND_OF_OUTPUT:
                tasks.create_task(self._run_topic(topic, term))

    async def _run_topic(self, topic: str, term: Term) -> None:
        backlog, series = Backlog(), self._metrics.statuses[topic]
        follower = Follower(self._settings, topic, self._scheduler_names, backlog)
        series.unwritten.set_function(lambda: len(backlog))
        series.failing.set_function(lambda: backlog.failing)
        series.unreadable.set_function(lambda: follower.is_failing)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(follower.run())
                await Writer(self._objects, backlog, term, self._pacing, series.results).run()
        finally:
            for gauge in (series.unwritten, series.failing, series.unreadable):
                gauge.set_function(lambda: 0)
