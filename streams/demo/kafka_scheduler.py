"""A real worker, reached through Kafka and its /metrics."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from streams.demo.manifests import Json
from streams.demo.scheduler import Stalled, read_series
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.producer import EventProducer, event_producer
from streams.kafka.reader import RecordReader, record_reader
from streams.kafka.topics import Topics

_PATIENCE_SECONDS = 120
_WORKERS_OWN_EVENTS = ("AwaitPolicy", "PolicyChange")


class KafkaScheduler:
    """It must be the worker's only source of events, since it counts them to know when they are applied."""

    def __init__(self, producer: EventProducer, reader: RecordReader, worker: WorkerProcess) -> None:
        self._producer = producer
        self._reader = reader
        self._worker = worker
        self._sent = 0

    def now_us(self) -> int:
        return time.time_ns() // 1000

    async def send(self, events: Sequence[Json]) -> None:
        await self._producer.send(events)
        self._sent += len(events)

    async def catch_up(self) -> None:
        started = time.monotonic()
        while (applied := self._applied()) < self._sent:
            waited_seconds = time.monotonic() - started
            if waited_seconds > _PATIENCE_SECONDS:
                raise Stalled(f"the worker applied {applied} of {self._sent} events in {_PATIENCE_SECONDS} s")
            await asyncio.sleep(max(0.03, waited_seconds / 3))  # ever more rarely, as a scrape costs the worker CPU

    async def receive(self, timeout_seconds: float) -> list[Json]:
        self._worker.check_running()
        return [output.json() for output in await self._reader.poll(timeout_seconds) if output.value]

    def scrape(self) -> str:
        try:
            return self._worker.scrape()
        except OSError as error:
            self._worker.check_running()
            raise Stalled(f"the worker's /metrics did not answer: {error}") from error

    def _applied(self) -> int:
        counts = read_series(self.scrape(), "moorline_events_total", by="kind")
        if "PolicyChange" not in counts:
            return 0  # a cluster is paused until its first policy
        return int(sum(count for kind, count in counts.items() if kind not in _WORKERS_OWN_EVENTS))


@asynccontextmanager
async def kafka_scheduler(broker: str, prefix: str, worker: WorkerProcess) -> AsyncIterator[KafkaScheduler]:
    """The worker must be ready."""
    connection, topics = Connection(broker), Topics(prefix)
    async with event_producer(connection, topics) as producer, record_reader(connection, topics) as reader:
        yield KafkaScheduler(producer, reader, worker)
