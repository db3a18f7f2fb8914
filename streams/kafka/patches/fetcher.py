"""Repairs aiokafka's fetcher, for every consumer in this process."""

import asyncio
from typing import Any

from aiokafka.consumer import fetcher as fetcher_module
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from streams.kafka.patches.record_batches import GuardedRecords

_original_close = Fetcher.close


def repair_fetcher() -> None:
    PartitionRecords._contains_abort_marker = _contains_abort_marker
    Fetcher.close = _close
    fetcher_module.MemoryRecords = GuardedRecords


def _contains_abort_marker(_records: object, batch: Any) -> bool:
    """Compaction can empty the batch of a commit or abort marker. aiokafka then raises on every read past it."""
    marker = next(batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


async def _close(fetcher: Any) -> None:
    """With no broker, aiokafka cancels a fetch that is backing off, and lets that cancel whoever called `stop`."""
    await asyncio.gather(_original_close(fetcher), return_exceptions=True)
    for task in fetcher._pending_tasks:
        task.cancel()
