"""The lists that are open, and the full ones that a cluster waits for because its picture may be wrong."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from streams.engine.cluster.store import Store

Cause = Literal["gap", "fault"]

_KEYS_PER_NOTE = 1000
_LISTED_NOTES = "listed/"
_AWAITED_NOTES = "awaited-list/"


@dataclass
class _OpenList:
    began_us: int | None  # None in format 1
    seen: set[str] = field(default_factory=set)
    unsaved: list[str] = field(default_factory=list)
    note_count: int = 0


class OpenLists:
    """What each has named so far is saved in chunks, since a row for each object would double a list's writes."""

    def __init__(self, store: Store, began_us: dict[str, int | None]) -> None:
        self._store = store
        self.by_kind = {kind: _OpenList(time_us) for kind, time_us in began_us.items()}
        self._stale_notes: list[str] = []  # of earlier lists; a broker has brought them back
        for name, note in store.notes_under(_LISTED_NOTES).items():
            listing = self.by_kind.get(name.partition("/")[0])
            if listing and note.get("beganUs") == listing.began_us:
                listing.seen.update(note["keys"])
                listing.note_count = max(listing.note_count, int(name.partition("/")[2]) + 1)
            else:
                self._stale_notes.append(name)

    def open(self, kind: str) -> None:
        self.drop(kind)
        self.by_kind[kind] = _OpenList(self._store.clock.now_us)

    def drop(self, kind: str) -> None:
        if listing := self.by_kind.pop(kind, None):
            for number in range(listing.note_count):
                self._store.put_note(f"{_LISTED_NOTES}{kind}/{number}", None)

    def mark_seen(self, kind: str, key: str) -> None:
        listing = self.by_kind[kind]
        if key not in listing.seen:
            listing.seen.add(key)
            listing.unsaved.append(key)

    def save(self) -> None:
        while self._stale_notes:
            self._store.put_note(_LISTED_NOTES + self._stale_notes.pop(), None)
        for kind, listing in self.by_kind.items():
            for start in range(0, len(listing.unsaved), _KEYS_PER_NOTE):
                note = {"keys": listing.unsaved[start : start + _KEYS_PER_NOTE], "beganUs": listing.began_us}
                self._store.put_note(f"{_LISTED_NOTES}{kind}/{listing.note_count}", note)
                listing.note_count += 1
            listing.unsaved.clear()


def is_awaited(store: Store, cause: Cause) -> bool:
    return store.note(_AWAITED_NOTES + cause) is not None


class AwaitedLists:
    """Only a list that begins after its cause counts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.by_cause: dict[str, dict[str, Any]] = store.notes_under(_AWAITED_NOTES)

    def add(self, cause: Cause, message: str) -> None:
        self._set(cause, {"message": message, "begun": [], "ended": []})

    def remove(self, cause: Cause) -> None:
        self._set(cause, None)

    def note_begin(self, kind: str) -> None:
        for cause, note in list(self.by_cause.items()):
            self._set(cause, note | {"begun": sorted({*note["begun"], kind})})

    def note_end(self, kind: str, all_kinds: Collection[str]) -> None:
        for cause, note in list(self.by_cause.items()):
            if kind in note["begun"]:
                ended = {*note["ended"], kind}
                self._set(cause, None if ended.issuperset(all_kinds) else note | {"ended": sorted(ended)})

    def _set(self, cause: str, note: dict[str, Any] | None) -> None:
        self._store.put_note(_AWAITED_NOTES + cause, note)
        if note is None:
            self.by_cause.pop(cause, None)
        else:
            self.by_cause[cause] = note
