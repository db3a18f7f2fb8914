"""Carries orders out: each in a task of its own, one request at a time for any one pod."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from streams.kube.api import ApiError
from streams.kube.backoff import Backoff
from streams.kube.binder.answers import Answers
from streams.kube.binder.doubt import Doubt
from streams.kube.binder.events import EventWriter
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.node_check import NodeCheck
from streams.kube.binder.orders import Order, Orders
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import Pods
from streams.kube.binder.prebind import PreBind
from streams.kube.binder.records import Decision, Eviction
from streams.kube.binder.renewals import Renewals
from streams.kube.binder.step import PreBindStep, Requests
from streams.kube.binder.tries import Check, keep_trying
from streams.kube.leadership import Term

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_EVICTION_LIFE_SECONDS = 30 * 60  # after which the worker has given the preemption up
_MOST_TRIES = 6  # of an eviction or status write that the API server answers with an error


@dataclass(frozen=True)
class Tools:
    """What outlasts a term."""

    pods: Pods
    node_check: NodeCheck
    pacing: Pacing
    events: EventWriter
    metrics: BinderMetrics
    steps: tuple[PreBindStep, ...] = ()  # in the order in which they run before a bind


@dataclass
class _Lane:
    """One pod's orders. It lasts as long as a task refers to it."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # for one request
    # For all of a Decision that may release something, or it could take back what a newer one has just written.
    releasing: asyncio.Lock = field(default_factory=asyncio.Lock)
    newest: dict[type, Order] = field(default_factory=dict)  # Decision and Eviction
    marking: asyncio.Task[None] | None = None


class _Superseded(Exception):
    pass


def _check_age(eviction: Order) -> None:
    if time.time() - eviction.timestamp_ms / 1000 > _EVICTION_LIFE_SECONDS:
        raise _Superseded


def _log_eviction(eviction: Eviction, refusal: str | None) -> None:
    what = f"pod {eviction.pod.namespace}/{eviction.pod.name} from node {eviction.node} ({eviction.reason})"
    if refusal is None:
        log.info("evicted %s: %s", what, eviction.message)
    else:
        log.warning("could not evict %s: %s", what, refusal)


class Dispatcher:
    def __init__(self, tools: Tools, term: Term, orders: Orders, answers: Answers, tasks: asyncio.TaskGroup) -> None:
        self._tools = tools
        self._metrics = tools.metrics
        self._prebind = PreBind(tools.steps, tools.pods, tools.node_check, tools.metrics)
        self._term = term
        self._orders = orders
        self._answers = answers
        self._tasks = tasks
        self._lanes: WeakValueDictionary[tuple[str, str], _Lane] = WeakValueDictionary()
        self.renewals = Renewals(tools.pods, tools.pacing, tools.metrics, term)
        tools.events.on_lost = self.renewals.write_soon

    def may_need_undo(self, order: Order) -> bool:
        record = order.record
        return isinstance(record, Decision) and record.status == "Scheduled" and self._prebind.may_release(record)

    def start(self, order: Order) -> None:
        record = order.record
        lane = self._lanes.setdefault((record.pod.namespace, record.pod.name), _Lane())
        lane.newest[type(record)] = order
        if isinstance(record, Eviction):
            self._tasks.create_task(self._evict(order, record, lane))
            return
        if self.renewals.note(record) and not (lane.marking or self._prebind.may_release(record)):
            self.renewals.write_soon(record)  # every waiting pod may get a new message at once
            self._orders.close(order)
            return
        if lane.marking:
            lane.marking.cancel()  # so that no more status writes wait than pods do
            lane.marking = None
        if record.status == "Scheduled":
            self._tasks.create_task(self._bind(order, record, lane))
        elif self._prebind.may_release(record):
            self._tasks.create_task(self._release_then_mark(order, record, lane))
        else:
            self._start_marking(order, record, lane)

    def _start_marking(self, order: Order, decision: Decision, lane: _Lane) -> None:
        lane.marking = self._tasks.create_task(self._mark_waiting(order, decision, lane))
        # A task that is cancelled before its first step runs none of its own code.
        lane.marking.add_done_callback(lambda _: self._close_if_superseded(order, lane))

    def _close_if_superseded(self, order: Order, lane: _Lane) -> None:
        if lane.newest[Decision] is not order:
            self._orders.close(order)

    async def _bind(self, order: Order, decision: Decision, lane: _Lane) -> None:
        """Never gives up while the outcome is unknown: a refusal frees room that the pod may have taken."""
        place = self._place_or_undo if self.may_need_undo(order) else self._place
        with self._metrics.pending["binds"].track_inprogress(), self._metrics.bind_duration.time():
            try:
                refusal = await place(order, decision, lane, Doubt())
            except _Superseded:
                self._metrics.binds["superseded"].inc()
                self._orders.close(order)
                return
        self._metrics.binds["bound" if refusal is None else "refused"].inc()
        self._answer(order, refusal)

    async def _place(self, order: Order, decision: Decision, lane: _Lane, doubt: Doubt) -> str | None:
        """Returns why it was refused, if it was."""
        tools, requests = self._tools, self._requests(partial(self._be_in_force, order, lane), lane, doubt)

        async def bind() -> str | None:
            refusal = await tools.node_check.find_refusal(decision)
            return refusal or await requests.write(partial(tools.pods.bind, decision))

        return await self._prebind.find_refusal(decision, requests) or await requests.ask(bind)

    async def _place_or_undo(self, order: Order, decision: Decision, lane: _Lane, doubt: Doubt) -> str | None:
        async with lane.releasing:
            try:
                refusal = await self._place(order, decision, lane, doubt)
            except _Superseded:
                await self._undo_unless_bound(decision, lane, doubt)
                raise
            return refusal if refusal and await self._undo_unless_bound(decision, lane, doubt) else None

    async def _undo_unless_bound(self, decision: Decision, lane: _Lane, doubt: Doubt) -> bool:
        """Returns whether it has undone. No newer Decision stops it."""
        requests = self._requests(self._term.be_sure, lane, doubt)
        await doubt.wait_out()
        if await requests.ask(partial(self._tools.pods.is_bound_as_decided, decision)):
            return False
        await self._prebind.release(decision, requests)
        return True

    async def _release_then_mark(self, order: Order, decision: Decision, lane: _Lane) -> None:
        """No newer Decision stops the release, since a write that is cut off may land after that one's."""
        with self._metrics.pending["reports"].track_inprogress():
            async with lane.releasing:
                await self._prebind.release(decision, self._requests(self._term.be_sure, lane, Doubt()))
        if lane.newest[Decision] is order:
            self._start_marking(order, decision, lane)
        else:
            self._orders.close(order)

    def _requests(self, check: Check, lane: _Lane, doubt: Doubt) -> Requests:
        async def write(request: Callable[[], Awaitable[_T]], /) -> _T:
            await check()
            with doubt.over_write():
                return await request()

        pacing = self._tools.pacing
        return Requests(
            ask=partial(keep_trying, check, lane.lock, pacing.bind),
            poll=partial(keep_trying, check, lane.lock, pacing.poll),
            write=write,
        )

    async def _evict(self, order: Order, eviction: Eviction, lane: _Lane) -> None:
        tools, check = self._tools, partial(self._be_in_force, order, lane)

        async def evict() -> str | None:
            _check_age(order)
            return await tools.pods.evict(eviction)

        with self._metrics.pending["evictions"].track_inprogress():
            try:
                _check_age(order)  # before it uses up a turn
                refusal = await keep_trying(check, lane.lock, tools.pacing.eviction, evict, _MOST_TRIES)
            except _Superseded:
                self._metrics.evictions["superseded"].inc()
                self._orders.close(order)
                return
            except ApiError as error:  # two budgets for one pod give a 500 that lasts
                gone = await self._is_leaving(eviction)
                refusal = None if gone else str(error)
        self._metrics.evictions["evicted" if refusal is None else "refused"].inc()
        _log_eviction(eviction, refusal)
        self._answer(order, refusal)

    async def _is_leaving(self, eviction: Eviction) -> bool:
        backoff = Backoff()
        while True:
            try:
                return await self._tools.pods.is_leaving(eviction.pod)
            except ApiError as error:
                await backoff.wait(error.retry_after_seconds)

    async def _mark_waiting(self, order: Order, decision: Decision, lane: _Lane) -> None:
        """Its offset waits for it, since the worker never says the same twice."""
        tools, check = self._tools, partial(self._be_in_force, order, lane)
        with self._metrics.pending["reports"].track_inprogress():
            try:
                if await keep_trying(
                    check, lane.lock, tools.pacing.report, lambda: tools.pods.mark_waiting(decision), _MOST_TRIES
                ):
                    self._metrics.reports["written"].inc()
                    tools.events.add(decision)
            except ApiError as error:
                log.debug("no status for pod %s/%s: %s", decision.pod.namespace, decision.pod.name, error)
                self._metrics.reports["failed"].inc()
                tools.events.add(decision)
        self._orders.close(order)
        lane.marking = None

    def _answer(self, order: Order, refusal: str | None) -> None:
        record = order.record
        self._answers.add(order, refusal)
        if refusal is None:
            self._tools.events.add(record)
        elif isinstance(record, Decision):
            log.debug("the bind of pod %s/%s was refused: %s", record.pod.namespace, record.pod.name, refusal)

    async def _be_in_force(self, order: Order, lane: _Lane) -> None:
        await self._term.be_sure()
        if order.is_superseded or lane.newest[type(order.record)] is not order:
            raise _Superseded
