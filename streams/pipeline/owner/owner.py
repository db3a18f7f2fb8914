"""Owns journal partitions: opens them, applies their runs, and appends their ticks and policy."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import orjson
from aiokafka import TopicPartition

from streams.engine.apply.feed import is_removed
from streams.engine.engine import Engine
from streams.kafka.connection import KafkaProblem
from streams.kafka.refusals import lasting_refusal
from streams.kafka.topics import partition_of_cluster
from streams.model.base.times import SECOND_US
from streams.model.events import PolicyChange
from streams.pipeline.hooks.tables import DeferredTable
from streams.pipeline.journal.appender import KAFKA_FAULTS, Appender
from streams.pipeline.journal.records import Draft, own_draft
from streams.pipeline.journal.sequencer import check_cursor
from streams.pipeline.owner.changelog import Changelog
from streams.pipeline.owner.checkpointer import Checkpointer
from streams.pipeline.owner.health import KafkaHealth, describe
from streams.pipeline.owner.replica import Replica
from streams.pipeline.owner.state import Outcome, PartitionState
from streams.pipeline.owner.step_log import StepLog
from streams.pipeline.rounds.run import Offsets, Progress, Run, Waiting
from streams.pipeline.settings import RETRY_SECONDS, Settings
from streams.policy import ConfigError, check_config
from streams.replay.lists.evictions import LatestEvictions
from streams.telemetry import Telemetry

log = logging.getLogger(__name__)
T = TypeVar("T")

# A cluster whose clock has stood this long gets a tick once its engine has asked for one,
MIN_TICK_GAP_US = SECOND_US // 4
# and after this long it gets one anyway, so that the ages in its metrics keep growing.
MAX_TICK_GAP_US = 30 * SECOND_US

_ON_LOOP_SECONDS = 0.05  # of a run, after which its steps move to threads
_ROWS_WAIT_SECONDS = 0.2  # for a transaction that has records out
_MOST_WAITING_ROWS = 500
_BUSY_SECONDS = 0.05  # after a run, for which the next is expected
_PROBE_SECONDS = 5  # between the commits with which an idle worker shows that it still can


@dataclass
class _Owned:
    changelog: Changelog
    state: PartitionState
    checkpointer: Checkpointer
    committed: int  # the cursor's offset
    last_appended: int = -1  # the offset of this owner's last tick or policy
    in_doubt: bool = False  # whether its changelogs may have lost rows since they were read

    async def close(self) -> None:
        self.state.stop()
        await self.checkpointer.stop()
        await self.changelog.close()

    def progress(self) -> Progress:
        return Progress(self.state.next_offset, self.committed, self.state.is_full, self.state.busy_clusters())


class Owner:
    """A worker has one, for all the journal partitions that the group has assigned to it.

    Only the main loop calls `tend` and `apply`, and never two at once.
    """

    def __init__(
        self, settings: Settings, tables: Mapping[str, DeferredTable], appender: Appender, telemetry: Telemetry
    ) -> None:
        self._settings = settings
        self._tables = tables
        self._appender = appender
        self._telemetry = telemetry
        self._owned: dict[int, _Owned] = {}
        self._replicas: dict[int, Replica] = {}
        self._reopen_at: dict[int, float] = {}
        self._applied_at = 0.0
        self._probed_at = 0.0
        self._assigned: set[int] = set()
        self._has_stopped = False
        self._step_log = StepLog()
        self.evictions = LatestEvictions()
        self.health = KafkaHealth()
        self.recovered = False  # whether every assigned partition is open

    async def apply(self, run: Run) -> bool:
        """Applies a run of the journal exactly once. False if it must be fetched again."""
        partition = run.partition.partition
        if partition not in self._owned:
            return False
        state = self._owned[partition].state
        # 1. Step the engines, in memory, with as many records as there is time for. A long step goes on meanwhile.
        records = ((record, self._appender.take_draft(partition, record.offset)) for record in run.records)
        run.cut(await state.apply(records, _ON_LOOP_SECONDS))
        self._applied_at = time.monotonic()
        # 2. Commit the steps that have ended, unless they have only rows, which can ride with a later transaction.
        try:
            if _must_commit(state):
                await self._commit(partition)
        except KAFKA_FAULTS as fault:
            await self._start_over(partition, fault)
            return False
        return True

    async def _commit(self, partition: int) -> None:
        owned = self._owned[partition]
        outcome, cursor = owned.state.take_outcome(), owned.state.cursor.offset
        self._check_clusters_belong(partition, {timed.taken.cluster for timed in outcome.steps})
        # 1. Pass on the inputs of clusters that have no room, before the cursor moves past them for good.
        if outcome.turned_away:
            await self._append(partition, outcome.turned_away)
        # 2. Commit the rows, the cursor and the records out, in one transaction.
        for timed in outcome.steps:
            outcome.outbox.add(timed.taken.cluster, timed.step.records)
        await owned.changelog.commit(outcome)
        owned.committed = cursor
        # 3. Only what is committed is counted and logged.
        self._observe(outcome)

    async def tend(
        self, assigned: Mapping[int, Offsets], to_follow: Set[int], waiting: Waiting | None
    ) -> dict[int, Progress]:
        """Follows the assignment, with or without input, and commits and appends what is due.

        With no `waiting`, too little is known of the inputs to let any cycle run.
        """
        await self._take_assignment(assigned, to_follow)
        try:
            for partition, offsets in sorted(assigned.items()):
                await self._tend_partition(partition, offsets, waiting)
            for partition in self._due_for_probe(assigned):
                await self._commit(partition)
                self._probed_at = time.monotonic()
        except KAFKA_FAULTS as fault:
            await self._start_over(partition, fault)  # and no further, as the assignment may be out of date by now
        self.recovered = self._owned.keys() == assigned.keys()
        return {partition: owned.progress() for partition, owned in self._owned.items()}

    def states(self) -> list[PartitionState]:
        """Of its own partitions first, and then of those that it follows."""
        followed = (replica.state for replica in self._replicas.values() if replica.state)
        return [*(owned.state for owned in self._owned.values()), *followed]

    async def read(self, cluster: str, look: Callable[[Engine], T]) -> T | None:
        """`look` gets the engine between two steps, and the next waits for it. None if there is none here."""
        state = self.state_of(cluster)
        return await state.read(cluster, look) if state else None

    def state_of(self, cluster: str) -> PartitionState | None:
        """That of the cluster's partition, if it is open here."""
        owned = self._owned.get(partition_of_cluster(cluster, self._settings.layout.partitions))
        return owned.state if owned else None

    def clusters(self) -> set[str]:
        engines = (each for owned in self._owned.values() for each in owned.state.engines.items())
        return {cluster for cluster, engine in engines if not is_removed(engine.cluster)}

    def now_us(self) -> int:
        """By the broker's clock, once an append has shown it."""
        return self._appender.broker_time_us() or time.time_ns() // 1000

    def busy_clusters(self) -> set[str]:
        return {cluster for owned in self._owned.values() for cluster in owned.state.busy_clusters()}

    @property
    def is_busy(self) -> bool:
        return time.monotonic() - self._applied_at < _BUSY_SECONDS

    def owns(self, partition: int) -> bool:
        """Not once it stops, or a reading that is cut short would be taken for that of an empty cluster."""
        return partition in self._owned and not self._has_stopped

    def is_recovering(self, cluster: str) -> bool:
        """Whether the cluster's partition is assigned to this worker, and not open."""
        partition = partition_of_cluster(cluster, self._settings.layout.partitions)
        return partition in self._assigned and partition not in self._owned

    def least_changelog_ends(self) -> dict[TopicPartition, int]:
        return {each: end for owned in self._owned.values() for each, end in owned.changelog.least_ends.items()}

    def read_again(self, partition: int) -> None:
        """Has the partition opened anew, which finds out whether its tables are whole."""
        if partition in self._owned:
            self._owned[partition].in_doubt = True

    async def commit_rest(self) -> None:
        """After the last round. What fails here is applied again by the next owner."""
        with suppress(*KAFKA_FAULTS):
            for partition, owned in self._owned.items():
                if owned.state.changed_at:
                    await self._commit(partition)

    async def stop(self) -> None:
        self.recovered, self._has_stopped = False, True
        closing = [owned.close() for owned in self._owned.values()]
        await asyncio.gather(*closing, *(replica.stop() for replica in self._replicas.values()))

    async def _take_assignment(self, assigned: Mapping[int, Offsets], to_follow: Set[int]) -> None:
        for partition in self._owned.keys() - assigned.keys():
            await self._close(partition)
            log.info("journal partition %d has moved to another worker", partition)
        for partition in self._replicas.keys() - to_follow - assigned.keys():
            await self._replicas.pop(partition).discard()
            log.info("journal partition %d has another spare now", partition)
        for partition in to_follow - self._replicas.keys():
            self._replicas[partition] = Replica(self._settings, partition, self._tables)
            self._replicas[partition].follow()
        self._assigned = set(assigned)
        self._appender.keep_for(assigned)
        self.health.keep_for(assigned)

    async def _tend_partition(self, partition: int, offsets: Offsets, waiting: Waiting | None) -> None:
        owned = self._owned.get(partition)
        # If the group has come beyond the cursor, another worker has had the partition.
        if owned and (offsets.committed > owned.committed or offsets.was_out_of_range or owned.in_doubt):
            await self._close(partition)
            return
        if owned is None and time.monotonic() < self._reopen_at.get(partition, 0):
            return
        owned = owned or await self._open(partition, offsets.committed)
        state = owned.state
        state.collect()
        if _must_commit(state):
            await self._commit(partition)
        if offsets.end is not None:
            self._telemetry.set_journal_lag(partition, max(0, offsets.end - state.cursor.offset))
        if state.is_settled and not state.changed_at:
            await owned.checkpointer.tend()
        # Waiting for its last word to come back keeps an owner from saying it twice. It also means that a fenced
        # owner, whose configuration may differ, learns of the fence before it can append again.
        if state.next_offset > owned.last_appended and (drafts := list(self._due(state, waiting is not None))):
            await self._append_own(partition, drafts, waiting)

    async def _append_own(self, partition: int, drafts: list[Draft], waiting: Waiting | None) -> None:
        owned = self._owned[partition]
        if owned.state.changed_at:  # a cluster's first rows must precede its policy
            await self._commit(partition)
        for draft in drafts:
            draft.record.behind = waiting is not None and waiting.concerns(draft.record.cluster, partition)
        owned.last_appended = (await self._append(partition, drafts))[partition]
        offset = owned.state.next_offset  # a journal that has lost its end takes new records below it
        check_cursor(self._settings.topics.journal, partition, offset, offset, owned.last_appended)

    async def _append(self, partition: int, drafts: list[Draft]) -> dict[int, int]:
        with self.health.waiting(partition, f"append to {self._settings.topics.journal}"):
            return await self._appender.append(drafts)

    def _due_for_probe(self, assigned: Mapping[int, Offsets]) -> list[int]:
        """Those that are newly open, or else now and then the one that has been idle longest.

        A partition with records to apply is left out: it is those that must show whether it can commit.
        """
        committed_at = {
            partition: owned.changelog.committed_at
            for partition, owned in self._owned.items()
            if (assigned[partition].end or 0) <= owned.state.next_offset
        }
        if newly_open := [partition for partition, at in committed_at.items() if at is None]:
            return newly_open
        long_ago = time.monotonic() - _PROBE_SECONDS
        idle = sorted((at, partition) for partition, at in committed_at.items() if at and at < long_ago)
        return [partition for _, partition in idle[:1]] if self._probed_at < long_ago else []

    def _check_clusters_belong(self, partition: int, clusters: Iterable[str]) -> None:
        """A cluster in two partitions would have two engines, and each would book the same nodes."""
        for cluster in clusters:
            if (proper := partition_of_cluster(cluster, self._settings.layout.partitions)) != partition:
                raise KafkaProblem(
                    f"topic {self._settings.topics.journal}, partition {partition} has a record of cluster "
                    f"{cluster!r}, which belongs in partition {proper}, so Moorline did not write it; "
                    "take away the other writer's access, and start anew with another --prefix"
                )

    def _due(self, state: PartitionState, may_decide: bool) -> Iterator[Draft]:
        now_us = self._appender.broker_time_us()
        busy = state.busy_clusters()
        for cluster, engine in state.engines.items():
            if cluster in busy:
                continue
            if not (may_decide or engine.unreported_fault):  # a fault must precede the inputs, and decides nothing
                continue
            if own_events := engine.events_to_journal():
                yield own_draft(cluster, *own_events)
            elif engine.policy_change != self._settings.policy:  # also if removed, since its next input may decide
                _warn_of_faults(cluster, engine.policy_change)
                yield own_draft(cluster, self._settings.policy)
            elif now_us is None or state.has_untold_loss(cluster) or _needs_tick(engine, now_us):
                yield own_draft(cluster)

    async def _open(self, partition: int, group_offset: int) -> _Owned:
        self.recovered = False
        settings = self._settings
        changelog = Changelog(settings.connection, settings.topics, partition, self.health)
        try:
            # 1. Fence the last owner.
            await changelog.fence()
            # 2. Read all that it committed, or as a spare the rest of it, and bring the engines there.
            replica = self._replicas.pop(partition, None) or Replica(settings, partition, self._tables)
            state, journal_start, journal_end = await replica.take_over(changelog, group_offset)
        except BaseException:
            await changelog.close()
            raise
        cursor = state.cursor.offset
        owned = _Owned(changelog, state, Checkpointer(settings, partition, state, changelog), cursor)
        self._owned[partition] = owned
        self._check_clusters_belong(partition, state.engines)
        check_cursor(settings.topics.journal, partition, cursor, max(group_offset, journal_start), journal_end)
        log.info("journal partition %d is open at offset %d, clusters: %d", partition, cursor, len(state.engines))
        return owned

    async def _close(self, partition: int) -> None:
        owned = self._owned.pop(partition)
        self._appender.keep_for(self._owned)
        await owned.close()
        for cluster in owned.state.engines:
            self._forget(cluster)
            self._step_log.forget(cluster)
        self._telemetry.set_journal_lag(partition, None)
        owned.state.discard()

    async def _start_over(self, partition: int, fault: Exception) -> None:
        """The engines may be ahead of what was committed, so they go."""
        if refusal := lasting_refusal(fault, f"serve the owner of journal partition {partition}"):
            raise refusal from fault
        log.warning("journal partition %d will be opened again: %s", partition, describe(fault))
        self.recovered = False
        if partition in self._owned:
            await self._close(partition)
        # Time to hear of a new owner, rather than fence it back.
        self._reopen_at[partition] = time.monotonic() + 2 * RETRY_SECONDS

    def _observe(self, outcome: Outcome) -> None:
        for timed in outcome.steps:
            cluster, batch, newest_input_us = timed.taken
            self._step_log.write(timed)
            if timed.is_removed:
                self._forget(cluster)
                continue
            self._telemetry.observe_step(cluster, batch, timed.step, timed.seconds)
            if newest_input_us is not None:
                self._telemetry.observe_input(cluster, newest_input_us)
            self.evictions.note(timed.step.records)
        self._step_log.write_counts()

    def _forget(self, cluster: str) -> None:
        self._telemetry.forget(cluster)
        self.evictions.forget(cluster)


def _must_commit(state: PartitionState) -> bool:
    """The journal is the truth, so rows that are lost with a worker are only made again."""
    if state.changed_at is None:
        return False
    outcome = state.outcome
    return (
        any(timed.step.records or timed.taken.newest_input_us is None for timed in outcome.steps)
        or bool(outcome.turned_away)
        or sum(map(len, outcome.rows.values())) > _MOST_WAITING_ROWS
        or time.monotonic() - state.changed_at > _ROWS_WAIT_SECONDS
    )


def _warn_of_faults(cluster: str, stored: PolicyChange | None) -> None:
    try:
        if stored and stored.config:
            check_config(orjson.loads(stored.config))
    except ConfigError as error:
        log.warning(
            "cluster %r: this worker's policy replaces a stored one, parts of which this release passes over: %s",
            cluster,
            "; ".join(error.faults),
        )


def _needs_tick(engine: Engine, now_us: int) -> bool:
    idle_us = now_us - engine.now_us
    if idle_us < MIN_TICK_GAP_US:
        return False
    wake_us = engine.wake_us
    return (idle_us >= MAX_TICK_GAP_US and not is_removed(engine.cluster)) or (
        wake_us is not None and wake_us <= now_us
    )
