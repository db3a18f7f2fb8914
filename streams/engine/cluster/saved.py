"""An engine's rows, read back and made to agree with one another."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from streams.engine.base.step import Row, Table
from streams.engine.state.entities import PodState, Progress
from streams.model.base.objects import Object
from streams.model.codec.writing import read_object
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Pod
from streams.model.kinds.registry import KINDS
from streams.model.records import Allocation

POD_PREFIX = "pod/"
CLOCK_KEY = "clock"

RowKey = tuple[Table, str]


class Load(Struct, rename="camel", omit_defaults=True, gc=False):
    """A pod's row in the `load-cache` table. With `decision`, it is also the placement's hold."""

    node: str
    load_time_us: int
    decision: str = ""
    allocations: tuple[Allocation, ...] = ()


class Clock(Struct, rename="camel"):
    now_us: int = -(2**62)
    records_sent: int = 0
    missed_changes: bool = False  # changes went by while the cluster was paused
    evictions_put_off: bool = False  # a plan was dropped because further inputs were waiting
    is_from_files: bool = False  # no worker wrote this history, so no real binder depends on it


_decode_load = json.Decoder(Load).decode
_decode_progress = json.Decoder(Progress).decode


@dataclass(slots=True)
class Saved:
    clock: Clock = field(default_factory=Clock)
    objects: list[Object] = field(default_factory=list)
    pod_sources: dict[str, bytes] = field(default_factory=dict)  # as in `PodState.source`
    loads: dict[str, Load] = field(default_factory=dict)
    progress: dict[str, Progress] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    unreadable: dict[RowKey, str] = field(default_factory=dict)  # each with the cause
    mended: set[str] = field(default_factory=set)  # the keys of the pods whose rows must be written anew

    def row_keys(self) -> list[RowKey]:
        """Of all but the clock and the notes."""
        keys: list[RowKey] = [("objects", f"{each.kind}/{each.key}") for each in self.objects]
        keys += [("load-cache", key) for key in self.loads]
        return keys + [("progress", POD_PREFIX + key) for key in self.progress]


def read_rows(rows: Iterable[Row]) -> Saved:
    saved = Saved()
    for table, key, value in rows:
        if value is None:
            continue
        try:
            if table == "objects":
                kind = key.partition("/")[0]
                if kind in KINDS:  # a row of any other kind stays in its table, for the later release that wrote it
                    saved.objects.append(stored := read_object(kind, value))
                    if isinstance(stored, Pod) and stored.shape.controller:
                        saved.pod_sources[stored.key] = value
            elif table == "load-cache":
                saved.loads[key] = _decode_load(value)
            elif key.startswith(POD_PREFIX):
                saved.progress[key.removeprefix(POD_PREFIX)] = _decode_progress(value)
            elif key == CLOCK_KEY:
                saved.clock = json.decode(value, type=Clock)
            else:
                saved.notes[key] = json.decode(value)
        except Exception as error:
            saved.unreadable[table, key] = str(error)
    _mend(saved)
    return saved


def saved_from_memory(clock: Clock, objects: Iterable[Object], pods: Iterable[PodState]) -> Saved:
    """What the rows will say once the step at hand has ended, apart from the notes."""
    saved = Saved(clock, list(objects))
    for pod in pods:
        saved.objects.append(pod.object)
        saved.pod_sources[pod.key] = pod.source
        # A fault may have come while a bound pod was off its node.
        node_name = pod.node.name if pod.node else pod.object.node_name
        if node_name and not (pod.pending or pod.object.finished):
            saved.loads[pod.key] = Load(node_name, pod.load_time_us, pod.decision_id, pod.allocations)
        if pod.progress:
            saved.progress[pod.key] = pod.progress
    _mend(saved)
    return saved


def _mend(saved: Saved) -> None:
    """A broker that has missed a deletion brings that row back, with no regard for the rows that went with it."""
    pods = {each.key: each for each in saved.objects if isinstance(each, Pod)}
    for key in (saved.loads.keys() | saved.progress.keys()) - pods.keys():
        _drop_orphan(saved, key)
    node_names = {each.name for each in saved.objects if isinstance(each, Node)}
    for key, pod in pods.items():
        load, progress = saved.loads.get(key), saved.progress.get(key)
        if (true_load := _true_load(pod, load, progress, saved.clock.now_us, node_names)) is not load:
            saved.mended.add(key)
            if true_load:
                saved.loads[key] = true_load
            else:
                del saved.loads[key]
        if progress and _mend_progress(pod, true_load, progress, node_names):
            saved.mended.add(key)


def _drop_orphan(saved: Saved, key: str) -> None:
    load, progress = saved.loads.pop(key, None), saved.progress.pop(key, None)
    cause = saved.unreadable.get(("objects", f"{Pod.kind}/{key}"))
    if cause is None:
        saved.mended.add(key)
        return
    if load:  # a release that can read the pod will want them
        saved.unreadable["load-cache", key] = cause
    if progress:
        saved.unreadable["progress", POD_PREFIX + key] = cause


def _true_load(
    pod: Pod, load: Load | None, progress: Progress | None, now_us: int, node_names: set[str]
) -> Load | None:
    if pod.finished:
        return None
    if pod.node_name:
        if load and load.node == pod.node_name:
            return replace(load, decision="") if load.decision else load
        return Load(pod.node_name, now_us if pod.scheduled_us is None else pod.scheduled_us)
    if not (load and load.decision and load.node in node_names):
        return None
    # A hold that ended was followed by a wait, or by another hold that took its row.
    since_us = progress.waiting_since_us if progress else None
    return None if since_us is not None and since_us > load.load_time_us else load


def _mend_progress(pod: Pod, load: Load | None, progress: Progress, node_names: set[str]) -> bool:
    """Returns whether it changed anything."""
    before = copy(progress)
    if load or pod.finished or pod.terminating or pod.gated:
        progress.end_wait()
        progress.nomination = None
    elif progress.nomination and progress.nomination.node not in node_names:
        progress.nomination = None
    if load is None:
        progress.departure, progress.spared_until_us, progress.spared_for = None, None, ""
    return progress != before
