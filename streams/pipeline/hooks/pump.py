"""Replaces Faust's fetch loop, which hands over one record at a time and skips those that it drops or that fail.

Here one Faust event is a delivery of runs. An agent has one at a time, and each is handled or fetched again.
"""

import asyncio
from contextlib import suppress
from typing import Any, cast

import faust
from aiokafka import AIOKafkaProducer
from aiokafka.errors import IllegalStateError, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from streams.pipeline.hooks.consumer_thread import BACKLOG_RECORDS, ConsumerThread
from streams.pipeline.rounds.backlogs import Backlogs
from streams.pipeline.rounds.run import Delivery, Offsets, Run, RunHandler

POLL_SECONDS = 0.25
COMMIT_SECONDS = 1
PICKUP_SECONDS = 1
WATCH_SECONDS = 0.5


class Pump(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._handler = cast(App, self.app).handler
        self._backlogs = Backlogs(self._handler.rank)
        self._handled: dict[TP, int] = {}
        self._intake_failed = False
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
                        await self._pump_once()
                    else:
                        await asyncio.sleep(0.02)
            except KafkaError as error:  # Faust would stop too, but with a traceback
                self._handler.on_fetch_error(error)

    @property
    def _flowing(self) -> bool:
        return self.flow_active and not self.app.rebalancing

    async def _pump_once(self) -> None:
        active = set(self._get_active_partitions())
        await self._handler.between_runs({partition: self._offsets(partition) for partition in active})
        if not active:
            await asyncio.sleep(POLL_SECONDS)
            return
        cast(ConsumerThread, self._thread).skip_to = dict(self._backlogs.journal_ends)
        wanted = self._backlogs.worth_fetching(active)
        fetched = await self._getmany(wanted, 0 if self._backlogs.busy else POLL_SECONDS) if wanted else {}
        inputs = self._backlogs.begin_round(fetched)
        if sum(len(run.records) for run in inputs) >= BACKLOG_RECORDS:
            # These inputs are read while the last round's commit waits for Kafka, and are applied in the next.
            await asyncio.gather(self._apply_journal(), self._take_in(inputs))
        else:
            await self._take_in(inputs)
            await self._apply_journal()

    async def _take_in(self, inputs: list[Run]) -> None:
        # After a failure each goes alone, so that a journal partition that is down holds up only its own inputs.
        handled = [
            await self._handle(runs) for runs in ([[run] for run in inputs] if self._intake_failed else [inputs])
        ]
        if inputs:
            self._intake_failed = not all(handled)
        self._backlogs.add_appended(self._handler.take_appended())

    async def _apply_journal(self) -> None:
        for run in self._backlogs.journal_runs():
            await self._handle([run])

    def _offsets(self, partition: TP) -> Offsets:
        end = None
        with suppress(AssertionError):  # how aiokafka says that a rebalance has just taken the partition
            end = self.highwater(partition)
        return Offsets(self._committed_offset.get(partition) or 0, end)

    async def _handle(self, runs: list[Run]) -> bool:
        active = self._get_active_partitions()
        owned = [run for run in runs if run.partition in active]
        handled = bool(owned) and await self._deliver(Delivery(owned))
        for run in runs:
            await self._finish_run(run, handled and run in owned)
        return handled

    async def _finish_run(self, run: Run, handled: bool) -> None:
        offset = self._backlogs.finish(run, handled)
        if handled:
            self._handled[run.partition] = offset
        else:
            # Either error means a rebalance, after which Faust seeks to the committed offsets.
            with suppress(IllegalStateError, TimeoutError):
                await self.seek_wait({run.partition: offset})

    async def _deliver(self, delivery: Delivery) -> bool:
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
