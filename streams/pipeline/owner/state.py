"""The engines of one journal partition, and the rows from which they can be rebuilt. It never waits for Kafka."""

import asyncio
import gc
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar, cast
from urllib.parse import unquote

import msgspec
from aiokafka import ConsumerRecord

from streams.engine.apply.feed import is_removed, stored_pause_causes
from streams.engine.base.stages import Stages
from streams.engine.base.step import Row, Step, Table
from streams.engine.engine import Engine
from streams.pipeline.hooks.tables import DeferredTable
from streams.pipeline.journal.checkpoints import StoredRow
from streams.pipeline.journal.formats import key_prefix
from streams.pipeline.journal.marks import Marks
from streams.pipeline.journal.records import Draft
from streams.pipeline.journal.sequencer import ClusterBatch, Gap, Sequencer
from streams.pipeline.owner.outputs import Outbox
from streams.pipeline.pacing import Lane
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

_RUN_SECONDS = 0.25  # after which a run takes no further record and waits for no step, so that others are served too
_MOST_WAITING_EVENTS = 20_000  # before the engines of one partition

T = TypeVar("T")
StoredRows = Mapping[str, dict[bytes, bytes]]  # by table and key


class Cursor(msgspec.Struct, rename="camel", omit_defaults=True):
    offset: int  # all below is applied
    last_gap: Gap | None = None
    ahead: dict[str, int] = {}  # the same for each cluster that has passed another's long cycle


class TimedStep(NamedTuple):
    """A batch, what its engine made of it, and how long that took."""

    taken: ClusterBatch
    step: Step
    seconds: float
    pause_causes: Sequence[str] = ()  # after the step
    is_removed: bool = False  # likewise


@dataclass
class Outcome:
    """All that has changed since the last transaction. None of it is true until the next has committed it."""

    steps: list[TimedStep] = field(default_factory=list)
    outbox: Outbox = field(default_factory=Outbox)
    rows: dict[str, dict[bytes, bytes | None]] = field(default_factory=dict)  # by table and key
    turned_away: list[Draft] = field(default_factory=list)


class Snapshot(NamedTuple):
    """One partition's state between two batches. Later batches leave it as it is."""

    cursor: int
    marks: dict[str, Marks]
    last_gap: Gap | None
    tables: StoredRows  # other partitions' rows too, since copying is quick and sorting them out is not

    def rows_by_cluster(self) -> dict[str, list[StoredRow]]:
        rows: dict[bytes, list[StoredRow]] = {key_prefix(cluster): [] for cluster in self.marks}
        for table, of_table in self.tables.items():
            for key, value in of_table.items():
                cut = key.index(b"/") + 1
                if (of_cluster := rows.get(key[:cut])) is not None:
                    of_cluster.append((table, key[cut:].decode(), value))
        return {cluster: rows[key_prefix(cluster)] for cluster in self.marks}


@dataclass(slots=True)
class _Passed:
    """A journal record that the sequencer has taken, and what may be stored once all up to it are applied."""

    cursor: Cursor
    marks: list[tuple[bytes, bytes]]  # the rows that it changed
    is_applied: bool = True


class PartitionState:
    """An engine's rows are keyed `<cluster>/<key>`, and the pipeline's own `/<partition>/<key>`.

    Records are sequenced in order, but each cluster's batches are stepped in a lane of its own. The stored cursor and
    marks stay at the first batch that has not ended. After a restart, the clusters that were ahead skip what they had.
    """

    def __init__(self, partition: int, tables: Mapping[str, DeferredTable]) -> None:
        self.engines: dict[str, Engine] = {}  # one that is in `busy_clusters` is only for `read`
        self.cursor = Cursor(0)
        self.outcome = self._new_outcome(tables)
        self.changed_at: float | None = None  # when the outcome got its first change
        self._sequencer = Sequencer()
        self._tables = tables
        self._lanes: dict[str, Lane] = defaultdict(Lane)  # by cluster
        self._passed: deque[_Passed] = deque()  # from the cursor on
        self._stepped: deque[tuple[TimedStep, _Passed]] = deque()  # as the lanes end them, on any thread
        self._waiting_events = 0
        self._own_prefix = b"/%d/" % partition
        self._cursor_key = cursor_key(partition)
        self._marks_prefix = self._own_prefix + b"marks/"

    @property
    def next_offset(self) -> int:
        return self._sequencer.cursor

    @property
    def is_settled(self) -> bool:
        """Whether every cluster has come to the next offset, and no further."""
        return not (self._passed or self.cursor.ahead)

    @property
    def is_full(self) -> bool:
        return self._waiting_events > _MOST_WAITING_EVENTS

    def busy_clusters(self) -> set[str]:
        """Also those whose step has ended since the last `collect`, or the next round might be long in coming."""
        ended = {timed.taken.cluster for timed, _ in self._stepped.copy()}  # a lane's thread may be adding one
        return ended.union(cluster for cluster, lane in self._lanes.items() if lane.on_thread)

    @property
    def time_us(self) -> int | None:
        """Of the last batch."""
        return max((marks.time_us for marks in self._sequencer.marks.values()), default=None)

    def has_untold_loss(self, cluster: str) -> bool:
        return cluster in self._sequencer.marks and bool(self._sequencer.marks[cluster].untold)

    def newest_input_us(self, cluster: str) -> int | None:
        marks = self._sequencer.marks.get(cluster, Marks())
        return max((mark.timestamp_ms * 1000 for mark in marks.sources.values()), default=None)

    def snapshot(self) -> Snapshot:
        """Only while it is settled."""
        tables = {name: dict(table.rows) for name, table in self._tables.items()}
        return Snapshot(self.next_offset, deepcopy(self._sequencer.marks), self._sequencer.last_gap, tables)

    async def restore(self, stored: StoredRows) -> None:
        self.engines = await asyncio.to_thread(self._restore_engines, stored)
        for name, of_table in stored.items():
            self._tables[name].rows.update(of_table)

    def _restore_engines(self, stored: StoredRows) -> dict[str, Engine]:
        rows: dict[bytes, list[Row]] = defaultdict(list)
        for name, of_table in stored.items():
            table = cast(Table, name)
            for key, value in of_table.items():
                cluster, _, rest = key.partition(b"/")
                if cluster:
                    rows[cluster].append(Row(table, rest.decode(), value))
                else:
                    self._restore_own(key, value)
        return {
            unquote(name): Engine.restore(unquote(name), PLUGINS, read_policy, rows[name], keeps_choices=True)
            for name in rows
        }

    def _restore_own(self, key: bytes, value: bytes) -> None:
        if key == self._cursor_key:
            self.cursor = read_cursor(value)
            self._sequencer.cursor, self._sequencer.last_gap = self.cursor.offset, self.cursor.last_gap
        else:
            cluster = key.removeprefix(self._marks_prefix).decode()
            self._sequencer.marks[cluster] = msgspec.json.decode(value, type=Marks)

    async def apply(self, records: Iterable[tuple[ConsumerRecord, Draft | None]], on_loop_seconds: float) -> int:
        """Returns how many there was time for. Each journal record comes with its draft, if this worker has that."""
        began_at, count = time.monotonic(), 0
        for record, draft in records:
            self._take(record, draft, began_at + on_loop_seconds)
            count += 1
            if self.is_full or time.monotonic() > began_at + _RUN_SECONDS:
                break
        await self.await_steps(but_older_than_seconds=_RUN_SECONDS)
        return count

    async def await_steps(self, but_older_than_seconds: float | None = None) -> None:
        lanes, timeout_seconds = [lane for lane in self._lanes.values() if lane.on_thread], but_older_than_seconds
        if timeout_seconds is not None:
            lanes = [lane for lane in lanes if lane.moved_at > time.monotonic() - timeout_seconds]
        if lanes:
            await asyncio.wait([lane.on_thread for lane in lanes if lane.on_thread], timeout=timeout_seconds)
        self.collect()

    def _take(self, record: ConsumerRecord, draft: Draft | None, on_loop_until: float) -> None:
        sequencer = self._sequencer
        if record.offset < sequencer.cursor:
            return
        taken = sequencer.take(record, draft)
        changed, sequencer.changed = sequencer.changed, set()
        marks = [(self._marks_prefix + name.encode(), _encode(sequencer.marks[name])) for name in changed]
        passed = _Passed(Cursor(sequencer.cursor, sequencer.last_gap), marks)
        self._passed.append(passed)
        if taken and record.offset >= self.cursor.ahead.get(taken.cluster, 0):
            if taken.cluster not in self.engines:
                self.engines[taken.cluster] = Engine(taken.cluster, PLUGINS, read_policy, keeps_choices=True)
            passed.is_applied = False
            self._waiting_events += 1 + len(taken.batch.events)
            self._lanes[taken.cluster].run(self._step(self.engines[taken.cluster], taken, passed), on_loop_until)

    def _step(self, engine: Engine, taken: ClusterBatch, passed: _Passed) -> Stages[None]:
        started = time.perf_counter()
        step = yield from engine.step_in_stages(taken.batch)
        seconds = time.perf_counter() - started
        self._stepped.append(
            (TimedStep(taken, step, seconds, stored_pause_causes(engine.cluster), is_removed(engine.cluster)), passed)
        )

    def collect(self) -> None:
        """Writes the steps that have ended to the tables and the outcome, and moves the cursor as far as it may go."""
        if not self._passed:
            return
        for lane in self._lanes.values():
            lane.check()
        cursor, ahead = self.cursor, dict(self.cursor.ahead)
        while self._stepped:
            timed, passed = self._stepped.popleft()
            self._write_step(timed)
            passed.is_applied, ahead[timed.taken.cluster] = True, passed.cursor.offset
        while self._passed and self._passed[0].is_applied:
            passed = self._passed.popleft()
            self._tables["progress"].write(passed.marks, self.outcome.rows["progress"])
            cursor = passed.cursor
        cursor = Cursor(cursor.offset, cursor.last_gap, {name: at for name, at in ahead.items() if at > cursor.offset})
        if cursor != self.cursor:
            self.cursor, self.changed_at = cursor, self.changed_at or time.monotonic()
        self.outcome.turned_away += self._sequencer.turned_away
        self._sequencer.turned_away.clear()

    def _write_step(self, timed: TimedStep) -> None:
        self.outcome.steps.append(timed)
        self._waiting_events -= 1 + len(timed.taken.batch.events)
        prefix = key_prefix(timed.taken.cluster)
        for name, of_table in groupby(timed.step.rows, itemgetter(0)):
            rows = ((prefix + key.encode(), value) for _, key, value in of_table)
            self._tables[name].write(rows, self.outcome.rows[name])

    def take_outcome(self) -> Outcome:
        """Its last row is the cursor, even if nothing has changed. Its outbox is the caller's to fill."""
        outcome, self.outcome, self.changed_at = self.outcome, self._new_outcome(self._tables), None
        row = _encode(self.cursor)
        self._tables["progress"].rows[self._cursor_key] = outcome.rows["progress"][self._cursor_key] = row
        return outcome

    @staticmethod
    def _new_outcome(tables: Iterable[str]) -> Outcome:
        return Outcome(rows={name: {} for name in tables})

    def holds(self, table: str, rows: Mapping[bytes, bytes | None]) -> bool:
        stored = self._tables[table].rows
        return all(stored.get(key) == value for key, value in rows.items())

    async def read(self, cluster: str, look: Callable[[Engine], T]) -> T | None:
        """`look` gets the engine between two steps, and the next waits for it. None if there is no engine by then."""
        engine = self.engines.get(cluster)
        return await self._lanes[cluster].read(lambda: look(engine)) if engine else None

    async def glance(self, cluster: str, look: Callable[[Engine], T]) -> T | None:
        """Like `read`, for a look of milliseconds. An idle engine is spared the thread, and so stays idle."""
        engine = self.engines.get(cluster)
        return look(engine) if engine and not self._lanes[cluster].on_thread else await self.read(cluster, look)

    def keep_up(self) -> bool:
        """Gives one idle engine a few milliseconds for work that would stall a later step. False if none has any."""
        return self.is_settled and any(
            engine.keep_up() for cluster, engine in self.engines.items() if not self._lanes[cluster].on_thread
        )

    def stop(self) -> None:
        for lane in self._lanes.values():
            lane.close()

    def discard(self) -> None:
        self.stop()
        prefixes, had_engines = (self._own_prefix, *map(key_prefix, self.engines)), bool(self.engines)
        self.engines, self._lanes = {}, {}
        for table in self._tables.values():
            table.unload(prefixes)
        if had_engines:
            gc.collect()  # an engine has circular references, and full collections are very rare


_encode = msgspec.json.Encoder().encode
read_cursor = msgspec.json.Decoder(Cursor).decode


def cursor_key(partition: int) -> bytes:
    return b"/%d/cursor" % partition
