"""How far a cluster has taken each input partition, so that what intake appends twice is applied once."""

from collections.abc import Sequence

from msgspec import Struct

from streams.model.events import Loss
from streams.pipeline.journal.records import JournalRecord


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

    def has_used(self, partition: str) -> bool:
        """On any topic, since a feed gives a cluster the same number on all, and its first events there may be lost."""
        return any(source.rpartition("/")[2] == partition for source in self.sources)

    def drop_repeats(self, content: JournalRecord) -> Sequence[int]:
        """The entries not yet taken. Intake may append one twice, and a repeated ADDED would revive a deleted pod."""
        mark = self._mark_for(content)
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

    def _mark_for(self, content: JournalRecord) -> Mark:
        mark = self.sources.setdefault(content.source, Mark())
        if content.origin in (0, mark.origin):
            return mark
        if mark.origin:  # the topic was deleted and made again
            mark = self.sources[content.source] = Mark()
        # With no origin to compare, only timestamps can show a new topic. One in the future would hide it.
        mark.origin, mark.timestamp_ms = content.origin, min(mark.timestamp_ms, self.time_us // 1000)
        return mark
