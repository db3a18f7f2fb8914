"""Reads one compacted topic of statuses into a backlog. No failure here ends the term, since binds must go on."""

import asyncio
import logging
from collections.abc import Collection

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import count_partitions
from streams.kafka.reader import of_cluster, read_to_end
from streams.kafka.refusals import lasting_refusal
from streams.kafka.topics import partition_of_cluster
from streams.kube.backoff import Backoff
from streams.kube.binder.statuses.backlog import Backlog
from streams.kube.binder.statuses.records import Status, read_status
from streams.kube.health import KAFKA_FAILURES, describe_kafka_failure
from streams.kube.service import Settings

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 500  # between two chances for the binds to run


class Follower:
    def __init__(self, settings: Settings, topic: str, scheduler_names: Collection[str], backlog: Backlog) -> None:
        self.is_failing = False
        self._settings = settings
        self._topic = settings.topics.named(topic)
        self._scheduler_names = scheduler_names
        self._backlog = backlog

    async def run(self) -> None:
        backoff = Backoff()
        while not _is_cancelled():
            try:
                await self._follow()
            except KAFKA_FAILURES as error:
                self._note_failure(describe_kafka_failure(lasting_refusal(error, f"serve {self._topic}") or error))
            except asyncio.CancelledError:
                if _is_cancelled():
                    raise
                self._note_failure("it stopped answering")  # a reader that is stopped while its broker is away
            if not _is_cancelled():
                await backoff.wait()

    async def _follow(self) -> None:
        connection = self._settings.connection
        count = (await count_partitions(connection, [self._topic]))[self._topic]
        partition = TopicPartition(self._topic, partition_of_cluster(self._settings.cluster, count))
        async with connection.reader() as reader:
            reader.assign([partition])
            self._backlog.catch_up(await self._read_newest(reader))
            if self.is_failing:
                self.is_failing = False
                log.info("the statuses of topic %s are written now", self._topic)
            while not _is_cancelled():
                fetched = await reader.getmany(timeout_ms=1000, max_records=_RECORDS_AT_ONCE)
                for record in of_cluster(fetched.get(partition, ()), self._settings.cluster):
                    self._backlog.put(record.key, self._read(record, self._backlog.get(record.key)))
                await asyncio.sleep(0)

    async def _read_newest(self, reader: AIOKafkaConsumer) -> dict[bytes, Status]:
        """Nothing is written before the end, or a job's earlier phases would be played again."""
        newest: dict[bytes, Status] = {}
        async for records in read_to_end(reader, _RECORDS_AT_ONCE):
            for record in of_cluster(records, self._settings.cluster):
                if status := self._read(record, newest.pop(record.key, None)):
                    newest[record.key] = status
            await asyncio.sleep(0)
        return newest

    def _read(self, record: ConsumerRecord, earlier: Status | None) -> Status | None:
        try:
            return read_status(record.value, earlier, self._scheduler_names)
        except (ValueError, RecursionError) as error:
            log.warning("skipping offset %d of %s: %s", record.offset, record.topic, error)
            return earlier

    def _note_failure(self, cause: str) -> None:
        if not self.is_failing:
            self.is_failing = True
            log.warning("the statuses of topic %s are not written: %s; trying again", self._topic, cause)


def _is_cancelled() -> bool:
    """A Kafka client that is starting or stopping can swallow a cancellation, and can raise one that nobody sent."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
