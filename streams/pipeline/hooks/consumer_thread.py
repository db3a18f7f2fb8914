"""The thread on which Faust runs its aiokafka consumer, which here only keeps the worker in its group."""

import logging
from collections.abc import Mapping

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

log = logging.getLogger(__name__)


class ConsumerThread(driver.AIOKafkaConsumerThread):
    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        """The rounds fetch for themselves, with no hop to this thread and back."""
        consumer = self._ensure_consumer()
        consumer.pause(*consumer.assignment())
        await super().on_partitions_assigned(assigned, generation_id)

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
