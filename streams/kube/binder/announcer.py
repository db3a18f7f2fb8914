"""Tells the workers what this binder writes for a bind, so that they decide nothing that it would leave undone."""

import asyncio
import logging
from collections.abc import Collection, Sequence

from streams.kafka.feed import ClusterFeed
from streams.kafka.producer import Input, to_input
from streams.kube.api import ApiError, ApiServer
from streams.kube.backoff import Backoff
from streams.kube.binder.permissions import is_allowed
from streams.kube.binder.step import Writer
from streams.kube.leadership import Term
from streams.model.records import API_VERSION

log = logging.getLogger(__name__)

# Repeats bring a change of permissions to the workers, and reach a worker that was too old for the first.
_PAUSE_SECONDS = 60


class Announcer:
    def __init__(self, api: ApiServer, writers: Sequence[Writer], scheduler_names: Collection[str]) -> None:
        self._api = api
        self._writers = writers
        self._scheduler_names = sorted(scheduler_names)
        self._obstacles: dict[str, str | None] = {}  # by writer, as last logged

    async def run(self, term: Term, feed: ClusterFeed) -> None:
        while True:
            writes = [writer.name for writer in self._writers if await self._may_run(writer)]
            await term.be_sure()
            await feed.send_inputs(_status(name, writes) for name in self._scheduler_names)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _may_run(self, writer: Writer) -> bool:
        obstacle = await self._find_obstacle(writer)
        if obstacle != self._obstacles.get(writer.name):
            self._obstacles[writer.name] = obstacle
            if obstacle:
                log.warning("this binder does not write %s, so pods that need that wait: %s", writer.name, obstacle)
            else:
                log.info("this binder writes %s now", writer.name)
        return obstacle is None

    async def _find_obstacle(self, writer: Writer) -> str | None:
        """Waits for an API server that is away, since that says nothing about permissions."""
        backoff = Backoff()
        while True:
            try:
                missing = [str(each) for each in writer.permissions if not await is_allowed(self._api, each)]
            except ApiError as error:
                if not error.may_pass:
                    return f"it cannot review its permissions: {error}"
                await backoff.wait(error.retry_after_seconds)
            else:
                return f"it may not {', '.join(missing)}" if missing else None


def _status(scheduler_name: str, writes: Sequence[str]) -> Input:
    status = {"apiVersion": API_VERSION, "kind": "BinderStatus", "schedulerName": scheduler_name, "writes": writes}
    return to_input(status)
