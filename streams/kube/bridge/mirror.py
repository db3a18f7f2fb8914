"""Keeps one kind on Kafka as it is in the cluster: lists between SYNC markers, then watches."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from streams.kafka.feed import ClusterFeed
from streams.kafka.producer import Input
from streams.kube.api import NO_ANSWER, ApiError, read_status
from streams.kube.backoff import Backoff
from streams.kube.bridge.merging import Merger
from streams.kube.bridge.resources import Resource, resources_stored_as
from streams.kube.bridge.slimming import deletion, slim
from streams.kube.bridge.status import BridgeStatus
from streams.kube.service import Service

_T = TypeVar("_T")

_PAGE_OBJECTS = 500
_POLL_PATIENCE_SECONDS = 15
_WATCH_SECONDS = 45  # short, so that a connection that died in silence is found out
_GATHER_SECONDS = 0.1  # after a send. A lone event leaves at once; a burst leaves in few requests


class _Versions(Struct, rename="camel"):
    resource_version: str = ""
    next_page: str = field(default="", name="continue")


class _Page(Struct):
    metadata: _Versions = field(default_factory=_Versions)
    items: list[Raw] | None = None


class _WatchEvent(Struct):
    type: str
    object: Raw


class _Object(Struct):
    metadata: dict[str, Any]


class _Relist(Exception):
    """Nothing is wrong, but the watches cannot go on from where they are."""


class Mirror:
    """All resources of the kind go into one list, since the end of a list deletes whatever it did not name."""

    def __init__(self, kind: str, service: Service, feed: ClusterFeed, status: BridgeStatus) -> None:
        self._kind = kind
        self._subject = f"reading {kind}"
        self._api = service.api
        self._health = service.health
        self._feed = feed
        self._status = status
        self._resources = resources_stored_as(kind)
        self._merger = Merger(self._resources)
        self._sending = asyncio.Lock()
        self._unwatched = set(self._resources)

    @property
    def is_current(self) -> bool:
        return not self._unwatched

    async def run(self, poll_seconds: float, recheck_seconds: float) -> None:
        backoff = Backoff()
        try:
            while True:
                try:
                    versions = await self._list_all()
                    await self._follow(versions, backoff, poll_seconds, recheck_seconds)
                except* _Relist:
                    pass
                except* ApiError as errors:
                    # Not resumed: after a restore of etcd, a watch from the old version would wait in silence.
                    self._health.fail(self._subject, str(errors.exceptions[0]))
                    for resource in self._resources:
                        self._status.set_state(resource, "failing")
                self._unwatched = set(self._resources)
                await backoff.wait()
        finally:
            self._health.forget(self._subject)

    async def _list_all(self) -> dict[Resource, str | None]:
        """Each resource's version, or None for one that cannot be had."""
        await self._feed.begin(self._kind)
        self._merger = Merger(self._resources)
        versions = {}
        for resource in self._resources:
            self._status.set_state(resource, "listing")
            if resource.is_polled:
                await self._poll(resource)
            else:
                versions[resource] = await self._list(resource) if await self._can_list(resource) else None
        await self._feed.end(self._kind)
        self._status.count(self._kind, lists=1)
        return versions

    async def _follow(
        self, versions: dict[Resource, str | None], backoff: Backoff, poll_seconds: float, recheck_seconds: float
    ) -> None:
        self._unwatched = {resource for resource, version in versions.items() if version is not None}
        self._note_progress()
        async with asyncio.TaskGroup() as tasks:
            for resource in self._resources:
                if resource.is_polled:
                    tasks.create_task(self._keep_polling(resource, poll_seconds))
                elif (version := versions[resource]) is None:
                    tasks.create_task(self._await_arrival(resource, recheck_seconds))
                else:
                    tasks.create_task(self._keep_watching(resource, version))
            await asyncio.sleep(recheck_seconds)
            backoff.reset()  # not at once, or a watch that always fails would have the lists sent without pause

    def _note_progress(self) -> None:
        if self.is_current:
            self._health.recover(self._subject)

    async def _can_list(self, resource: Resource) -> bool:
        if resource.is_required or not await self._find_obstacle(resource):
            return True
        # An API server that is starting knows neither roles nor CRDs yet. To believe it would delete their objects.
        await self._api.call("GET", "/readyz")
        if obstacle := await self._find_obstacle(resource):
            self._do_without(resource, obstacle)
        return obstacle is None

    async def _find_obstacle(self, resource: Resource) -> ApiError | None:
        try:
            await self._api.call("GET", resource.path, query={"limit": 1})
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return error
        return None

    def _do_without(self, resource: Resource, error: ApiError) -> None:
        if error.status == 404:
            absent = "metrics-server" if resource.is_polled else "its CRD"
            cause = f"the cluster does not serve {resource.api_version}; it is read once {absent} is installed"
            self._status.do_without(resource, "missing", cause)
        else:
            self._status.do_without(resource, "forbidden" if error.status == 403 else "failing", str(error))

    async def _await_arrival(self, resource: Resource, recheck_seconds: float) -> None:
        while True:
            await asyncio.sleep(recheck_seconds)
            if not await self._find_obstacle(resource):
                raise _Relist

    async def _list(self, resource: Resource) -> str:
        version = ""
        async for page in self._pages(resource):
            await self._send([record for item in page.items or () for record in self._put(resource, item)])
            version = page.metadata.resource_version
        return version

    async def _pages(self, resource: Resource) -> AsyncIterator[_Page]:
        query: dict[str, object] = {"limit": _PAGE_OBJECTS}
        while query.get("continue") != "":
            page = _decode(await self._api.call("GET", resource.path, query=query), _Page)
            yield page
            query["continue"] = page.metadata.next_page

    async def _keep_watching(self, resource: Resource, version: str) -> None:
        while True:
            query = {"watch": 1, "allowWatchBookmarks": 1, "resourceVersion": version, "timeoutSeconds": _WATCH_SECONDS}
            async with self._api.stream(resource.path, query) as arrivals:
                self._unwatched.discard(resource)
                self._note_progress()
                self._status.set_state(resource, "watching")
                async for lines in arrivals:
                    if events := [_decode(line, _WatchEvent) for line in lines]:
                        await self._send([record for event in events for record in self._translate(resource, event)])
                        version = _decode(events[-1].object, _Object).metadata["resourceVersion"]
                        await asyncio.sleep(_GATHER_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)

    def _translate(self, resource: Resource, event: _WatchEvent) -> list[Input]:
        match event.type:
            case "ADDED" | "MODIFIED":
                return self._put(resource, event.object)
            case "DELETED":
                return self._merger.delete(resource, deletion(resource, _decode(event.object, _Object).metadata))
            case "ERROR" if msgspec.json.decode(event.object).get("code") == 410:
                raise _Relist
            case "ERROR":
                raise read_status(500, bytes(event.object))
        return []

    async def _keep_polling(self, resource: Resource, poll_seconds: float) -> None:
        while True:
            await asyncio.sleep(poll_seconds)
            await self._poll(resource)

    async def _poll(self, resource: Resource) -> None:
        """A failure holds nothing up: reports that are not renewed expire."""
        try:
            async with asyncio.timeout(_POLL_PATIENCE_SECONDS):
                items = [item async for page in self._pages(resource) for item in page.items or ()]
        except (ApiError, TimeoutError) as error:
            self._do_without(resource, error if isinstance(error, ApiError) else ApiError(NO_ANSWER, "it timed out"))
            return
        names = {_decode(item, _Object).metadata["name"].encode() for item in items}
        records = [record for item in items for record in self._put(resource, item)]
        for key in filter(None, self._merger.keys_of(resource) - names):
            records += self._merger.delete(resource, deletion(resource, {"name": key.decode()}))
        await self._send(records)
        self._status.set_state(resource, "watching")

    def _put(self, resource: Resource, raw: Raw) -> list[Input]:
        record, readable = slim(resource, raw)
        if not readable:
            self._status.count(self._kind, unreadable=1)
        return self._merger.put(resource, record)

    async def _send(self, records: Sequence[Input]) -> None:
        async with self._sending:  # in the order that the merger saw them
            await self._feed.send_inputs(records)
        self._status.count(self._kind, events=len(records))


def _decode(raw: bytes | Raw, wanted: type[_T]) -> _T:
    try:
        return msgspec.json.decode(raw, type=wanted)
    except msgspec.DecodeError as error:
        raise ApiError(NO_ANSWER, f"the answer is not what an API server sends ({error})") from None
