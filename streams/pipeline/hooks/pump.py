"""Replaces Faust's fetch loop, which hands over one record at a time and skips those that it drops or that fail.

Here one Faust event is a delivery of runs. An agent has one at a time, and each is handled or fetched again.
"""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

import faust
from aiokafka import AIOKafkaProducer, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.fetching import open_fetcher
from streams.pipeline.hooks.consumer_thread import ConsumerThread
from streams.pipeline.rounds.main_loop import MainLoop
from streams.pipeline.rounds.run import Delivery, RunHandler

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1
PICKUP_SECONDS = 1
WATCH_SECONDS = 0.5


class _Assignment(NamedTuple):
    generation: int | None
    offsets: Mapping[TopicPartition, int]  # the group's, of the inputs and the journal


_UNASSIGNED = _Assignment(None, {})


class Pump(driver.Consumer):
    """Runs rounds while the group is stable, and is the `Consumer` that they use."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._handler = cast(App, self.app).handler
        self._assignment = _UNASSIGNED
        self._handled: dict[TopicPartition, int] = {}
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

    async def perform_seek(self) -> None:
        """Faust calls it at the end of each rebalance that has assigned anything."""
        generation, changelogs = self.app.consumer_generation_id, self.app.tables.changelog_topics
        committed = await self.seek_to_committed()
        offsets = {TopicPartition(*tp): max(0, at or 0) for tp, at in committed.items() if tp.topic not in changelogs}
        self._assignment = _Assignment(generation, offsets)

    async def _drain_messages(self, fetcher: Any) -> None:
        async with self._pumping:
            while not (self._finishing or self.should_stop or fetcher.should_stop):
                try:
                    await (self._run_rounds() if self._flowing else asyncio.sleep(0.02))
                except KafkaProblem as problem:
                    log.warning("%s; trying again", problem)
                    await asyncio.sleep(WATCH_SECONDS)
                except Exception as error:  # Faust would stop too, but with a traceback
                    self._handler.on_fetch_error(error)
                    return

    async def _run_rounds(self) -> None:
        """Until the next rebalance, after which all that was not committed for the group is fetched again."""
        assignment = self._current_assignment()
        async with open_fetcher(cast(App, self.app).connection, assignment.offsets) as fetcher:
            main_loop = MainLoop(fetcher, self, self._handler)
            while self._flowing and assignment is self._current_assignment():
                await main_loop.run_round()

    def _current_assignment(self) -> _Assignment:
        return self._assignment if self._assignment.generation == self.app.consumer_generation_id else _UNASSIGNED

    @property
    def _flowing(self) -> bool:
        return self.flow_active and not (self.app.rebalancing or self._finishing or self.should_stop)

    def mark_handled(self, partition: TopicPartition, offset: int) -> None:
        self._handled[partition] = offset

    async def deliver(self, delivery: Delivery) -> bool:
        if not self._flowing:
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
            topic=run.partition.topic,
            partition=run.partition.partition,
            offset=run.records[0].offset,
            timestamp=0.0,
            timestamp_type=0,
            headers=None,
            key=None,
            value=cast(bytes, delivery),
            checksum=None,
            serialized_key_size=0,
            serialized_value_size=0,
            tp=TP(*run.partition),
            generation_id=self.app.consumer_generation_id,
        )

    async def _commit_handled(self) -> None:
        async with self._committing:
            if self._handled and not self.app.rebalancing:
                handled, self._handled = self._handled, {}
                await self._commit(cast(dict[TP, int], handled))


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

    connection: Connection
    handler: RunHandler

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def on_init_dependencies(self) -> Iterable[Any]:
        """Faust's monitor keeps statistics of every event, which nothing here reads."""
        dependencies = super().on_init_dependencies()
        self.sensors.remove(self.monitor)
        return dependencies

    def kafka_producer(self) -> AIOKafkaProducer:
        """Faust's own wrapper cannot send several records as one batch."""
        return cast(driver.Producer, self.producer)._ensure_producer()

    async def finish_run(self) -> None:
        await cast(Pump, self.consumer).finish()
