"""Builds a journal partition's state for its next owner: at the takeover, or in a spare long before.

A spare keeps its engines current by applying the journal as far as the owner has committed it. The changelogs remain
the truth: each time, the rows that its engines wrote must be those that the owner wrote. If they are not, whether
because of another release, a row that came back or a tombstone that expired, all is read anew.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import cast

from streams.kafka.connection import KafkaProblem
from streams.pipeline.cancelling import cancel_until_done
from streams.pipeline.hooks.tables import DeferredTable
from streams.pipeline.journal.appender import KAFKA_FAULTS
from streams.pipeline.owner.changelog import Changelog
from streams.pipeline.owner.health import describe
from streams.pipeline.owner.state import PartitionState, StoredRows, cursor_key, read_cursor
from streams.pipeline.owner.table_reader import Changes, OutOfStep, TableReader, table_reader
from streams.pipeline.settings import Settings

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5  # between two looks at the changelogs
_LONGEST_PAUSE_SECONDS = 300  # after failures in a row
_LONGEST_PASS_SECONDS = 300  # far less than tombstones are kept. A spare that is further behind begins anew
_CATCH_UP_SECONDS = 5  # at a takeover, after which reading all anew is likely to be quicker
_ON_LOOP_SECONDS = 0.002  # so that the worker's own clusters do not wait for these


class Replica:
    def __init__(self, settings: Settings, partition: int, tables: Mapping[str, DeferredTable]) -> None:
        self._settings = settings
        self._partition = partition
        self._tables = tables
        self._clients = AsyncExitStack()
        self._reader: TableReader | None = None
        self.state: PartitionState | None = None  # until it has been restored
        self._following: asyncio.Task[None] | None = None
        self._ending = asyncio.Event()

    def follow(self) -> None:
        self._following = asyncio.create_task(self._follow())

    async def take_over(self, changelog: Changelog, group_offset: int) -> tuple[PartitionState, int, int]:
        """The last owner must be fenced. Returns the state, which is now the caller's, and the journal's two ends."""
        try:
            if not await self._finish_following(changelog):
                await self._forget()
                await self._restore(await changelog.read(await self._open_reader(), group_offset))
            assert self.state and self._reader
            start, end = await self._reader.journal_range()
            state, self.state = self.state, None
            return state, start, end
        finally:
            await self._forget()

    async def stop(self) -> None:
        """Leaves its rows in the tables."""
        self._ending.set()
        if self._following:
            await cancel_until_done(self._following)
        if self.state:
            self.state.stop()
        await self._clients.aclose()

    async def discard(self) -> None:
        await self.stop()
        await self._forget()

    async def _follow(self) -> None:
        pause_seconds = _PAUSE_SECONDS
        while not self._ending.is_set():
            try:
                async with asyncio.timeout(_LONGEST_PASS_SECONDS):
                    if await self._keep_up():
                        pause_seconds = _PAUSE_SECONDS
            except Exception as error:  # nothing that befalls a copy may stop the worker's own clusters
                log.warning("journal partition %d will be followed anew: %s", self._partition, describe(error))
                pause_seconds = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS)
                await self._forget()
            ending = asyncio.create_task(self._ending.wait())
            await asyncio.wait([ending], timeout=pause_seconds if self.state is None else _PAUSE_SECONDS)
            ending.cancel()

    async def _keep_up(self) -> bool:
        """Whether its engines have shown that they agree with the owner's."""
        reader = await self._open_reader()
        changes = await reader.read_to_commit()
        if changes and self.state:
            return await self._advance(changes)
        if changes:
            if reader.row_counts and (shortfall := reader.row_counts.shortfall()):
                raise OutOfStep("its table {} {}".format(*shortfall))
            await self._restore(changes)
            log.info("journal partition %d is followed, as a spare", self._partition)
        return False

    async def _finish_following(self, changelog: Changelog) -> bool:
        """False if the state must be built anew."""
        self._ending.set()
        if self._following is None:
            return False
        try:
            if self.state is None:  # a restore that is under way ends sooner than a new one would
                await asyncio.wait([self._following])
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await asyncio.shield(self._following)
                if not (self.state and self._reader):
                    return False
                await self._advance(await changelog.read(self._reader))
            # Each new owner tries a cluster that is set aside again, which takes a restore.
            return not any("fault" in each.troubles().get("troubles", ()) for each in self.state.engines.values())
        except (OutOfStep, KafkaProblem, *KAFKA_FAULTS) as error:
            cause = "it is too far behind" if isinstance(error, TimeoutError) else describe(error)
            log.warning("the copy of journal partition %d is of no use: %s", self._partition, cause)
            await self.stop()
            return False
        finally:
            self._following = None

    async def _open_reader(self) -> TableReader:
        if self._reader is None:
            opening = table_reader(self._settings.connection, self._settings.topics, self._partition)
            self._reader = await self._clients.enter_async_context(opening)
        return self._reader

    async def _restore(self, rows: Changes) -> None:
        state = PartitionState(self._partition, self._tables)
        await state.restore(cast(StoredRows, rows))
        self.state = state

    async def _advance(self, committed: Changes) -> bool:
        """Applies the journal up to the cursor among these changes. Returns whether that took any record."""
        state, reader = self.state, self._reader
        assert state and reader
        row = committed["progress"].get(cursor_key(self._partition))
        cursor, before = read_cursor(row) if row else state.cursor, state.next_offset
        if cursor.ahead:
            raise OutOfStep("its owner was in the midst of a long cycle")
        async for records in reader.read_journal(before, cursor.offset):
            while records:
                del records[: await state.apply(((record, None) for record in records), _ON_LOOP_SECONDS)]
                await state.await_steps()
                state.outcome.steps.clear()  # only their rows matter here
        written = state.take_outcome().rows
        del written["progress"][cursor_key(self._partition)]
        for table, rows in committed.items():
            if not (state.holds(table, rows) and written[table].keys() <= rows.keys()):
                raise OutOfStep(f"its table {table} differs from the owner's")
        return cursor.offset > before

    async def _forget(self) -> None:
        state, self.state, self._reader = self.state, None, None
        if state:
            state.discard()
        await self._clients.aclose()
