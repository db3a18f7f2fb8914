"""Remembers deleted pods for a while, so that a late event cannot revive one."""

from collections import deque

from streams.engine.cluster.store import Store
from streams.model.base.times import SECOND_US

_REMEMBERED_US = 600 * SECOND_US
_NOTES = "deleted/"

_Note = dict[str, int]


class Deletions:
    """By pod key and UID. A busy cluster has hundreds of thousands, so those of one moment share one note object.

    A name that is forgotten early stays listed under its moment, but no longer has that moment's note.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes: dict[str, _Note] = {}  # by name
        self._moments: deque[tuple[_Note, list[str]]] = deque()  # oldest first
        saved = store.take_notes_under(_NOTES)
        for until_us, name in sorted((note["untilUs"], name) for name, note in saved.items()):
            self._add(name, until_us)

    def has(self, key: str, uid: str) -> bool:
        return f"{key}/{uid}" in self._notes

    def remember(self, key: str, uid: str) -> None:
        name = f"{key}/{uid}"
        if uid and name not in self._notes:
            self._store.write_note(_NOTES + name, self._add(name, self._store.clock.now_us + _REMEMBERED_US))

    def forget(self, key: str, uid: str) -> None:
        if self.has(key, uid):
            self._drop(f"{key}/{uid}")

    def forget_old(self) -> None:
        while self._moments and self._moments[0][0]["untilUs"] <= self._store.clock.now_us:
            note, names = self._moments.popleft()
            for name in names:
                if self._notes.get(name) is note:
                    self._drop(name)

    def set_clock_back(self) -> None:
        latest_us = self._store.clock.now_us + _REMEMBERED_US
        too_late = []
        while self._moments and self._moments[-1][0]["untilUs"] > latest_us:
            note, names = self._moments.pop()
            too_late += [name for name in names if self._notes.get(name) is note]
        for name in sorted(too_late):
            self._store.write_note(_NOTES + name, self._add(name, latest_us))

    def next_us(self) -> int | None:
        """When one is next forgotten."""
        for note, names in self._moments:
            if any(self._notes.get(name) is note for name in names):
                return note["untilUs"]
        return None

    def _add(self, name: str, until_us: int) -> _Note:
        if not self._moments or self._moments[-1][0]["untilUs"] != until_us:
            self._moments.append(({"untilUs": until_us}, []))
        note, names = self._moments[-1]
        names.append(name)
        self._notes[name] = note
        return note

    def _drop(self, name: str) -> None:
        del self._notes[name]
        self._store.write_note(_NOTES + name, None)
