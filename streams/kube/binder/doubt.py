"""A write that got no clear answer may still be carried out, until the API server gives its request up."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streams.kube.api import ApiError

_LONGEST_REQUEST_SECONDS = 60  # the API server's default --request-timeout


class Doubt:
    """About the writes for one Decision."""

    def __init__(self) -> None:
        self._ends_at = 0.0

    @contextmanager
    def over_write(self) -> Iterator[None]:
        sent_at = time.monotonic()
        try:
            yield
        except ApiError as error:
            if error.leaves_doubt:
                self._ends_at = sent_at + _LONGEST_REQUEST_SECONDS
            raise

    async def wait_out(self) -> None:
        """A read that follows shows what became of each write."""
        await asyncio.sleep(max(0, self._ends_at - time.monotonic()))
