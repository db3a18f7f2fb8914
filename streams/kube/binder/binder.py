"""Takes over what the last binder left undone, then follows the Decisions."""

import asyncio
from dataclasses import dataclass

from streams.kafka.feed import ClusterFeed
from streams.kafka.producer import event_producer
from streams.kube.binder.announcer import Announcer
from streams.kube.binder.answers import Answers
from streams.kube.binder.claims.claims import Claims
from streams.kube.binder.claims.step import ClaimStep
from streams.kube.binder.dispatcher import Dispatcher, Tools
from streams.kube.binder.events import EventWriter
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.node_check import NodeCheck
from streams.kube.binder.nodes import Nodes
from streams.kube.binder.orders import Orders, read_orders
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import BindingAnnotations, Pods
from streams.kube.binder.statuses.statuses import Statuses
from streams.kube.binder.volumes.step import VolumeStep
from streams.kube.binder.volumes.storage import Storage
from streams.kube.leadership import STARTING, Term, lead_when_chosen
from streams.kube.service import Service, Settings

_COMMIT_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class Duties:
    scheduler_names: frozenset[str]
    concurrency: int
    evictions_per_minute: int
    ignores_taints: bool
    volume_timeout_seconds: int
    writes_status: bool


class Binder:
    def __init__(self, settings: Settings, duties: Duties) -> None:
        self._service = Service("binder", settings)
        self._scheduler_names = duties.scheduler_names
        pods, metrics = Pods(self._service.api), BinderMetrics(self._service)
        pacing = Pacing(duties.concurrency, duties.evictions_per_minute)
        self._nodes = Nodes(self._service.api)
        node_check = NodeCheck(self._nodes, pods, duties.ignores_taints)
        steps = (
            VolumeStep(Storage(self._service.api), pods, duties.volume_timeout_seconds),
            ClaimStep(Claims(self._service.api), pods),  # last, since a wait for volumes may be long and fail
        )
        self._tools = Tools(pods, node_check, pacing, EventWriter(pods, pacing, metrics), metrics, steps)
        self._announcer = Announcer(self._service.api, (*steps, BindingAnnotations()), duties.scheduler_names)
        self._statuses = (
            Statuses(self._service, duties.scheduler_names, pacing, metrics) if duties.writes_status else None
        )

    async def run(self) -> None:
        await self._service.run(self._work)

    async def _work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._tools.events.run())
            await lead_when_chosen(self._service, "decisions", self._lead)

    async def _lead(self, term: Term) -> None:
        settings = self._service.settings
        async with (
            event_producer(settings.connection, settings.topics) as producer,
            read_orders(settings, term, self._scheduler_names) as orders,
            asyncio.TaskGroup() as tasks,
        ):
            tasks.create_task(self._nodes.follow())
            feed = ClusterFeed(producer, settings.cluster)
            answers = Answers(feed, orders.close)
            dispatcher = Dispatcher(self._tools, term, orders, answers, tasks)
            arrived = await orders.backlog(dispatcher.may_need_undo)
            tasks.create_task(self._announcer.run(term, feed))
            tasks.create_task(answers.run())
            tasks.create_task(_keep_committing(term, orders))
            tasks.create_task(dispatcher.renewals.recall(orders.past()))
            tasks.create_task(dispatcher.renewals.run())
            if self._statuses:
                tasks.create_task(self._statuses.run(term))
            self._service.health.recover(STARTING)
            while True:
                for order in arrived:
                    dispatcher.start(order)
                arrived = await orders.poll()


async def _keep_committing(term: Term, orders: Orders) -> None:
    while True:
        await term.commit(orders.done_offset)
        await asyncio.sleep(_COMMIT_PAUSE_SECONDS)
