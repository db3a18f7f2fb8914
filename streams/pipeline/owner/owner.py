"""Owns journal partitions: opens them, applies their runs, and appends their ticks and policy."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import orjson
from aiokafka import TopicPartition

from streams.engine.base.step import Gauge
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
from streams.pipeline.owner.state import Outcome, PartitionState, cursor_key
from streams.pipeline.pacing import EngineThread
from streams.pipeline.rounds.run import Offsets, Run, Waiting
from streams.pipeline.settings import HEARTBEAT_SECONDS, Settings
from streams.policy import ConfigError, check_config
from streams.telemetry import Telemetry

log = logging.getLogger(__name__)
T = TypeVar("T")

# A cluster whose clock has stood this long gets a tick once its engine has asked for one,
MIN_TICK_GAP_US = SECOND_US // 4
# and after this long it gets one anyway, so that the ages in its metrics keep growing.
MAX_TICK_GAP_US = 30 * SECOND_US

_BUSY_SECONDS = 0.05  # after a run, for which the next is expected
_PROBE_SECONDS = 5  # between the commits with which an idle worker shows that it still can


@dataclass
class _Owned:
    changelog: Changelog
    state: PartitionState
    checkpointer: Checkpointer
    last_appended: int = -1  # the offset of this owner's last tick or policy
    in_doubt: bool = False  # whether its changelogs may have lost rows since they were read

    async def close(self) -> None:
        await self.checkpointer.stop()
        await self.changelog.close()


class Owner:
    """A worker has one, for all the journal partitions that the group has assigned to it."""

    def __init__(
        self, settings: Settings, tables: Mapping[str, DeferredTable], appender: Appender, telemetry: Telemetry
    ) -> None:
        self._settings = settings
        self._tables = tables
        self._appender = appender
        self._telemetry = telemetry
        self._owned: dict[int, _Owned] = {}
        self._lock = asyncio.Lock()
        self._thread = EngineThread()
        self._applied_at = 0.0
        self._probed_at = 0.0
        self._assigned: set[int] = set()
        self.health = KafkaHealth()
        self.recovered = False  # whether every assigned partition is open

    async def apply(self, run: Run) -> bool:
        """Applies a run of the journal exactly once. False if it must be fetched again."""
        partition = run.partition.partition
        async with self._lock:
            try:
                # 1. Unless the partition is open: fence its last owner, then rebuild its engines from the tables.
                owned = await self._open_at(partition, run.records[0].offset)

                # 2. Step the engines, in memory, with as many records as there is time for.
                records = ((record, self._appender.take_draft(partition, record.offset)) for record in run.records)
                outcome = await self._thread.run_if_long(owned.state.apply(records))
                run.cut(outcome.record_count)
                self._check_clusters_belong(partition, (timed.taken.cluster for timed in outcome.steps))

                # 3. Pass on the inputs of clusters that have no room, before the cursor moves past them for good.
                if outcome.turned_away:
                    await self._append(partition, outcome.turned_away)

                # 4. Commit the rows, the cursor and the records out, in one transaction.
                if outcome.rows:
                    await owned.changelog.commit(outcome)
            except KAFKA_FAULTS as fault:
                await self._start_over(partition, fault)
                return False

        # 5. Only what is committed is counted and logged.
        self._observe(outcome)
        self._applied_at = time.monotonic()
        return True

    async def tend(self, assigned: Mapping[int, Offsets], waiting: Waiting | None) -> None:
        """Follows the assignment, with or without input, and appends what the clusters are due.

        With no `waiting`, too little is known of the inputs to let any cycle run.
        """
        async with self._lock:
            for partition in self._owned.keys() - assigned.keys():
                await self._close(partition)
                log.info("journal partition %d has moved to another worker", partition)
            self._assigned = set(assigned)
            self._appender.keep_for(assigned)
            self.health.keep_for(assigned)
            try:
                for partition, offsets in sorted(assigned.items()):
                    await self._tend_partition(partition, offsets, waiting)
                for partition in self._due_for_probe(assigned):
                    await self._probe(partition)
            except KAFKA_FAULTS as fault:
                await self._start_over(partition, fault)
                return  # the assignment may be out of date by now
            self.recovered = True

    async def read_gauges(self) -> dict[str, list[Gauge]]:
        return await self.read(lambda engines: {name: engine.gauges() for name, engine in engines.items()})

    async def read(self, look: Callable[[Mapping[str, Engine]], T]) -> T:
        """`look` gets the engines by cluster, between two runs. The next run waits for it."""
        async with self._lock:
            engines = {name: engine for owned in self._owned.values() for name, engine in owned.state.engines.items()}
            return await self._thread.run(lambda: look(engines))

    @property
    def is_busy(self) -> bool:
        return time.monotonic() - self._applied_at < _BUSY_SECONDS

    def owns(self, partition: int) -> bool:
        return partition in self._owned

    def is_recovering(self, cluster: str) -> bool:
        """Whether the cluster's partition is assigned to this worker, and not open."""
        partition = partition_of_cluster(cluster, self._settings.layout.partitions)
        return partition in self._assigned and partition not in self._owned

    def least_changelog_ends(self) -> dict[TopicPartition, int]:
        return {each: end for owned in self._owned.values() for each, end in owned.changelog.least_ends.items()}

    def read_again(self, partition: int) -> None:
        """Has the next round open the partition anew, which finds out whether its tables are whole."""
        if partition in self._owned:
            self._owned[partition].in_doubt = True

    async def stop(self) -> None:
        self.recovered = False
        await asyncio.gather(*(owned.close() for owned in self._owned.values()))
        self._thread.stop()

    async def _tend_partition(self, partition: int, offsets: Offsets, waiting: Waiting | None) -> None:
        owned = await self._open_at(partition, offsets.committed)
        if offsets.end is not None:
            self._telemetry.set_journal_lag(partition, max(0, offsets.end - owned.state.cursor))
        await owned.checkpointer.tend()
        # Waiting for its last word to come back keeps an owner from saying it twice. It also means that a fenced
        # owner, whose configuration may differ, learns of the fence before it can append again.
        if owned.state.cursor > owned.last_appended and (drafts := list(self._due(owned.state, waiting is not None))):
            for draft in drafts:
                draft.record.behind = waiting is not None and waiting.concerns(draft.record.cluster, partition)
            owned.last_appended = (await self._append(partition, drafts))[partition]
            cursor = owned.state.cursor  # a journal that has lost its end takes new records below it
            check_cursor(self._settings.topics.journal, partition, cursor, cursor, owned.last_appended)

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
            if (assigned[partition].end or 0) <= owned.state.cursor
        }
        if newly_open := [partition for partition, at in committed_at.items() if at is None]:
            return newly_open
        long_ago = time.monotonic() - _PROBE_SECONDS
        idle = sorted((at, partition) for partition, at in committed_at.items() if at and at < long_ago)
        return [partition for _, partition in idle[:1]] if self._probed_at < long_ago else []

    async def _probe(self, partition: int) -> None:
        """Commits the cursor as it stands."""
        owned = self._owned[partition]
        await owned.changelog.commit(Outcome(rows={"progress": {cursor_key(partition): owned.state.cursor_row()}}))
        self._probed_at = time.monotonic()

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
        for cluster, engine in state.engines.items():
            if not (may_decide or engine.unreported_fault):  # a fault must precede the inputs, and decides nothing
                continue
            if own_events := engine.events_to_journal():
                yield own_draft(cluster, *own_events)
            elif engine.policy_change != self._settings.policy:
                _warn_of_faults(cluster, engine.policy_change)
                yield own_draft(cluster, self._settings.policy)
            elif now_us is None or state.has_untold_loss(cluster) or _needs_tick(engine, now_us):
                yield own_draft(cluster)

    async def _open_at(self, partition: int, offset: int) -> _Owned:
        """`offset` is where the group has come to. If that is beyond the cursor, another worker had the partition."""
        owned = self._owned.get(partition)
        if owned and (offset > owned.state.cursor or owned.in_doubt):
            await self._close(partition)
        if partition not in self._owned:
            await self._open(partition, offset)
        return self._owned[partition]

    async def _open(self, partition: int, offset: int) -> None:
        self.recovered = False
        changelog = Changelog(self._settings.connection, self._settings.topics, partition, self.health)
        state = PartitionState(partition, self._tables)
        self._owned[partition] = _Owned(changelog, state, Checkpointer(self._settings, partition, state, changelog))
        stored = await changelog.fence_and_read(offset)
        await self._thread.run(lambda: state.restore(stored.rows))
        self._check_clusters_belong(partition, state.engines)
        next_offset = max(offset, stored.journal_start)
        check_cursor(self._settings.topics.journal, partition, state.cursor, next_offset, stored.journal_end)
        log.info("journal partition %d is open at offset %d, clusters: %d", partition, state.cursor, len(state.engines))

    async def _close(self, partition: int) -> None:
        owned = self._owned.pop(partition)
        self._appender.keep_for(self._owned)
        await owned.close()
        for cluster in owned.state.engines:
            self._telemetry.forget(cluster)
        self._telemetry.set_journal_lag(partition, None)
        await self._thread.run(owned.state.discard)

    async def _start_over(self, partition: int, fault: Exception) -> None:
        """The engines may be ahead of what was committed, so they go."""
        if refusal := lasting_refusal(fault, f"serve the owner of journal partition {partition}"):
            raise refusal from fault
        log.warning("journal partition %d will be opened again: %s", partition, describe(fault))
        self.recovered = False
        if partition in self._owned:
            await self._close(partition)
        await asyncio.sleep(2 * HEARTBEAT_SECONDS)  # to hear of a new owner, rather than fence it back

    def _observe(self, outcome: Outcome) -> None:
        for (cluster, batch, newest_input_us), step, seconds in outcome.steps:
            self._telemetry.observe_step(cluster, batch, step, seconds)
            if newest_input_us is not None:
                self._telemetry.observe_input(cluster, newest_input_us)
            for warning in step.warnings:
                log.warning("cluster %r: %s", cluster, warning)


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
    return idle_us >= MAX_TICK_GAP_US or (wake_us is not None and wake_us <= now_us)
