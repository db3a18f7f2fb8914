"""What passes between the main loop and the agents."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from aiokafka import ConsumerRecord
from faust.types import TP


class Run:
    """The records of one partition that one round handles. Runs grow with load, so there is no batching timer."""

    def __init__(self, partition: TP, records: Sequence[ConsumerRecord]) -> None:
        self.partition = partition
        self.records = records
        self.was_cut = False

    def cut(self, count: int) -> None:
        """Leaves all but the first records for the next round."""
        self.was_cut = count < len(self.records)
        self.records = self.records[:count]


class Delivery:
    """One Faust event: runs for one agent, which are handled together or not at all."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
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
    committed: int  # the group's, at the last rebalance
    end: int | None  # None until the first fetch


class RunHandler(Protocol):
    def rank(self, topic: str) -> int:
        """Of the runs of one fetch, those of lower rank go first. Any topic but an input has the highest."""

    async def tend_partitions(self, assigned: Mapping[TP, Offsets]) -> None:
        """Begins every round, so it is called a few times a second or more, while no run is in flight."""

    def take_appended(self) -> Mapping[TP, Sequence[ConsumerRecord]]:
        """Records that this worker has lately appended to its own partitions of the journal."""

    def on_group_error(self, error: Exception) -> None:
        """The consumer could not join its group, or stay in it. It tries again."""

    def on_fetch_error(self, error: Exception) -> None:
        """The consumer could not read, and the pump has stopped."""
