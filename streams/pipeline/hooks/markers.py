"""Lets aiokafka read a compacted topic that was written in transactions."""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def tolerate_empty_markers() -> None:
    """Compaction can empty the batch of a commit or abort marker. aiokafka then raises on every read past it."""
    PartitionRecords._contains_abort_marker = _contains_abort_marker


def _contains_abort_marker(_records: object, batch: Any) -> bool:
    marker = next(batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)
