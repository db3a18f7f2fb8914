"""The token that guards a worker's JSON routes."""

import re
from contextlib import suppress
from pathlib import Path

_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]{1,1000}={0,3}")  # the characters that RFC 6750 allows


class BadTokenFile(Exception):
    """The message is one line. It shows neither the token nor the file's name, in case that is the token itself."""


class HttpToken:
    """With no file there is no token, and every caller is let in."""

    def __init__(self, file: str | None = None) -> None:
        self.file = file
        self._last = self._read()
        self._is_regular = file is not None and Path(file).is_file()  # a pipe can be read only once

    def current(self) -> str | None:
        """A file that is being replaced may be missing or empty for a moment, and the last token then stands."""
        if self._is_regular:
            with suppress(BadTokenFile):
                self._last = self._read()
        return self._last

    def headers(self) -> dict[str, str]:
        """For a request to a worker."""
        token = self.current()
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _read(self) -> str | None:
        if self.file is None:
            return None
        try:
            token = Path(self.file).read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise BadTokenFile(f"it cannot be read: {error.strerror}") from None
        if not _BEARER_TOKEN.fullmatch(token):
            raise BadTokenFile("it must hold one token of letters, digits and ._~+/-, and nothing else")
        return token
