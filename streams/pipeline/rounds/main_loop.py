"""The worker's main loop. Start reading at `MainLoop.run_round`."""

import asyncio
from collections.abc import Mapping, Sequence, Set
from typing import Protocol

from aiokafka import ConsumerRecord
from faust.types import TP

from streams.kafka.patches.positions import Position
from streams.pipeline.rounds.backlogs import Backlogs
from streams.pipeline.rounds.inputs import Inputs
from streams.pipeline.rounds.run import Delivery, Offsets, Run, RunHandler, Waiting

BACKLOG_RECORDS = 500  # with this many at hand, throughput matters more than the time to the next decision

_POLL_SECONDS = 0.25


class Consumer(Protocol):
    """What a round needs of the worker's member of the consumer group."""

    def active_partitions(self) -> Set[TP]:
        """Those that are assigned and not paused. A rebalance can change them at any `await`."""

    def offsets_of(self, partition: TP) -> Offsets: ...

    async def fetch(
        self, partitions: set[TP], skip_to: Mapping[TP, int], timeout_seconds: float
    ) -> Mapping[TP, Sequence[ConsumerRecord]]:
        """It need not bring what lies below the offsets in `skip_to`."""

    def positions(self) -> Mapping[TP, Position]:
        """After the last fetch."""

    def take_jumps(self) -> Sequence[tuple[TP, tuple[int, int]]]:
        """The offsets from and to which the consumer has moved by itself, because the first was out of range."""

    async def deliver(self, delivery: Delivery) -> bool:
        """Hands it to the agent of its topic, and waits. False if it was not handled."""

    def mark_handled(self, partition: TP, offset: int) -> None:
        """All below the offset is handled, so it may be committed for the group."""

    async def rewind(self, partition: TP, offset: int) -> None: ...


class MainLoop:
    def __init__(self, consumer: Consumer, handler: RunHandler) -> None:
        self._consumer = consumer
        self._handler = handler
        self._backlogs = Backlogs(handler.rank)
        self._inputs = Inputs()
        self._intake_failed = False
        self._marked: dict[TP, int] = {}  # the last offset that each input was marked as handled to

    def note_rebalance(self) -> None:
        self._inputs.note_rebalance()

    async def run_round(self) -> None:
        """Serves each partition at most one run. A run is either handled or fetched again, and never skipped."""
        # 1. Open and close journal partitions as the group assigns them, and append the ticks and policy that are due.
        active = set(self._consumer.active_partitions())
        self._inputs.note_assignment(set(filter(self._backlogs.is_input, active)))
        offsets = {partition: self._consumer.offsets_of(partition) for partition in active}
        await self._handler.tend_partitions(offsets, None if self._inputs.may_hide_a_loss else self._waiting([]))
        if not active:
            await asyncio.sleep(_POLL_SECONDS)
            return

        # 2. Fetch inputs and journal records. If inputs have expired unread, say so in the journal before all else.
        fetched = await self._fetch(active)
        await self._report_losses()

        # 3. Queue them in the backlogs, and take a run of limited size from each input's.
        inputs = self._backlogs.begin_round(fetched)
        if self._inputs.may_hide_a_loss:
            inputs = []

        if sum(len(run.records) for run in inputs) < BACKLOG_RECORDS:
            # 4. The intake agent checks the inputs, and appends them to the journal (`Pipeline._take_in`).
            await self._take_in(inputs)
            # 5. The scheduler agent applies the journal, in one transaction for each partition (`Owner.apply`).
            await self._apply_journal()
        else:
            # Under load 4 and 5 overlap: inputs are read while a commit waits for Kafka, and applied a round later.
            await asyncio.gather(self._apply_journal(), self._take_in(inputs))

    async def _fetch(self, active: set[TP]) -> Mapping[TP, Sequence[ConsumerRecord]]:
        """Waits for records only if there is nothing else to do."""
        wanted = self._backlogs.worth_fetching(active)
        if not wanted:
            return {}
        has_work = self._backlogs.busy and not self._inputs.may_hide_a_loss
        fetched = await self._consumer.fetch(wanted, self._backlogs.journal_ends, 0 if has_work else _POLL_SECONDS)
        positions = self._consumer.positions()
        self._inputs.note_fetch(fetched, positions, self._consumer.take_jumps())
        for partition in positions.keys() - fetched.keys():
            self._backlogs.note_position(partition, positions[partition].offset)
        if not (fetched or self._inputs.losses):
            self._mark_positions()
        return fetched

    def _mark_positions(self) -> None:
        """A position may lie beyond the last record, after a loss or a commit marker. That must not seem lost later."""
        for partition, position in self._consumer.positions().items():
            is_idle = self._backlogs.is_input(partition) and not self._backlogs.has(partition)
            if is_idle and position.offset != self._marked.get(partition, 0):
                self._mark_handled(TP(*partition), position.offset)

    def _mark_handled(self, partition: TP, offset: int) -> None:
        self._marked[partition] = offset
        self._consumer.mark_handled(partition, offset)

    async def _report_losses(self) -> None:
        if self._inputs.losses and await self._handler.append_losses(self._inputs.losses):
            self._inputs.losses.clear()

    def _waiting(self, runs: Sequence[Run]) -> Waiting:
        return Waiting(self._backlogs.clusters_waiting_beyond(runs), self._inputs.unread_numbers())

    async def _take_in(self, inputs: list[Run]) -> None:
        # After a failure each goes alone, so that a journal partition that is down holds up only its own inputs.
        deliveries = [[run] for run in inputs] if self._intake_failed else [inputs]
        handled = [await self._handle(runs) for runs in deliveries]
        if inputs:
            self._intake_failed = not all(handled)
        self._backlogs.add_appended(self._handler.take_appended())

    async def _apply_journal(self) -> None:
        for run in self._backlogs.journal_runs():
            await self._handle([run])

    async def _handle(self, runs: list[Run]) -> bool:
        active = self._consumer.active_partitions()
        owned = [run for run in runs if run.partition in active]
        handled = bool(owned) and await self._consumer.deliver(self._delivery(owned))
        for run in runs:
            await self._finish_run(run, handled and run in owned)
        return handled

    def _delivery(self, runs: list[Run]) -> Delivery:
        if not self._backlogs.is_input(runs[0].partition):
            return Delivery(runs)
        for run in runs:
            run.origin = self._inputs.origins.get(run.partition, 0)
        return Delivery(runs, self._waiting(runs))

    async def _finish_run(self, run: Run, handled: bool) -> None:
        offset = self._backlogs.finish(run, handled)
        if handled:
            self._mark_handled(run.partition, offset)
        else:
            await self._consumer.rewind(run.partition, offset)
