"""Faust tables whose changelogs the owner writes and reads itself."""

from collections.abc import Iterable
from typing import cast

import faust
from faust.stores.memory import Store
from faust.tables import TableManager
from faust.tables.recovery import Recovery


class DeferredTable(faust.Table[bytes, bytes]):
    """Sends no change. Faust would send it outside the transaction that holds the records out."""

    @property
    def rows(self) -> dict[bytes, bytes]:
        return cast(dict[bytes, bytes], cast(Store[bytes, bytes], self.data).data)

    def write(self, rows: Iterable[tuple[bytes, bytes | None]], changes: dict[bytes, bytes | None]) -> None:
        """None deletes a row. Those that this changes are added to `changes`."""
        stored = self.rows
        for key, value in rows:
            if value is None:
                if stored.pop(key, None) is not None:
                    changes[key] = None
            elif stored.get(key) != value:
                stored[key] = changes[key] = value

    def unload(self, prefixes: tuple[bytes, ...]) -> None:
        """Forgets rows without deleting them from the changelog."""
        stored = self.rows
        for key in [key for key in stored if key.startswith(prefixes)]:
            del stored[key]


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
