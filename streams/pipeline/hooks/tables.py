"""Faust tables whose changelogs the owner writes and reads itself."""

from collections.abc import Mapping
from typing import Any, cast

import faust
from faust.stores.memory import Store
from faust.tables import TableManager
from faust.tables.recovery import Recovery


class DeferredTable(faust.Table[bytes, bytes]):
    """Notes each change and sends none. Faust would send it outside the transaction that holds the records out."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._changes: dict[bytes, bytes | None] = {}

    def on_key_set(self, key: bytes, value: bytes) -> None:
        self._changes[key] = value

    def on_key_del(self, key: bytes) -> None:
        self._changes[key] = None

    def write(self, rows: Mapping[bytes, bytes | None]) -> None:
        """None deletes a row, if there is one. Item by item, each would cost several calls of Faust's."""
        stored, changes = self.rows, self._changes
        for key, value in rows.items():
            if value is not None:
                stored[key] = changes[key] = value
            elif stored.pop(key, None) is not None:
                changes[key] = None

    @property
    def rows(self) -> dict[bytes, bytes]:
        return cast(dict[bytes, bytes], cast(Store[bytes, bytes], self.data).data)

    def take_changes(self) -> dict[bytes, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes

    def load(self, rows: dict[bytes, bytes]) -> None:
        """Adds rows that the changelog already has."""
        self.data.update(rows)

    def unload(self, prefixes: tuple[bytes, ...]) -> None:
        """Forgets rows without deleting them from the changelog."""
        store = self.data
        for key in [key for key in store if key.startswith(prefixes)]:
            del store[key]


class NoRecovery(Recovery):
    """Faust would read a changelog before the old owner is fenced, and so miss that owner's last commit."""

    def need_recovery(self) -> bool:
        return False


class Tables(TableManager):
    @property
    def recovery(self) -> Recovery:
        if self._recovery is None:
            self._recovery = NoRecovery(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._recovery
