"""Shares a worker's time among its partitions, and an input partition's among its clusters."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter

from aiokafka import ConsumerRecord
from faust.types import TP

from streams.pipeline.intake import cluster_of
from streams.pipeline.rounds.run import Run

# Pods are what costs the engine time. Other inputs get longer runs, so that a backlog's nodes precede its pods.
_PODS_PER_RUN = 1000
_RECORDS_PER_RUN = 10_000
_READ_AHEAD_BYTES = 128 << 20  # how far a worker looks past floods for other clusters' inputs
_RECORD_OVERHEAD_BYTES = 400  # of the Python objects around its key and value

_headers_of, _key_bytes, _value_bytes = map(attrgetter, ("headers", "serialized_key_size", "serialized_value_size"))


class _Backlog:
    """What was fetched of one partition and is not yet handled. Only the order within a queue matters."""

    def __init__(self, queue_of: Callable[[ConsumerRecord], str]) -> None:
        self._queue_of = queue_of
        self.queues: dict[str, deque[ConsumerRecord]] = defaultdict(deque)
        self.size_bytes = 0
        self.is_busy_journal = False  # its last run was cut short for lack of time
        self._end_offset = 0

    def add(self, records: Sequence[ConsumerRecord]) -> None:
        for name, stretch in self._stretches(records):
            self.queues[name].extend(stretch)
        self.size_bytes += _size_bytes(records)
        self._end_offset = records[-1].offset + 1

    def peek(self, count: int) -> list[ConsumerRecord]:
        return [record for queue in self.queues.values() for record in islice(queue, self.share(count))]

    def share(self, count: int) -> int:
        return max(1, count // len(self.queues))

    def remove(self, records: Sequence[ConsumerRecord]) -> None:
        """They must be the start of what `peek` gave."""
        for name, stretch in self._stretches(records):
            queue = self.queues[name]
            for _ in stretch:
                queue.popleft()
            if not queue:
                del self.queues[name]
        self.size_bytes -= _size_bytes(records)

    def first_unhandled(self) -> int:
        return min((int(queue[0].offset) for queue in self.queues.values()), default=self._end_offset)

    def _stretches(self, records: Sequence[ConsumerRecord]) -> list[tuple[str, list[ConsumerRecord]]]:
        """Neighbours mostly have equal headers, and so the same queue."""
        stretches = [list(alike) for _, alike in groupby(records, _headers_of)]
        return [(self._queue_of(stretch[0]), stretch) for stretch in stretches]


class Backlogs:
    """In a round each partition gets one run of limited size. The inputs' are appended together.

    A backlog may outlive a rebalance. Its records are then at worst repeats, which the cursor and the marks drop.
    So may `journal_ends`: a handled record lies below the committed cursor, whoever owns the partition next.
    """

    def __init__(self, rank: Callable[[str], int]) -> None:
        self._rank = rank
        self._by_partition: dict[TP, _Backlog] = {}
        self.journal_ends: dict[TP, int] = {}  # all below is handled, or in a backlog

    @property
    def busy(self) -> bool:
        return bool(self._by_partition)

    def has(self, partition: TP) -> bool:
        return partition in self._by_partition

    def clusters_waiting_beyond(self, runs: Iterable[Run]) -> set[str]:
        """Those with a fetched input that is in none of these runs."""
        served = {run.partition for run in runs}
        return {
            cluster
            for partition, backlog in self._by_partition.items()
            if self.is_input(partition)
            for cluster, queue in backlog.queues.items()
            if partition not in served or len(queue) > backlog.share(_run_length(partition))
        }

    def worth_fetching(self, partitions: Iterable[TP]) -> set[TP]:
        has_room = sum(backlog.size_bytes for backlog in self._by_partition.values()) < _READ_AHEAD_BYTES
        return {each for each in partitions if each not in self._by_partition or (has_room and self.is_input(each))}

    def begin_round(self, fetched: Mapping[TP, Sequence[ConsumerRecord]]) -> list[Run]:
        """Queues all that is new, and returns the inputs' runs. Like every run, each must be given to `finish`."""
        # A flood stays in its input while the journal behind it is busy, for there no neighbour could pass it.
        busy_journals = {each.partition for each, backlog in self._by_partition.items() if backlog.is_busy_journal}
        waiting = {each for each in self._by_partition if self.is_input(each) and each.partition in busy_journals}
        for partition, records in fetched.items():
            end = self.journal_ends.get(partition, 0)
            self._add(partition, [record for record in records if record.offset >= end] if end else records)
        return self._runs(each for each in self._by_partition.keys() - waiting if self.is_input(each))

    def note_position(self, partition: TP, offset: int) -> None:
        """Where the consumer stands after a fetch that brought nothing of this partition.

        Until a journal's end is known its appends wait for a fetch, and meanwhile a flood would pour into it.
        """
        if not self.is_input(partition):
            self.journal_ends.setdefault(partition, offset)

    def add_appended(self, appended: Mapping[TP, Sequence[ConsumerRecord]]) -> None:
        """What this worker has appended to the journal needs no fetch, unless another's record lies before it."""
        for partition, records in appended.items():
            for record in records:
                if record.offset == self.journal_ends.get(partition):
                    self._add(partition, [record])

    def journal_runs(self) -> list[Run]:
        return self._runs(each for each in self._by_partition if not self.is_input(each))

    def finish(self, run: Run, handled: bool) -> int:
        """The offset below which all is handled. After a failure the partition must be fetched from there again."""
        backlog = self._by_partition[run.partition]
        if handled:
            backlog.remove(run.records)
            backlog.is_busy_journal = run.was_cut
        else:
            self.journal_ends.pop(run.partition, None)
        if not (handled and backlog.queues):
            del self._by_partition[run.partition]
        return backlog.first_unhandled()

    def _add(self, partition: TP, records: Sequence[ConsumerRecord]) -> None:
        if not records:
            return
        is_input = self.is_input(partition)
        if partition not in self._by_partition:
            self._by_partition[partition] = _Backlog(cluster_of if is_input else lambda _: "")
        self._by_partition[partition].add(records)
        if not is_input:
            self.journal_ends[partition] = records[-1].offset + 1

    def _runs(self, partitions: Iterable[TP]) -> list[Run]:
        return [
            Run(TP(*each), self._by_partition[each].peek(_run_length(each)))
            for each in sorted(partitions, key=lambda each: self._rank(each.topic))
        ]

    def is_input(self, partition: TP) -> bool:
        return self._rank(partition.topic) < self._rank("")


def _run_length(partition: TP) -> int:
    return _PODS_PER_RUN if partition.topic.endswith("pods") else _RECORDS_PER_RUN


def _size_bytes(records: Sequence[ConsumerRecord]) -> int:
    return int(sum(map(_key_bytes, records)) + sum(map(_value_bytes, records)) + _RECORD_OVERHEAD_BYTES * len(records))
