"""The thread on which Faust runs its aiokafka consumer."""

import logging
from collections import deque
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streams.kafka.patches.fetcher import allow_fetches, skip_forward
from streams.kafka.patches.positions import Position, notice_jumps, positions, take_jumps
from streams.pipeline.rounds.main_loop import BACKLOG_RECORDS

log = logging.getLogger(__name__)

FETCH_WAIT_MS = 50
IDLE_FETCH_WAIT_MS = 400


class ConsumerThread(driver.AIOKafkaConsumerThread):
    skip_to: Mapping[TP, int] = MappingProxyType({})  # the next fetch brings nothing below these offsets
    positions: Mapping[TP, Position] = MappingProxyType({})  # after the last fetch

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        notice_jumps()
        self.jumps: deque[tuple[TP, tuple[int, int]]] = deque()  # for another thread to take

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        """Faust has a setting for neither of these.

        It would take the inputs of aborted transactions. And a partition whose run is being handled is left out of
        the next fetch, so its next run would wait for the 1.5 s that Faust lets that fetch take.
        """
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        return consumer

    async def _fetch_records(
        self, consumer: Any, active_partitions: set[TP], timeout: float | None = None, max_records: int | None = None
    ) -> Any:
        """aiokafka fetches ahead, and never adds to what it holds, so an input could wait a round longer than it must.

        Only a backlog is fetched ahead here. Empty fetches are most of an idle worker's CPU. None leaves a partition
        out then, so they may wait longer.
        """
        fetcher = consumer._fetcher
        skip_forward(fetcher, self.skip_to)
        allow_fetches(fetcher, True)
        fetched = await super()._fetch_records(consumer, active_partitions, timeout, max_records)
        self.jumps.extend(take_jumps(fetcher).items())
        self.positions = positions(fetcher)
        fetcher._fetch_max_wait_ms = IDLE_FETCH_WAIT_MS if timeout and not fetched else FETCH_WAIT_MS
        if timeout and 0 < sum(map(len, fetched.values())) < BACKLOG_RECORDS:
            allow_fetches(fetcher, False)
        return fetched

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        """Faust crashes if a commit fails, or has nothing left in it. Here that only means a few repeats."""
        assigned = self.assignment()
        owned = {TopicPartition(*partition): offset for partition, offset in offsets.items() if partition in assigned}
        try:
            if owned:
                await self._ensure_consumer().commit(owned)
        except KafkaError as error:
            log.info("offsets were not committed: %s", error)
            return False
        return True

    async def take_group_error(self) -> KafkaError | None:
        """After an error aiokafka stays out of the group until someone has asked for it, and Faust never asks."""

        async def take() -> KafkaError | None:
            try:
                self._ensure_consumer()._coordinator.check_errors()
            except KafkaError as error:
                return error
            return None

        return await self.call_thread(take)
