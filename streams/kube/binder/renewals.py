"""Keeps each waiting pod's condition and Event current, at a bounded rate. It needs no worker, so a pause is no gap."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TypeVar

from msgspec.structs import replace

from streams.kube.api import ApiError
from streams.kube.binder.conditions import waiting_reason
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.orders import Order
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import Pods
from streams.kube.binder.records import Decision
from streams.kube.binder.tries import keep_trying
from streams.kube.leadership import Term
from streams.model import records

log = logging.getLogger(__name__)

_T = TypeVar("_T")
_Key = tuple[str, str]  # a pod's namespace and name

RENEW_SECONDS = 30 * 60  # half the time for which an API server keeps an Event by default
PODS_PER_SECOND = 50  # enough to renew 90,000 in that time

_GONE_PODS_PER_SECOND = 200  # each costs one read, and no write
_IDLE_SECONDS = 1
_MOST_TRIES = 3


@dataclass(slots=True)
class _Waiting:
    decision: Decision  # its last, without the parts that nothing is written from
    gist: Hashable
    written_at: float  # on the monotonic clock

    @classmethod
    def of(cls, decision: Decision, written_at: float) -> "_Waiting":
        reason, plugins = waiting_reason(decision), frozenset(each.plugin for each in decision.reasons)
        gist = decision.pod.uid, decision.status, decision.node, reason, plugins
        return cls(replace(decision, reasons=(), wait_reason=reason), gist, written_at)


class Renewals:
    """For one term."""

    def __init__(self, pods: Pods, pacing: Pacing, metrics: BinderMetrics, term: Term) -> None:
        self._pods = pods
        self._pacing = pacing
        self._reports = metrics.reports
        self._term = term
        self._waiting: OrderedDict[_Key, _Waiting] = OrderedDict()  # the one that was written longest ago first
        self._outdated: OrderedDict[_Key, None] = OrderedDict()  # those that cannot wait for their renewal
        self._heard_of: set[_Key] | None = set()  # in this term, while the topic's past is being read

    def note(self, decision: Decision) -> bool:
        """Returns whether only the message is new. Any other Decision is taken to be written at once."""
        key = _key(decision)
        if self._heard_of is not None:
            self._heard_of.add(key)
        if decision.status == "Scheduled":
            self._forget(key)
            return False
        old, new = self._waiting.get(key), _Waiting.of(decision, time.monotonic())
        if old and old.gist == new.gist:
            old.decision = new.decision
            return True
        self._forget(key)
        self._waiting[key] = new
        return False

    def write_soon(self, record: records.Decision | records.Eviction) -> None:
        if _key(record) in self._waiting:
            self._outdated[_key(record)] = None

    async def recall(self, past: AsyncIterator[Order]) -> None:
        """Finds the pods that earlier binders left waiting. A pod that has gone since costs one read."""
        found: dict[_Key, tuple[_Waiting, bool]] = {}  # each with whether only its message was new
        epoch = time.monotonic() - time.time()
        async for order in past:
            if isinstance(order.record, Decision):
                old = found.pop(_key(order.record), None)
                if order.record.status != "Scheduled":
                    new = _Waiting.of(order.record, min(time.monotonic(), epoch + order.timestamp_ms / 1000))
                    found[_key(order.record)] = new, old is not None and old[0].gist == new.gist
        heard_of, self._heard_of = self._heard_of or (), None
        for key, (waiting, may_be_unwritten) in reversed(found.items()):
            if key not in heard_of:
                self._waiting[key] = waiting
                self._waiting.move_to_end(key, last=False)
                if may_be_unwritten:
                    self._outdated[key] = None

    async def run(self) -> None:
        while True:
            await self._pacing.yield_to_binds()
            began_at = time.monotonic()
            still_waiting = await asyncio.gather(*map(self._renew, self._take_due()))
            seconds = sum(1 / (PODS_PER_SECOND if waits else _GONE_PODS_PER_SECOND) for waits in still_waiting)
            await asyncio.sleep(began_at + (seconds or _IDLE_SECONDS) - time.monotonic())

    def _take_due(self) -> list[_Key]:
        """A second's worth. Renewals come first, since a pod with an old Event is better off than one with none."""
        now = time.monotonic()
        old = takewhile(lambda key: now - self._waiting[key].written_at >= RENEW_SECONDS, self._waiting)
        due = dict.fromkeys(islice(old, PODS_PER_SECOND))
        due |= dict.fromkeys(islice(self._outdated, PODS_PER_SECOND - len(due)))
        for key in due:
            self._outdated.pop(key, None)
            self._waiting[key].written_at = now
            self._waiting.move_to_end(key)
        return list(due)

    async def _renew(self, key: _Key) -> bool:
        """Returns whether the pod still waits."""
        if (waiting := self._waiting.get(key)) is None:
            return False
        decision = waiting.decision
        still_waits = await self._write(decision, self._pods.mark_waiting) is not False
        if still_waits:
            await self._write(decision, self._pods.write_event)
        if self._waiting.get(key) is not waiting or waiting.decision is not decision:
            self.write_soon(decision)  # a newer Decision's condition may have been overwritten
        elif not still_waits:
            self._forget(key)
        return still_waits

    async def _write(self, decision: Decision, request: Callable[[Decision], Awaitable[_T]]) -> _T | None:
        """None if it fails. The next renewal then makes up for it."""
        try:
            result = await keep_trying(
                self._term.be_sure, asyncio.Lock(), self._pacing.renewal, lambda: request(decision), _MOST_TRIES
            )
        except ApiError as error:
            log.debug("no renewal for pod %s/%s: %s", decision.pod.namespace, decision.pod.name, error)
            self._reports["failed"].inc()
            return None
        if result is not False:
            self._reports["written"].inc()
        return result

    def _forget(self, key: _Key) -> None:
        self._waiting.pop(key, None)
        self._outdated.pop(key, None)


def _key(record: records.Decision | records.Eviction) -> _Key:
    return record.pod.namespace, record.pod.name
