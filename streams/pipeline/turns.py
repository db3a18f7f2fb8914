"""Shares a worker's time among its partitions, so that a backlog in one does not hold up the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from aiokafka import ConsumerRecord
from faust.types import TP

from streams.pipeline.run import Run

# Pods are what costs the engine time. Other inputs get longer turns, so that a backlog's nodes precede its pods.
_PODS_PER_TURN = 1000
_RECORDS_PER_TURN = 10_000


class Turns:
    """Keeps what was fetched and is not yet handled. In a round each partition gets one run of limited size."""

    def __init__(self, rank: Callable[[str], int]) -> None:
        self._rank = rank
        self.leftovers: dict[TP, Sequence[ConsumerRecord]] = {}

    def round(self, fetched: Mapping[TP, Sequence[ConsumerRecord]]) -> Iterator[Run]:
        """`fetched` has no partition with leftovers. Each run must be settled before the next is asked for."""
        due = {partition: records for partition, records in self.leftovers.items() if not self._gives_way(partition)}
        due |= fetched
        for partition in sorted(due, key=lambda partition: self._rank(partition.topic)):
            run = Run(TP(*partition), due[partition])
            run.cut(_PODS_PER_TURN if partition.topic.endswith("pods") else _RECORDS_PER_TURN)
            self.leftovers.pop(partition, None)
            yield run
            if run.handled.result() and run.rest:
                self.leftovers[run.partition] = run.rest

    def _gives_way(self, partition: TP) -> bool:
        """A backlog stays in its input while the journal behind it has one: there every neighbour would queue too."""
        journal_rank = self._rank("")
        return self._rank(partition.topic) < journal_rank and any(
            other.partition == partition.partition and self._rank(other.topic) == journal_rank
            for other in self.leftovers
        )
