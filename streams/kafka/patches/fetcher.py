"""Repairs aiokafka's fetcher, for every consumer in this process."""

import asyncio
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

from aiokafka.consumer import fetcher as fetcher_module
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from streams.kafka.patches.record_batches import GuardedRecords

_original_close = Fetcher.close
_original_actions = Fetcher._get_actions_per_node
_held_back: WeakSet[Fetcher] = WeakSet()


def repair_fetcher() -> None:
    PartitionRecords._contains_abort_marker = _contains_abort_marker
    Fetcher.close = _close
    fetcher_module.MemoryRecords = GuardedRecords
    Fetcher._get_actions_per_node = _get_actions_per_node


def allow_fetches(fetcher: Any, allowed: bool) -> None:
    """Pausing partitions would drop what is in flight, and Faust pauses and resumes them for its own reasons."""
    if not allowed:
        _held_back.add(fetcher)
    elif fetcher in _held_back:
        _held_back.remove(fetcher)
        fetcher._notify(fetcher._wait_consume_future)


def skip_forward(fetcher: Any, offsets: Mapping[Any, int]) -> None:
    """Unlike `seek`, it never goes back, and leaves a partition alone that is not assigned or has no position yet."""
    subscription = fetcher._subscriptions.subscription
    if subscription and (assignment := subscription.assignment) and assignment.active:
        for partition, offset in offsets.items():
            state = assignment.state_value(partition)
            if state and state.has_valid_position and state.position < offset:
                fetcher.seek_to(partition, offset)


def _get_actions_per_node(fetcher: Any, assignment: Any) -> tuple[Any, ...]:
    """Even a fetcher that is held back must look up where its new partitions stand."""
    if fetcher in _held_back and all(assignment.state_value(each).has_valid_position for each in assignment.tps):
        return [], {}, fetcher._fetcher_timeout, False, []
    return tuple(_original_actions(fetcher, assignment))


def _contains_abort_marker(_records: object, batch: Any) -> bool:
    """Compaction can empty the batch of a commit or abort marker. aiokafka then raises on every read past it."""
    marker = next(batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


async def _close(fetcher: Any) -> None:
    """With no broker, aiokafka cancels a fetch that is backing off, and lets that cancel whoever called `stop`."""
    await asyncio.gather(_original_close(fetcher), return_exceptions=True)
    for task in fetcher._pending_tasks:
        task.cancel()
