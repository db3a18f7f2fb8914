"""Replaces Faust's fetch loop, which hands over one record at a time and skips those that it drops or that fail.

Here one Faust event is a delivery of runs. An agent has one at a time, and each is handled or fetched again.
"""

import asyncio
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, cast

import faust
from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.errors import IllegalStateError, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from streams.kafka.patches.positions import Position
from streams.pipeline.hooks.consumer_thread import ConsumerThread
from streams.pipeline.rounds.main_loop import MainLoop
from streams.pipeline.rounds.run import Delivery, Offsets, RunHandler

COMMIT_SECONDS = 1
PICKUP_SECONDS = 1
WATCH_SECONDS = 0.5


class Pump(driver.Consumer):
    """Runs rounds while the group is stable, and is the `Consumer` that they use."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._handler = cast(App, self.app).handler
        self._main_loop = MainLoop(self, self._handler)
        self._handled: dict[TP, int] = {}
        self._finishing = False
        self._pumping = asyncio.Lock()
        self._committing = asyncio.Lock()

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for stuck partitions judges by acknowledgements, which runs do not use."""

    async def finish(self) -> None:
        """Lets the run in flight end, so that a stopping worker leaves no open transaction and few repeats."""
        self._finishing = True
        async with self._pumping:
            await self._commit_handled()

    @faust.Service.task
    async def _watch_group(self) -> None:
        """Apart from the fetch loop, which Faust starts only once the group has been joined."""
        while not (self._finishing or self.should_stop):
            if error := await cast(ConsumerThread, self._thread).take_group_error():
                self._handler.on_group_error(error)
            await self.sleep(WATCH_SECONDS)

    @faust.Service.task
    async def _commit_regularly(self) -> None:
        """Apart from the fetch loop, so that no round waits for it."""
        while not (self._finishing or self.should_stop):
            await self._commit_handled()
            await self.sleep(COMMIT_SECONDS)

    async def _drain_messages(self, fetcher: Any) -> None:
        async with self._pumping:
            try:
                while not (self._finishing or self.should_stop or fetcher.should_stop):
                    if self._flowing:
                        await self._main_loop.run_round()
                    else:
                        self._main_loop.note_rebalance()
                        await asyncio.sleep(0.02)
            except KafkaError as error:  # Faust would stop too, but with a traceback
                self._handler.on_fetch_error(error)

    @property
    def _flowing(self) -> bool:
        return self.flow_active and not self.app.rebalancing

    def active_partitions(self) -> Set[TP]:
        return self._get_active_partitions()

    def offsets_of(self, partition: TP) -> Offsets:
        end = None
        with suppress(AssertionError):  # how aiokafka says that a rebalance has just taken the partition
            end = self.highwater(partition)
        return Offsets(self._committed_offset.get(partition) or 0, end)

    async def fetch(
        self, partitions: set[TP], skip_to: Mapping[TP, int], timeout_seconds: float
    ) -> Mapping[TP, Sequence[ConsumerRecord]]:
        cast(ConsumerThread, self._thread).skip_to = dict(skip_to)  # a copy, since another thread reads it
        return await self._getmany(partitions, timeout_seconds)

    def positions(self) -> Mapping[TP, Position]:
        return cast(ConsumerThread, self._thread).positions

    def take_jumps(self) -> list[tuple[TP, tuple[int, int]]]:
        jumps = cast(ConsumerThread, self._thread).jumps
        return [jumps.popleft() for _ in range(len(jumps))]

    def mark_handled(self, partition: TP, offset: int) -> None:
        self._handled[partition] = offset

    async def rewind(self, partition: TP, offset: int) -> None:
        # Either error means a rebalance, after which Faust seeks to the committed offsets.
        with suppress(IllegalStateError, TimeoutError):
            await self.seek_wait({partition: offset})

    async def deliver(self, delivery: Delivery) -> bool:
        if self._finishing or not self._flowing:
            return False
        await self.callback(self._message(delivery))
        # Faust empties its queues around a rebalance, and tells nobody.
        pickup = self.loop.call_later(PICKUP_SECONDS, delivery.give_up_unless_taken)
        try:
            return await delivery.handled
        finally:
            pickup.cancel()

    def _message(self, delivery: Delivery) -> Message:
        """It reaches the agent of the first run's topic."""
        run = delivery.runs[0]
        return Message(
            *run.partition,
            offset=run.records[0].offset,
            timestamp=0.0,
            timestamp_type=0,
            headers=None,
            key=None,
            value=cast(bytes, delivery),
            checksum=None,
            serialized_key_size=0,
            serialized_value_size=0,
            tp=run.partition,
            generation_id=self.app.consumer_generation_id,
        )

    async def _commit_handled(self) -> None:
        async with self._committing:
            if self._handled and self._flowing:
                handled, self._handled = self._handled, {}
                await self._commit(handled)


class Runs(faust.Schema[Any, Any]):
    """Lets a delivery through to an agent as it is. Faust would decode it, and lose the event if that failed."""

    def loads_key(self, app: Any, message: Message, **_: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class _Transport(driver.Transport):
    Consumer = Pump


class App(faust.App):
    """Faust has no setting that names the consumer's class."""

    handler: RunHandler

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def kafka_producer(self) -> AIOKafkaProducer:
        """Faust's own wrapper cannot send several records as one batch."""
        return cast(driver.Producer, self.producer)._ensure_producer()

    async def finish_run(self) -> None:
        await cast(Pump, self.consumer).finish()
