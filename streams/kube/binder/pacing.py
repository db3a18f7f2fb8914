"""Who may use the API server, and when. It is the bottleneck, so binds go first."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

_REPORTS_AT_ONCE = 4
_RENEWALS_AT_ONCE = 4
_POLLS_AT_ONCE = 4  # so that many waiting binds poll less often, and do not crowd the others out
_LONGEST_YIELD_SECONDS = 0.5  # so that a steady stream of binds slows reports down, but cannot stop them


class Pacing:
    def __init__(self, concurrency: int, evictions_per_minute: int) -> None:
        self._bind_slots = asyncio.Semaphore(concurrency)
        self._report_slots = asyncio.Semaphore(_REPORTS_AT_ONCE)
        self._renewal_slots = asyncio.Semaphore(_RENEWALS_AT_ONCE)
        self._poll_slots = asyncio.Semaphore(_POLLS_AT_ONCE)
        self._eviction_slots = asyncio.Semaphore(evictions_per_minute)
        self._binds = 0
        self._no_binds = asyncio.Event()
        self._no_binds.set()

    @asynccontextmanager
    async def bind(self) -> AsyncIterator[None]:
        self._binds += 1
        self._no_binds.clear()
        try:
            async with self._bind_slots:
                yield
        finally:
            self._binds -= 1
            if not self._binds:
                self._no_binds.set()

    @asynccontextmanager
    async def poll(self) -> AsyncIterator[None]:
        async with self._poll_slots:
            yield

    @asynccontextmanager
    async def eviction(self) -> AsyncIterator[None]:
        """A slot comes back a minute after its use, so no minute has more evictions than there are slots."""
        await self._eviction_slots.acquire()
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(60, self._eviction_slots.release)

    @asynccontextmanager
    async def report(self) -> AsyncIterator[None]:
        async with self._report_slots:
            await self.yield_to_binds()
            yield

    @asynccontextmanager
    async def renewal(self) -> AsyncIterator[None]:
        """Renewals yield to binds once for many, or a steady stream of binds would let Events expire."""
        async with self._renewal_slots:
            yield

    async def yield_to_binds(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_YIELD_SECONDS):
                await self._no_binds.wait()
