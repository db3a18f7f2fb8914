"""The engines of one journal partition, and the rows from which they can be rebuilt. Nothing here waits for Kafka."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, cast
from urllib.parse import quote, unquote

import msgspec
from aiokafka import ConsumerRecord

from streams.engine.base.stages import Stages
from streams.engine.base.step import Row, Step, Table
from streams.engine.engine import Engine
from streams.pipeline.hooks.tables import DeferredTable
from streams.pipeline.journal.checkpoints import StoredRow
from streams.pipeline.journal.marks import Marks
from streams.pipeline.journal.records import Draft
from streams.pipeline.journal.sequencer import ClusterBatch, Gap, Sequencer
from streams.pipeline.owner.outputs import Outbox
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

_RUN_SECONDS = 0.25  # after which a run takes no further record, so that other partitions are served too

StoredRows = Mapping[str, dict[bytes, bytes]]  # by table and key


class Cursor(msgspec.Struct, rename="camel", omit_defaults=True):
    offset: int
    last_gap: Gap | None = None


class TimedStep(NamedTuple):
    """A batch, what its engine made of it, and how long that took."""

    taken: ClusterBatch
    step: Step
    seconds: float


@dataclass
class Outcome:
    """All that a run changed. None of it is true until one transaction has committed it."""

    steps: list[TimedStep] = field(default_factory=list)
    outbox: Outbox = field(default_factory=Outbox)
    rows: dict[str, dict[bytes, bytes | None]] = field(default_factory=dict)  # by table and key
    turned_away: list[Draft] = field(default_factory=list)
    record_count: int = 0  # how many of the run's records there was time for


class Snapshot(NamedTuple):
    """One partition's state between two batches. Later batches leave it as it is."""

    cursor: int
    marks: dict[str, Marks]
    last_gap: Gap | None
    tables: StoredRows  # other partitions' rows too, since copying is quick and sorting them out is not

    def rows_by_cluster(self) -> dict[str, list[StoredRow]]:
        rows: dict[bytes, list[StoredRow]] = {_key_prefix(cluster): [] for cluster in self.marks}
        for table, of_table in self.tables.items():
            for key, value in of_table.items():
                cut = key.index(b"/") + 1
                if (of_cluster := rows.get(key[:cut])) is not None:
                    of_cluster.append((table, key[cut:].decode(), value))
        return {cluster: rows[_key_prefix(cluster)] for cluster in self.marks}


class PartitionState:
    """An engine's rows are keyed `<cluster>/<key>`, and the pipeline's own `/<partition>/<key>`."""

    def __init__(self, partition: int, tables: Mapping[str, DeferredTable]) -> None:
        self.engines: dict[str, Engine] = {}
        self._sequencer = Sequencer()
        self._tables = tables
        self._own_prefix = b"/%d/" % partition
        self._cursor_key = cursor_key(partition)
        self._marks_prefix = self._own_prefix + b"marks/"

    @property
    def cursor(self) -> int:
        return self._sequencer.cursor

    @property
    def time_us(self) -> int | None:
        """Of the last batch."""
        return max((marks.time_us for marks in self._sequencer.marks.values()), default=None)

    def has_untold_loss(self, cluster: str) -> bool:
        return cluster in self._sequencer.marks and bool(self._sequencer.marks[cluster].untold)

    def snapshot(self) -> Snapshot:
        tables = {name: dict(table.rows) for name, table in self._tables.items()}
        return Snapshot(self.cursor, deepcopy(self._sequencer.marks), self._sequencer.last_gap, tables)

    def restore(self, stored: StoredRows) -> None:
        rows: dict[bytes, list[Row]] = defaultdict(list)
        for name, of_table in stored.items():
            self._tables[name].load(of_table)
            table = cast(Table, name)
            for key, value in of_table.items():
                cluster, _, rest = key.partition(b"/")
                if cluster:
                    rows[cluster].append(Row(table, rest.decode(), value))
                else:
                    self._restore_own(key, value)
        for quoted, of_cluster in rows.items():
            self.engines[unquote(quoted)] = Engine.restore(unquote(quoted), PLUGINS, read_policy, of_cluster)

    def _restore_own(self, key: bytes, value: bytes) -> None:
        if key == self._cursor_key:
            cursor = msgspec.json.decode(value, type=Cursor)
            self._sequencer.cursor, self._sequencer.last_gap = cursor.offset, cursor.last_gap
        else:
            cluster = key.removeprefix(self._marks_prefix).decode()
            self._sequencer.marks[cluster] = msgspec.json.decode(value, type=Marks)

    def apply(self, records: Iterable[tuple[ConsumerRecord, Draft | None]]) -> Stages[Outcome]:
        """Each journal record comes with its draft, if this worker still has that."""
        outcome = Outcome()
        cursor_before, deadline = self.cursor, time.monotonic() + _RUN_SECONDS
        for record, draft in records:
            if taken := self._sequencer.take(record, draft):
                timed = yield from self._step(taken)
                outcome.steps.append(timed)
                outcome.outbox.add(taken.cluster, timed.step.records)
            outcome.record_count += 1
            if time.monotonic() > deadline:
                break
        outcome.turned_away, self._sequencer.turned_away = self._sequencer.turned_away, []
        if self.cursor != cursor_before:
            self._write_progress()
            outcome.rows = {name: table.take_changes() for name, table in self._tables.items()}
        return outcome

    def _step(self, taken: ClusterBatch) -> Stages[TimedStep]:
        if taken.cluster not in self.engines:
            self.engines[taken.cluster] = Engine(taken.cluster, PLUGINS, read_policy)
        started = time.perf_counter()
        step = yield from self.engines[taken.cluster].step_in_stages(taken.batch)
        seconds = time.perf_counter() - started
        self._write_rows(_key_prefix(taken.cluster), step.rows)
        return TimedStep(taken, step, seconds)

    def _write_rows(self, prefix: bytes, rows: list[Row]) -> None:
        for name, of_table in groupby(rows, itemgetter(0)):
            self._tables[name].write({prefix + key.encode(): value for _, key, value in of_table})

    def _write_progress(self) -> None:
        progress = self._tables["progress"]
        clusters, self._sequencer.changed = self._sequencer.changed, set()
        for cluster in clusters:
            progress[self._marks_prefix + cluster.encode()] = msgspec.json.encode(self._sequencer.marks[cluster])
        progress[self._cursor_key] = self.cursor_row()

    def cursor_row(self) -> bytes:
        return msgspec.json.encode(Cursor(self.cursor, self._sequencer.last_gap))

    def discard(self) -> None:
        prefixes = (self._own_prefix, *map(_key_prefix, self.engines))
        for table in self._tables.values():
            table.unload(prefixes)
        had_engines, self.engines = bool(self.engines), {}
        if had_engines:
            gc.collect()  # an engine has circular references, and full collections are very rare


def cursor_key(partition: int) -> bytes:
    return b"/%d/cursor" % partition


def _key_prefix(cluster: str) -> bytes:
    return quote(cluster, safe="").encode() + b"/"
