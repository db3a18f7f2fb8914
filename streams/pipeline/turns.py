"""Shares a worker's time among its partitions, and an input partition's among its clusters."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from aiokafka import ConsumerRecord
from faust.types import TP

from streams.pipeline.intake import cluster_of
from streams.pipeline.run import Run

# Pods are what costs the engine time. Other inputs get longer turns, so that a backlog's nodes precede its pods.
_PODS_PER_TURN = 1000
_RECORDS_PER_TURN = 10_000
_READ_AHEAD_BYTES = 128 << 20  # how far a worker looks past floods for other clusters' inputs
_RECORD_OVERHEAD_BYTES = 400  # of the Python objects around its key and value


class _Backlog:
    """What was fetched of one partition and is not yet handled. Only the order within a queue matters."""

    def __init__(self, queue_of: Callable[[ConsumerRecord], str]) -> None:
        self._queue_of = queue_of
        self.queues: dict[str, deque[ConsumerRecord]] = defaultdict(deque)
        self.size_bytes = 0
        self._end_offset = 0

    def add(self, records: Sequence[ConsumerRecord]) -> None:
        for record in records:
            self.queues[self._queue_of(record)].append(record)
        self.size_bytes += _size_bytes(records)
        self._end_offset = records[-1].offset + 1

    def peek(self, count: int) -> list[ConsumerRecord]:
        share = max(1, count // len(self.queues))
        return [record for queue in self.queues.values() for _, record in zip(range(share), queue, strict=False)]

    def remove(self, records: Sequence[ConsumerRecord]) -> None:
        """They must be the start of what `peek` gave."""
        for record in records:
            self.queues[name := self._queue_of(record)].popleft()
            if not self.queues[name]:
                del self.queues[name]
        self.size_bytes -= _size_bytes(records)

    def first_unhandled(self) -> int:
        return min((int(queue[0].offset) for queue in self.queues.values()), default=self._end_offset)


class Turns:
    """In a round each partition gets one run of limited size.

    A backlog may outlive a rebalance. Its records are then at worst repeats, which the cursor and the marks drop.
    """

    def __init__(self, rank: Callable[[str], int]) -> None:
        self._rank = rank
        self._backlogs: dict[TP, _Backlog] = {}

    @property
    def busy(self) -> bool:
        return bool(self._backlogs)

    def worth_fetching(self, partitions: Iterable[TP]) -> set[TP]:
        has_room = sum(backlog.size_bytes for backlog in self._backlogs.values()) < _READ_AHEAD_BYTES
        return {each for each in partitions if each not in self._backlogs or (has_room and self._is_input(each))}

    def round(self, fetched: Mapping[TP, Sequence[ConsumerRecord]]) -> Iterator[Run]:
        """Each run must be given to `finish` before the next is asked for."""
        # A flood stays in its input while the journal behind it is busy, for there no neighbour could pass it.
        busy_journals = {each.partition for each in self._backlogs if not self._is_input(each)}
        waiting = {each for each in self._backlogs if self._is_input(each) and each.partition in busy_journals}
        for partition, records in fetched.items():
            if partition not in self._backlogs:
                self._backlogs[partition] = _Backlog(cluster_of if self._is_input(partition) else lambda _: "")
            self._backlogs[partition].add(records)
        for partition in sorted(self._backlogs.keys() - waiting, key=lambda each: self._rank(each.topic)):
            count = _PODS_PER_TURN if partition.topic.endswith("pods") else _RECORDS_PER_TURN
            yield Run(TP(*partition), self._backlogs[partition].peek(count))

    def finish(self, run: Run, handled: bool) -> int:
        """The offset below which all is handled. After a failure the partition must be fetched from there again."""
        backlog = self._backlogs[run.partition]
        if handled:
            backlog.remove(run.records)
        if not (handled and backlog.queues):
            del self._backlogs[run.partition]
        return backlog.first_unhandled()

    def _is_input(self, partition: TP) -> bool:
        return self._rank(partition.topic) < self._rank("")


def _size_bytes(records: Sequence[ConsumerRecord]) -> int:
    return sum(len(each.key or b"") + len(each.value or b"") + _RECORD_OVERHEAD_BYTES for each in records)
