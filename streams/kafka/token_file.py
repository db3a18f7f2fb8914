"""An OAUTHBEARER login, with a token that another program keeps fresh in a file."""

import logging
import re
from pathlib import Path
from typing import NoReturn

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError

log = logging.getLogger(__name__)

TOKEN_REFUSED = "Kafka refused the token in --sasl-token-file; check its expiry, issuer and audience"

_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # the characters that RFC 6750 allows


class TokenFault(KafkaError):  # type: ignore[misc]
    """A KafkaError, so that a client connects again, by when the file may have been renewed."""

    def __str__(self) -> str:
        return str(self.args[0])


class TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """No message shows the token, nor the file's name, in case that is the token itself."""

    mechanism = "OAUTHBEARER"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._was_accepted = False  # at the last login

    def read(self) -> str:
        try:
            token = self._path.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            self._fail(f"--sasl-token-file cannot be read: {error.strerror}")
        if not _BEARER_TOKEN.fullmatch(token):
            self._fail("--sasl-token-file must hold one bearer token and nothing else")
        return token

    async def token(self) -> str:
        """aiokafka calls it for each new connection."""
        return self.read()

    def take_verdict(self, *, accepted: bool) -> None:
        """`patches/connections.py` calls it with the broker's answer."""
        if not accepted:
            self._fail(TOKEN_REFUSED)
        self._was_accepted = True

    def _fail(self, cause: str) -> NoReturn:
        """Running clients retry in silence, so the first failure after a success is logged here."""
        if self._was_accepted:
            self._was_accepted = False
            log.warning("%s; trying again", cause)
        raise TokenFault(cause) from None
