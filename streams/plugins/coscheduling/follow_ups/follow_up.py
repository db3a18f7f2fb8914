"""Looks at the gangs that changed, and at no others."""

from collections.abc import Iterable
from typing import Any, ClassVar

from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.plugins.coscheduling.gang import Gang
from streams.plugins.coscheduling.roster import Roster

Note = dict[str, Any]


class FollowUp:
    """Keeps at most one note for each gang, and looks at the gang again at the note's `dueUs`.

    A new one is given every gang. So a second look at a gang that has not changed must do nothing.
    """

    prefix: ClassVar[str]  # of the notes' keys

    def __init__(self, cluster: Cluster, roster: Roster) -> None:
        self.cluster = cluster
        self.roster = roster
        self.timers = Timers()
        notes = cluster.store.notes_under(self.prefix)
        self._unseen = set(notes)
        for name, note in notes.items():
            self._set_timer(name, note)

    def look_at(self, gang: Gang, note: Note | None) -> Note | None:
        """Returns the gang's new note. A gang that is gone has no members and no PodGroup."""
        raise NotImplementedError

    def note_changes(self, names: Iterable[str]) -> None:
        """Gangs come and go during a pause or a shadow run, and those without a note must not pile up."""
        for name in names:
            if name in self.roster.gangs or self.cluster.store.note(self.prefix + name) is not None:
                self._unseen.add(name)
            else:
                self._unseen.discard(name)

    def on_time(self) -> None:
        self._unseen.update(self.timers.take_due(self.cluster.now_us))

    def review(self) -> None:
        """After a cycle, in name order."""
        names, self._unseen = self._unseen, set()
        for name in sorted(names):
            gang = self.roster.gangs.get(name) or Gang(name)
            note = self.look_at(gang, self.cluster.store.note(self.prefix + name))
            self.cluster.store.put_note(self.prefix + name, note)
            self._set_timer(name, note)

    def _set_timer(self, name: str, note: Note | None) -> None:
        due_us = note.get("dueUs") if note else None
        self.timers.set(name, due_us if due_us is not None and due_us > self.cluster.now_us else None)
