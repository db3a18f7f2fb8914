"""What passes between the main loop and the agents."""

import asyncio
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from aiokafka import ConsumerRecord, TopicPartition


class Run:
    """The records of one partition that one round handles."""

    def __init__(self, partition: TopicPartition, records: Sequence[ConsumerRecord]) -> None:
        self.partition = partition
        self.records = records
        self.origin = 0  # of an input, as in a JournalRecord
        self.was_cut = False

    def cut(self, count: int) -> None:
        """Leaves all but the first records for the next round."""
        self.was_cut = count < len(self.records)
        self.records = self.records[:count]


class Waiting(NamedTuple):
    """The inputs that are known to exist, beyond those at hand."""

    clusters: Set[str] = frozenset()  # with fetched ones
    partition_numbers: Set[int] = frozenset()  # with ones that are not fetched, and so could be anybody's

    def concerns(self, cluster: str, *partition_numbers: int) -> bool:
        return cluster in self.clusters or not self.partition_numbers.isdisjoint(partition_numbers)


NOTHING_WAITS = Waiting()


class Delivery:
    """One Faust event: runs for one agent, which are handled together or not at all."""

    def __init__(self, runs: Sequence[Run], waiting: Waiting = NOTHING_WAITS) -> None:
        self.runs = runs
        self.waiting = waiting
        self.handled: asyncio.Future[bool] = asyncio.get_running_loop().create_future()  # False fetches them again
        self._taken = False

    def take(self) -> bool:
        """An agent that gets True must `settle` it; one that gets False must leave it alone."""
        self._taken = not self.handled.done()
        return self._taken

    def settle(self, handled: bool) -> None:
        if not self.handled.done():
            self.handled.set_result(handled)

    def give_up_unless_taken(self) -> None:
        if not self._taken:
            self.settle(False)


class Offsets(NamedTuple):
    """Of a journal partition."""

    committed: int  # the group's, at the last rebalance
    end: int | None  # None until the first fetch
    was_out_of_range: bool = False  # in the last fetch


class Progress(NamedTuple):
    """Of a journal partition that is open."""

    next_offset: int  # all below is applied, or waits for its engine
    cursor: int  # all below is committed
    is_full: bool  # so much waits for its engines that it takes no run
    busy_clusters: Set[str]  # those with a step under way, or ended and not yet collected


class RunHandler(Protocol):
    def rank(self, topic: str) -> int:
        """Of the runs of one fetch, those of lower rank go first. Any topic but an input has the highest."""

    async def tend_partitions(self, journal: Mapping[int, Offsets], waiting: Waiting | None) -> Mapping[int, Progress]:
        """Begins every round, while no run is in flight. With no `waiting`, it may not append to the journal.

        A partition that has been closed is missing from at least one answer before it is open again.
        """

    def note_hurry(self, is_in_a_hurry: bool) -> None:
        """Whether other work would now delay a decision.

        It would during a round of a trickle, whose length is its records' latency, and in too short a gap between two.
        It would not during a backlog, which no pause of milliseconds changes.
        """

    async def append_losses(self, losses: Mapping[TopicPartition, tuple[int, int]]) -> bool:
        """Each is a range of offsets that expired unread. False if they must be appended again."""

    def take_appended(self) -> Mapping[TopicPartition, Sequence[ConsumerRecord]]:
        """Records that this worker has lately appended to its own partitions of the journal."""

    def on_group_error(self, error: Exception) -> None:
        """The consumer could not join its group, or stay in it. It tries again."""

    def on_fetch_error(self, error: Exception) -> None:
        """The worker could not read, and the pump has stopped."""
