"""Sends BindResults and EvictionResults, many in one request."""

import asyncio
from collections.abc import Callable

from streams.kafka.feed import ClusterFeed
from streams.kube.binder.orders import Order
from streams.model.events import BindResult, EvictionResult
from streams.model.records import Decision

_GATHER_SECONDS = 0.25  # after a send
_LONGEST_MESSAGE = 1000


class Answers:
    def __init__(self, feed: ClusterFeed, on_sent: Callable[[Order], None]) -> None:
        self._feed = feed
        self._on_sent = on_sent
        self._waiting: asyncio.Queue[tuple[Order, str | None]] = asyncio.Queue()

    def add(self, order: Order, refusal: str | None) -> None:
        """`refusal` is None if the order was carried out."""
        self._waiting.put_nowait((order, refusal))

    async def run(self) -> None:
        while True:
            answers = [await self._waiting.get()]
            answers += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            await self._feed.send(_result(order, refusal) for order, refusal in answers)
            for order, _ in answers:
                self._on_sent(order)
            await asyncio.sleep(_GATHER_SECONDS)


def _result(order: Order, refusal: str | None) -> BindResult | EvictionResult:
    record, pod, message = order.record, order.record.pod, (refusal or "")[:_LONGEST_MESSAGE]
    if isinstance(record, Decision):
        return BindResult(pod.namespace, pod.name, refusal is None, pod.uid, record.id, record.node or "", message)
    return EvictionResult(pod.namespace, pod.name, refusal is None, pod.uid, record.id, message)
