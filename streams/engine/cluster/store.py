"""The rows behind an engine: which ones a step changed, and how each is written.

Whatever can decide an output is in a row. Everything else is a cache that `Engine.restore` works out again.
"""

from collections.abc import Container, Iterable
from typing import Any

from msgspec import json

from streams.engine.base.step import Row
from streams.engine.cluster.saved import CLOCK_KEY, POD_PREFIX, Load, RowKey, Saved
from streams.engine.state.entities import PodState, Progress

_NO_PROGRESS = Progress()

_encode = json.Encoder().encode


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
        self.unreadable = saved.unreadable  # they stay in their tables until they are written anew or dropped
        self._dropped: list[RowKey] = []

    def rewrite(self, pod_keys: set[str]) -> None:
        for keys in (self.loads_changed, self.progress_changed, self._pods_with_progress):
            keys.update(pod_keys)

    def disown_notes(self, cause: str, but: Container[str] = ()) -> None:
        """Treats them as unreadable."""
        for key in [key for key in self._notes if key not in but]:
            self.unreadable["progress", key] = cause
            del self._notes[key]

    def drop_unreadable(self, keys: Iterable[RowKey]) -> None:
        self._dropped += [key for key in list(keys) if self.unreadable.pop(key, None) is not None]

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
            _encode(value)  # so that a note which cannot be written fails its author, and not the end of the step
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
        rows.append(Row("progress", CLOCK_KEY, _encode(self.clock)))
        self.forget_changes()
        return self._with_dropped(rows) if self.unreadable or self._dropped else rows

    def _with_dropped(self, rows: list[Row]) -> list[Row]:
        """The deletions come first, so that a row which was written anew stands."""
        for table, key, _ in rows:
            self.unreadable.pop((table, key), None)
        dropped, self._dropped = self._dropped, []
        return [*(Row(table, key, None) for table, key in dropped), *rows]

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
                yield Row("progress", POD_PREFIX + key, _encode(state.progress))
            elif key in self._pods_with_progress:
                self._pods_with_progress.remove(key)
                yield Row("progress", POD_PREFIX + key, None)


def _load_value(state: PodState | None) -> bytes | None:
    if state is None or state.node is None:
        return None
    return _encode(Load(state.node.name, state.load_time_us, state.decision_id, state.allocations))
