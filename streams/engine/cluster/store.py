"""The rows behind an engine: which ones a step changed, and how each is written.

Whatever can decide an output is in a row. Everything else is a cache that `Engine.restore` works out again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, json

from streams.engine.base.step import Row
from streams.engine.state.entities import PodState, Progress
from streams.model.base.objects import Object
from streams.model.codec.writing import read_object
from streams.model.kinds.registry import KINDS

_POD_PREFIX = "pod/"
_CLOCK_KEY = "clock"
_NO_PROGRESS = Progress()

_encode = json.Encoder().encode
_decode_progress = json.Decoder(Progress).decode


class Load(Struct, rename="camel", omit_defaults=True, gc=False):
    """A pod's row in the `load-cache` table. With `decision`, it is also the placement's hold."""

    node: str
    load_time_us: int
    decision: str = ""


class Clock(Struct, rename="camel"):
    now_us: int = -(2**62)
    records_sent: int = 0
    missed_changes: bool = False  # changes went by while the cluster was paused


@dataclass(slots=True)
class Saved:
    """An engine's rows, read back."""

    clock: Clock = field(default_factory=Clock)
    objects: list[Object] = field(default_factory=list)
    loads: dict[str, Load] = field(default_factory=dict)
    progress: dict[str, Progress] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


def read_rows(rows: Iterable[Row]) -> Saved:
    saved = Saved()
    decode_load = json.Decoder(Load).decode
    for table, key, value in rows:
        if value is None:
            continue
        if table == "objects":
            kind = key.partition("/")[0]
            if kind in KINDS:  # a row of any other kind stays in its table, for the later release that wrote it
                saved.objects.append(read_object(kind, value))
        elif table == "load-cache":
            saved.loads[key] = decode_load(value)
        elif key.startswith(_POD_PREFIX):
            saved.progress[key.removeprefix(_POD_PREFIX)] = _decode_progress(value)
        elif key == _CLOCK_KEY:
            saved.clock = json.decode(value, type=Clock)
        else:
            saved.notes[key] = json.decode(value)
    return saved


class Store:
    def __init__(self, saved: Saved) -> None:
        self.clock = saved.clock
        self.loads_changed: set[str] = set()
        self.progress_changed: set[str] = set()
        self._objects_changed: dict[str, bytes | None] = {}
        self._notes = saved.notes
        self._notes_changed: dict[str, dict[str, Any] | None] = {}
        # Known, so that no tombstone is sent for a row that never existed.
        self._pods_with_progress = set(saved.progress)

    def put_object(self, kind: str, key: str, source: bytes | None) -> None:
        self._objects_changed[f"{kind}/{key}"] = source

    def note(self, key: str) -> Any:
        """A note is a small JSON object that the feed or a plugin needs to outlive a restart."""
        return self._notes.get(key)

    def notes_under(self, prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): self._notes[key] for key in sorted(self._notes) if key.startswith(prefix)}

    def put_note(self, key: str, value: dict[str, Any] | None) -> None:
        if self._notes.get(key) == value:
            return
        if value is None:
            del self._notes[key]
        else:
            self._notes[key] = value
        self.write_note(key, value)

    def take_notes_under(self, prefix: str) -> dict[str, Any]:
        """For an owner that keeps very many in a smaller form, and changes them with `write_note`."""
        notes = self.notes_under(prefix)
        for name in notes:
            del self._notes[prefix + name]
        return notes

    def write_note(self, key: str, value: dict[str, Any] | None) -> None:
        """Changes the row, and keeps no copy."""
        self._notes_changed[key] = value

    def take_rows(self, pods: dict[str, PodState]) -> list[Row]:
        rows = [Row("objects", key, source) for key, source in self._objects_changed.items()]
        rows += [Row("load-cache", key, _load_value(pods.get(key))) for key in sorted(self.loads_changed)]
        rows += self._progress_rows(pods)
        rows += self._note_rows()
        rows.append(Row("progress", _CLOCK_KEY, _encode(self.clock)))
        self.forget_changes()
        return rows

    def forget_changes(self) -> None:
        for changed in (self._objects_changed, self.loads_changed, self.progress_changed, self._notes_changed):
            changed.clear()

    def _note_rows(self) -> Iterable[Row]:
        """Keys that share a note share its bytes, which the tables keep."""
        encoded: dict[int, bytes | None] = {id(None): None}
        for key in sorted(self._notes_changed):
            note = self._notes_changed[key]
            if id(note) not in encoded:
                encoded[id(note)] = _encode(note)
            yield Row("progress", key, encoded[id(note)])

    def _progress_rows(self, pods: dict[str, PodState]) -> Iterable[Row]:
        for key in sorted(self.progress_changed):
            state = pods.get(key)
            if state and state.progress == _NO_PROGRESS:
                state.progress = None
            if state and state.progress:
                self._pods_with_progress.add(key)
                yield Row("progress", _POD_PREFIX + key, _encode(state.progress))
            elif key in self._pods_with_progress:
                self._pods_with_progress.remove(key)
                yield Row("progress", _POD_PREFIX + key, None)


def _load_value(state: PodState | None) -> bytes | None:
    if state is None or state.node is None:
        return None
    return _encode(Load(state.node.name, state.load_time_us, state.decision_id))
