"""Lists and watches. An API server that asks for patience costs neither of them its place."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from streams.kube.api import NO_ANSWER, ApiError, ApiServer, OnThrottled, read_status
from streams.kube.backoff import Backoff
from streams.kube.mending import mend
from streams.model.base.decode import DECODE_ERRORS

_T = TypeVar("_T")

_PAGE_OBJECTS = 500
_MOST_REPEATS = 5
_WATCH_SECONDS = 45  # short, so that a connection that died in silence is found out
_REOPEN_SECONDS = 0.1


class _Versions(Struct, rename="camel"):
    resource_version: str = ""
    next_page: str = field(default="", name="continue")


class Page(Struct):
    metadata: _Versions = field(default_factory=_Versions)
    items: list[Raw] | None = None


class WatchEvent(Struct):
    type: str
    object: Raw


class Object(Struct):
    metadata: dict[str, Any]


class Relist(Exception):
    """Nothing is wrong, but a watch cannot go on from where it is."""


class Watcher(NamedTuple):
    """Whom a watch tells. From `on_close` to the next `on_open`, changes go unseen."""

    on_open: Callable[[], None]
    on_events: Callable[[list[WatchEvent]], Awaitable[None]]  # ADDED, MODIFIED, DELETED or BOOKMARK
    on_close: Callable[[ApiError | None], None]  # with the error if it was throttled


async def pages(api: ApiServer, path: str, on_throttled: OnThrottled | None = None) -> AsyncIterator[Page]:
    query: dict[str, object] = {"limit": _PAGE_OBJECTS}
    while query.get("continue") != "":
        read_page = partial(api.call, "GET", path, query=query, on_throttled=on_throttled)
        page = decode(await _repeat_if_invited(read_page), Page)
        yield page
        query["continue"] = page.metadata.next_page


async def _repeat_if_invited(request: Callable[[], Awaitable[bytes]]) -> bytes:
    """A server error may come with a Retry-After too. Unlike throttling, one that lasts is a failure."""
    backoff = Backoff()
    for _ in range(_MOST_REPEATS):
        try:
            return await request()
        except ApiError as error:
            if not error.retry_after_seconds:
                raise
            await backoff.wait(error.retry_after_seconds)
    return await request()


class Watch:
    def __init__(self, api: ApiServer, path: str, version: str, watcher: Watcher) -> None:
        self._api = api
        self._path = path
        self._version = version
        self._watcher = watcher

    async def run(self) -> NoReturn:
        """Raises Relist or ApiError. Of all failures, only throttling is resumed.

        After any other, etcd may have been restored, and a watch from the old version would wait in silence.
        """
        backoff = Backoff()
        while True:
            try:
                await self._read_until_closed()
            except ApiError as error:
                if not error.is_throttling:
                    raise
                self._watcher.on_close(error)
                await backoff.wait(error.retry_after_seconds)
            else:
                self._watcher.on_close(None)
                backoff.reset()
                await asyncio.sleep(_REOPEN_SECONDS)

    async def _read_until_closed(self) -> None:
        query = {"watch": 1, "allowWatchBookmarks": 1, "timeoutSeconds": _WATCH_SECONDS}
        async with self._api.stream(self._path, {**query, "resourceVersion": self._version}) as arrivals:
            self._watcher.on_open()
            async for lines in arrivals:
                events = [decode(line, WatchEvent) for line in lines]
                if changes := [event for event in events if event.type != "ERROR"]:
                    await self._watcher.on_events(changes)
                    self._version = decode(changes[-1].object, Object).metadata["resourceVersion"]
                for event in events:
                    if event.type == "ERROR":
                        raise _failure(event.object)


def _failure(status: Raw) -> Relist | ApiError:
    code = decode(status, dict).get("code")
    return Relist() if code == 410 else read_status(429 if code == 429 else 500, bytes(status))


def decode(raw: bytes | Raw, wanted: type[_T]) -> _T:
    with suppress(*DECODE_ERRORS):
        return msgspec.json.decode(raw, type=wanted)
    try:
        return msgspec.json.decode(mend(bytes(raw)), type=wanted)
    except DECODE_ERRORS as error:
        raise ApiError(NO_ANSWER, f"the answer is not what an API server sends ({error})") from None
