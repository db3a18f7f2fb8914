"""What a worker knows of its input partitions beyond their records: what it has missed, and what is still to come."""

import time
import zlib
from collections.abc import Iterable, Set

from aiokafka import TopicPartition

from streams.kafka.fetching import Fetched, Fetcher, Jump

# A partition with no leader must not stop the others for longer than this.
_PATIENCE_SECONDS = 10


class Inputs:
    def __init__(self, fetcher: Fetcher, assigned: Set[TopicPartition]) -> None:
        self.assigned = assigned
        self.losses: dict[TopicPartition, tuple[int, int]] = {}  # what expired unread, until the journal has it
        self.origins: dict[TopicPartition, int] = {}  # as in a JournalRecord
        self.may_hide_a_loss = bool(assigned)  # then no cycle may run, so nothing may enter the journal
        self.unread_numbers = {each.partition for each in assigned}  # of those that may have unfetched records
        self._fetcher = fetcher
        self._unanswered_since: float | None = None

    def note_fetch(self, fetched: Fetched, jumps: Iterable[Jump]) -> None:
        for partition, before, after in jumps:
            if partition in self.assigned and before < after:
                self.losses[partition] = self.losses.get(partition, (before,))[0], after
        for partition, records in fetched.items():
            if records[0].offset == 0:
                first = records[0]
                self.origins[partition] = zlib.crc32(b"%d %b" % (first.timestamp or 0, first.value or b"")) + 1
        self.unread_numbers = {each.partition for each in self._fetcher.unfinished() if each in self.assigned}
        self.may_hide_a_loss = bool(self.losses) or self._awaits_answers()

    def note_losses_told(self) -> None:
        self.losses.clear()
        self.may_hide_a_loss = self._awaits_answers()

    def _awaits_answers(self) -> bool:
        if self.assigned <= self._fetcher.ends.keys():
            self._unanswered_since = None
            return False
        self._unanswered_since = self._unanswered_since or time.monotonic()
        return time.monotonic() < self._unanswered_since + _PATIENCE_SECONDS
