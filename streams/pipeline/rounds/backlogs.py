"""Shares a worker's time among its partitions, and an input partition's among its clusters."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import groupby, islice
from operator import attrgetter

from aiokafka import ConsumerRecord, TopicPartition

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

    def peek(self, count: int, but: Set[str]) -> list[ConsumerRecord]:
        queues = (queue for name, queue in self.queues.items() if name not in but)
        return [record for queue in queues for record in islice(queue, self.share(count))]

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
    """In a round each partition gets one run of limited size. The inputs' are appended together."""

    def __init__(self, rank: Callable[[str], int]) -> None:
        self._rank = rank
        self._by_partition: dict[TopicPartition, _Backlog] = {}
        self._busy_clusters: Set[str] = frozenset()
        self._full_journals: Set[TopicPartition] = frozenset()

    @property
    def has_runs(self) -> bool:
        return any(not backlog.queues.keys() <= self._busy_clusters for backlog in self._servable().values())

    def has(self, partition: TopicPartition) -> bool:
        return partition in self._by_partition

    def hold_back(self, busy_clusters: Set[str], full_journals: Set[TopicPartition]) -> None:
        """These get no run until the next call. A busy cluster's inputs would only pile up before its engine."""
        self._busy_clusters, self._full_journals = busy_clusters, full_journals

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

    def worth_fetching(self, partitions: Set[TopicPartition]) -> Set[TopicPartition]:
        has_room = sum(backlog.size_bytes for backlog in self._by_partition.values()) < _READ_AHEAD_BYTES
        return partitions - {each for each in self._by_partition if not (has_room and self.is_input(each))}

    def add(self, partition: TopicPartition, records: Sequence[ConsumerRecord]) -> None:
        if partition not in self._by_partition:
            self._by_partition[partition] = _Backlog(cluster_of if self.is_input(partition) else lambda _: "")
        self._by_partition[partition].add(records)

    def drop(self, partition: TopicPartition) -> None:
        self._by_partition.pop(partition, None)

    def begin_round(self, fetched: Mapping[TopicPartition, Sequence[ConsumerRecord]]) -> list[Run]:
        """Queues all that is new, and returns the inputs' runs. Like every run, each must be given to `finish`."""
        waiting = self._by_partition.keys() - self._servable().keys()
        for partition, records in fetched.items():
            self.add(partition, records)
        return self._runs(filter(self.is_input, self._by_partition.keys() - waiting))

    def journal_runs(self) -> list[Run]:
        return self._runs(each for each in self._servable() if not self.is_input(each))

    def finish(self, run: Run, handled: bool) -> int:
        """The offset below which all is handled. After a failure the partition must be fetched from there again."""
        backlog = self._by_partition[run.partition]
        if handled:
            backlog.remove(run.records)
            backlog.is_busy_journal = run.was_cut
        if not (handled and backlog.queues):
            del self._by_partition[run.partition]
        return backlog.first_unhandled()

    def _servable(self) -> dict[TopicPartition, _Backlog]:
        """A flood stays in its input while the journal behind it is busy, for there no neighbour could pass it."""
        busy_journals = {each.partition for each, backlog in self._by_partition.items() if backlog.is_busy_journal}
        return {
            each: backlog
            for each, backlog in self._by_partition.items()
            if each not in self._full_journals and not (each.partition in busy_journals and self.is_input(each))
        }

    def _runs(self, partitions: Iterable[TopicPartition]) -> list[Run]:
        return [
            Run(each, records)
            for each in sorted(partitions, key=lambda each: self._rank(each.topic))
            if (records := self._by_partition[each].peek(_run_length(each), self._busy_clusters))
        ]

    def is_input(self, partition: TopicPartition) -> bool:
        return self._rank(partition.topic) < self._rank("")


def _run_length(partition: TopicPartition) -> int:
    return _PODS_PER_RUN if partition.topic.endswith("pods") else _RECORDS_PER_RUN


def _size_bytes(records: Sequence[ConsumerRecord]) -> int:
    return int(sum(map(_key_bytes, records)) + sum(map(_value_bytes, records)) + _RECORD_OVERHEAD_BYTES * len(records))
