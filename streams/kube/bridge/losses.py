"""Notices when a worker says that some of this cluster's inputs expired before they were read."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiokafka.errors import TopicAuthorizationFailedError

from streams.kafka.connection import Connection, KafkaProblem, Unreachable
from streams.kafka.reader import Output, RecordReader, record_reader
from streams.kafka.topics import OUTPUT_OF_KIND, Topics

log = logging.getLogger(__name__)

_TOPIC = OUTPUT_OF_KIND["DeadLetter"]


class Losses:
    def __init__(self, topics: Topics, cluster: str) -> None:
        self._topic = topics.named(_TOPIC)
        self._cluster = cluster
        self._reader: RecordReader | None = None

    @classmethod
    @asynccontextmanager
    async def from_now_on(cls, connection: Connection, topics: Topics, cluster: str) -> AsyncIterator["Losses"]:
        """Enter it before the first list, which makes up for all earlier ones."""
        losses = cls(topics, cluster)
        async with AsyncExitStack() as stack:
            try:
                reading = record_reader(connection, topics, [_TOPIC], from_beginning=False)
                losses._reader = await stack.enter_async_context(reading)
            except Unreachable:
                raise
            except (KafkaProblem, TopicAuthorizationFailedError):  # a topic that may not be described seems missing
                losses._do_without()
            yield losses

    async def wait(self) -> None:
        """Returns once a DeadLetter has asked for a full list."""
        while self._reader:
            try:
                if any(map(self._asks_for_list, await self._reader.poll(1))):
                    return
            except TopicAuthorizationFailedError:
                self._do_without()
        await asyncio.Event().wait()

    def _asks_for_list(self, record: Output) -> bool:
        return record.cluster == self._cluster and b'"needsList":true' in (record.value or b"")

    def _do_without(self) -> None:
        self._reader = None
        log.warning(
            "topic %s cannot be read; allow that, or restart the bridge whenever inputs have expired", self._topic
        )
