"""The worker's main loop. Start reading at `MainLoop.run_round`."""

import asyncio
import time
from collections.abc import Sequence
from typing import Protocol

from aiokafka import TopicPartition

from streams.kafka.fetching import Fetched, Fetcher
from streams.pipeline.rounds.backlogs import Backlogs
from streams.pipeline.rounds.inputs import Inputs
from streams.pipeline.rounds.run import Delivery, Offsets, Run, RunHandler, Waiting

_BACKLOG_RECORDS = 500  # with this many at hand, throughput matters more than the time to the next decision

_POLL_SECONDS = 0.25
_BUSY_POLL_SECONDS = 0.02  # while a step may end at any moment

# A round's five requests cost more than several pods do, and Kafka makes a transaction wait 20 ms if it follows
# another too closely. So a steady trickle is taken at this pace. A few rounds after a lull go at once.
_ROUND_SECONDS = 0.025
_UNPACED_ROUNDS = 3
_LEAST_GAP_SECONDS = 0.01  # between such rounds; other work in a shorter one would hold up the next


class Consumer(Protocol):
    """What a round needs of the worker's member of the consumer group."""

    async def deliver(self, delivery: Delivery) -> bool:
        """Hands it to the agent of its topic, and waits. False if it was not handled."""

    def mark_handled(self, partition: TopicPartition, offset: int) -> None:
        """All below the offset is handled, so it may be committed for the group."""


class MainLoop:
    """For one assignment: the fetcher's partitions, which stand at the group's offsets."""

    def __init__(self, fetcher: Fetcher, consumer: Consumer, handler: RunHandler) -> None:
        self._fetcher = fetcher
        self._consumer = consumer
        self._handler = handler
        self._backlogs = Backlogs(handler.rank)
        self._inputs = Inputs(fetcher, set(filter(self._backlogs.is_input, fetcher.offsets)))
        self._journal = {each: at for each, at in fetcher.offsets.items() if each not in self._inputs.assigned}
        self._open: set[TopicPartition] = set()  # of the journal
        self._out_of_range: set[TopicPartition] = set()  # in the last fetch
        self._marked = dict(fetcher.offsets)  # the last offset that each was marked as handled to
        self._has_busy_clusters = False
        self._intake_failed = False
        self._next_round_at = 0.0
        self._has_no_gaps = False  # the last round of a trickle followed the one before it at once

    async def run_round(self) -> None:
        """Serves each partition at most one run. A run is either handled or fetched again, and never skipped."""
        # 1. Open and close journal partitions as the group assigns them, and commit and append what is due.
        await self._tend()

        # 2. Fetch inputs and journal records. If inputs have expired unread, say so in the journal before all else.
        fetched = await self._fetch()
        await self._report_losses()

        # 3. Queue them in the backlogs, and take a run of limited size from each input's.
        inputs = self._backlogs.begin_round(fetched)
        if self._inputs.may_hide_a_loss:
            inputs = []

        if sum(len(run.records) for run in inputs) < _BACKLOG_RECORDS:
            # 4. The intake agent checks the inputs, and appends them to the journal (`Pipeline._take_in`).
            await self._take_in(inputs)
            # 5. The scheduler agent applies the journal, in one transaction for each partition (`Owner.apply`).
            await self._apply_journal()
        else:
            # Under load 4 and 5 overlap: inputs are read while a commit waits for Kafka, and applied a round later.
            await asyncio.gather(self._apply_journal(), self._take_in(inputs))

    async def _tend(self) -> None:
        ends = self._fetcher.ends
        assigned = {
            each.partition: Offsets(committed, ends.get(each), each in self._out_of_range)
            for each, committed in self._journal.items()
        }
        self._out_of_range.clear()
        waiting = None if self._inputs.may_hide_a_loss else self._waiting([])
        by_number = await self._handler.tend_partitions(assigned, waiting)
        progress = {each: by_number[each.partition] for each in self._journal if each.partition in by_number}
        for partition in self._open - progress.keys():
            self._backlogs.drop(partition)
        self._open = set(progress)
        for partition, each in progress.items():
            if not self._backlogs.has(partition):
                self._fetcher.offsets[partition] = each.next_offset
            self._mark_handled(partition, each.cursor)
        busy = {cluster for each in progress.values() for cluster in each.busy_clusters}
        self._backlogs.hold_back(busy, {partition for partition, each in progress.items() if each.is_full})
        self._has_busy_clusters = bool(busy)
        self._queue_appended()

    async def _fetch(self) -> Fetched:
        """Waits for records only if there is nothing else to do."""
        self._handler.note_hurry(self._has_no_gaps)
        began_at, wait_seconds = time.monotonic(), 0.0
        if self._inputs.may_hide_a_loss or not self._backlogs.has_runs:
            wait_seconds = _BUSY_POLL_SECONDS if self._has_busy_clusters else _POLL_SECONDS
            if (early_seconds := self._next_round_at - began_at) > 0:
                await asyncio.sleep(early_seconds)
        wanted = self._backlogs.worth_fetching(self._inputs.assigned | self._open)
        fetched = await self._fetcher.fetch(wanted, wait_seconds)
        jumps = self._fetcher.take_jumps()
        self._inputs.note_fetch(fetched, jumps)
        self._out_of_range = {jump.partition for jump in jumps}
        is_trickle = bool(fetched and wait_seconds)  # records came, and none were left from the last round
        self._handler.note_hurry(is_trickle)
        self._has_no_gaps = is_trickle and time.monotonic() - began_at < _LEAST_GAP_SECONDS
        if is_trickle:
            lull_ended_at = time.monotonic() - _UNPACED_ROUNDS * _ROUND_SECONDS
            self._next_round_at = max(self._next_round_at, lull_ended_at) + _ROUND_SECONDS
        elif not (fetched or self._inputs.losses):
            self._mark_offsets()
        return fetched

    def _mark_offsets(self) -> None:
        """The fetcher may be beyond the last record, after a loss or a commit marker. That must not seem lost later."""
        for partition in self._inputs.assigned:
            if not self._backlogs.has(partition):
                self._mark_handled(partition, self._fetcher.offsets[partition])

    def _mark_handled(self, partition: TopicPartition, offset: int) -> None:
        if offset != self._marked[partition]:
            self._marked[partition] = offset
            self._consumer.mark_handled(partition, offset)

    async def _report_losses(self) -> None:
        if self._inputs.losses and await self._handler.append_losses(self._inputs.losses):
            self._inputs.note_losses_told()

    def _waiting(self, runs: Sequence[Run]) -> Waiting:
        return Waiting(self._backlogs.clusters_waiting_beyond(runs), self._inputs.unread_numbers)

    async def _take_in(self, inputs: list[Run]) -> None:
        if not inputs:
            return
        # After a failure each goes alone, so that a journal partition that is down holds up only its own inputs.
        deliveries = [[run] for run in inputs] if self._intake_failed else [inputs]
        self._intake_failed = not all([await self._hand_to_intake(runs) for runs in deliveries])
        self._queue_appended()

    async def _hand_to_intake(self, runs: list[Run]) -> bool:
        for run in runs:
            run.origin = self._inputs.origins.get(run.partition, 0)
        handled = await self._consumer.deliver(Delivery(runs, self._waiting(runs)))
        for run in runs:
            offset = self._backlogs.finish(run, handled)
            if handled:
                self._mark_handled(run.partition, offset)
            else:
                self._fetcher.offsets[run.partition] = offset
        return handled

    def _queue_appended(self) -> None:
        """What this worker has appended to the journal needs no fetch, unless another's record lies before it."""
        offsets = self._fetcher.offsets
        for partition, records in self._handler.take_appended().items():
            for record in records:
                if partition in self._open and record.offset == offsets[partition]:
                    self._backlogs.add(partition, [record])
                    offsets[partition] += 1

    async def _apply_journal(self) -> None:
        for run in self._backlogs.journal_runs():
            handled = await self._consumer.deliver(Delivery([run]))
            self._backlogs.finish(run, handled)
            if not handled:  # nothing more is queued for it until the next round has asked where it stands
                self._open.discard(run.partition)
