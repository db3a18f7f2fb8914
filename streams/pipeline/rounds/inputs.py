"""What a worker knows of its input partitions beyond their records: what it has missed, and what is still to come."""

import time
import zlib
from collections.abc import Mapping, Sequence, Set

from aiokafka import ConsumerRecord
from faust.types import TP

from streams.kafka.patches.positions import Position

# A partition with no leader must not stop the others for longer than this.
_PATIENCE_SECONDS = 10


class Inputs:
    def __init__(self) -> None:
        self.losses: dict[TP, tuple[int, int]] = {}  # the offsets that expired unread, until the journal has them
        self.origins: dict[TP, int] = {}  # as in a JournalRecord
        self._assigned: Set[TP] = frozenset()
        self._positions: Mapping[TP, Position] = {}
        self._unanswered_since: float | None = None

    @property
    def may_hide_a_loss(self) -> bool:
        """Then nothing may enter the journal, or a cycle would run before its cluster has heard of the loss."""
        if self.losses:
            return True
        if self._assigned <= self._positions.keys():
            self._unanswered_since = None
            return False
        self._unanswered_since = self._unanswered_since or time.monotonic()
        return time.monotonic() < self._unanswered_since + _PATIENCE_SECONDS

    def unread_numbers(self) -> set[int]:
        """The numbers of the partitions that may have records which have not been fetched."""
        positions = self._positions
        return {each.partition for each in self._assigned if each not in positions or not positions[each].is_at_end}

    def note_assignment(self, assigned: Set[TP]) -> None:
        self._assigned = assigned

    def note_rebalance(self) -> None:
        """Another worker may read on from here, or a topic may be made again."""
        self._positions, self._unanswered_since = {}, None
        self.origins.clear()

    def note_fetch(
        self,
        fetched: Mapping[TP, Sequence[ConsumerRecord]],
        positions: Mapping[TP, Position],
        jumps: Sequence[tuple[TP, tuple[int, int]]],
    ) -> None:
        self._positions = positions
        for partition, (before, after) in jumps:
            if partition in self._assigned and before < after:
                self.losses[TP(*partition)] = self.losses.get(partition, (before,))[0], after
        for partition, records in fetched.items():
            if records and records[0].offset == 0:
                first = records[0]
                self.origins[partition] = zlib.crc32(b"%d %b" % (first.timestamp or 0, first.value or b"")) + 1
