"""Writes a backlog's statuses. It shares no slot and no lock with the binds, so a write that hangs delays none."""

import asyncio
import logging
import time
from collections.abc import Mapping

from prometheus_client import Counter

from streams.kube.api import NO_ANSWER, ApiError
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.statuses.backlog import Backlog
from streams.kube.binder.statuses.kinds import find_target
from streams.kube.binder.statuses.objects import Outcome, StatusObjects
from streams.kube.binder.statuses.records import Status
from streams.kube.leadership import Term

log = logging.getLogger(__name__)

WRITES_AT_ONCE = 8

_PATIENCE_SECONDS = 15
_PAUSE_AFTER_FAILURE_SECONDS = 0.5  # so that a server that refuses everything is not asked without end
_LEAST_SECONDS_BETWEEN_WARNINGS = 60


class Writer:
    def __init__(
        self, objects: StatusObjects, backlog: Backlog, term: Term, pacing: Pacing, results: Mapping[str, Counter]
    ) -> None:
        self._objects = objects
        self._backlog = backlog
        self._term = term
        self._pacing = pacing
        self._results = results
        self._warn_at = 0.0

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(WRITES_AT_ONCE):
                tasks.create_task(self._keep_writing())

    async def _keep_writing(self) -> None:
        while True:
            key, status = await self._backlog.take()
            await self._pacing.yield_to_binds()
            await self._term.be_sure()
            try:
                self._results[await self._write(status)].inc()
                self._backlog.finish(key, status)
            except ApiError as error:
                await self._put_back(key, status, error)

    async def _write(self, status: Status) -> Outcome:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self._objects.write(status, self._term.be_sure)
        except TimeoutError:
            raise ApiError(NO_ANSWER, f"no answer within {_PATIENCE_SECONDS} s") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ApiError(NO_ANSWER, f"the answer is not what an API server sends ({error!r})") from None

    async def _put_back(self, key: bytes, status: Status, error: ApiError) -> None:
        if error.status == 409:
            self._backlog.finish(key, None)
            return
        self._results["failed"].inc()
        self._backlog.fail(key)
        level = logging.DEBUG
        if time.monotonic() >= self._warn_at:
            level, self._warn_at = logging.WARNING, time.monotonic() + _LEAST_SECONDS_BETWEEN_WARNINGS
        log.log(level, "cannot write the status of %s: %s; trying again", find_target(status), error)
        await asyncio.sleep(max(error.retry_after_seconds, _PAUSE_AFTER_FAILURE_SECONDS))
