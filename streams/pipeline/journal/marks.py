"""How far a cluster has taken each input partition, so that what intake appends twice is applied once."""

from collections.abc import Sequence

from msgspec import Struct

from streams.model.base.times import SECOND_US
from streams.model.events import CLOCK_TOLERANCE_US, Loss
from streams.pipeline.journal.records import JournalRecord

_LONG_STEP_US = 60 * SECOND_US  # an idle cluster gets a tick twice as often


class Mark(Struct, rename="camel"):
    """How far one input partition has been taken."""

    offset: int = -1
    item: int = 0
    timestamp_ms: int = 0  # the newest seen
    origin: int = 0  # as in a JournalRecord


class Marks(Struct, rename="camel", omit_defaults=True):
    """How far one cluster has come."""

    time_us: int = 0
    sources: dict[str, Mark] = {}
    untold: list[Loss] = []  # for its next batch
    jump_us: int | None = None  # its time's last long step forward; None in format 1, which kept none

    def advance_to(self, broker_us: int) -> bool:
        """Returns whether the cluster's time is ahead by its last jump. With none to explain it, the broker is slow."""
        step_us = broker_us - self.time_us
        if step_us >= -CLOCK_TOLERANCE_US:
            self.jump_us = step_us if self.time_us and step_us > _LONG_STEP_US else self.jump_us or 0
        self.time_us = max(broker_us, self.time_us + 1)
        return step_us < -CLOCK_TOLERANCE_US and (self.jump_us is None or -step_us <= self.jump_us + CLOCK_TOLERANCE_US)

    def may_use(self, partition: str) -> bool:
        """A feed gives a cluster one number on all topics, or else may spread it over any."""
        numbers = {source.rpartition("/")[2] for source in self.sources}
        return partition in numbers or len(numbers) > 1

    def drop_repeats(self, content: JournalRecord) -> Sequence[int]:
        """The entries not yet taken. Intake may append one twice, and a repeated ADDED would revive a deleted pod."""
        mark = self.mark_for(content)
        position, newest_ms = (mark.offset, mark.item), mark.timestamp_ms
        fresh = []
        for index, entry in enumerate(content.entries):
            # A newer timestamp at an old offset is no repeat, even where no origin shows that the topic is another.
            if entry.timestamp_ms > newest_ms:
                newest_ms = entry.timestamp_ms
            elif (entry.offset, entry.item) <= position:
                continue
            position = (entry.offset, entry.item)
            fresh.append(index)
        (mark.offset, mark.item), mark.timestamp_ms = position, newest_ms
        return fresh

    def mark_for(self, content: JournalRecord) -> Mark:
        mark = self.sources.setdefault(content.source, Mark())
        if content.origin in (0, mark.origin):
            return mark
        if mark.origin:  # the topic was deleted and made again
            mark = self.sources[content.source] = Mark()
        # With no origin to compare, only timestamps can show a new topic. One in the future would hide it.
        mark.origin, mark.timestamp_ms = content.origin, min(mark.timestamp_ms, self.time_us // 1000)
        return mark
