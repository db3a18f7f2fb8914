"""The pauses between tries."""

import asyncio
import random

_FIRST_SECONDS = 0.2
_LONGEST_SECONDS = 5.0


class Backoff:
    def __init__(self) -> None:
        self._seconds = _FIRST_SECONDS

    def reset(self) -> None:
        self._seconds = _FIRST_SECONDS

    async def wait(self, retry_after_seconds: float = 0) -> None:
        # Jitter, so that requests that failed together do not return together.
        await asyncio.sleep(retry_after_seconds + self._seconds * random.uniform(0.5, 1))
        self._seconds = min(2 * self._seconds, _LONGEST_SECONDS)
