"""Keeps one kind on Kafka as it is in the cluster: lists between SYNC markers, then watches."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec import Raw

from streams.kafka.feed import ClusterFeed
from streams.kafka.producer import Input
from streams.kube.api import NO_ANSWER, ApiError, OnThrottled
from streams.kube.backoff import Backoff
from streams.kube.bridge.merging import Merger
from streams.kube.bridge.resources import Resource, group_versions, resources_stored_as
from streams.kube.bridge.slimming import deletion, slim
from streams.kube.bridge.status import BridgeStatus
from streams.kube.service import Service
from streams.kube.watching import Object, Relist, Watch, Watcher, WatchEvent, decode, pages

_POLL_PATIENCE_SECONDS = 15
_GATHER_SECONDS = 0.1  # after a send. A lone event leaves at once; a burst leaves in few requests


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
        self._choices = {choice[0].name: choice for choice in group_versions(self._resources)}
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
                retry_after_seconds = 0
                try:
                    versions = await self._list_all()
                    await self._follow(versions, backoff, poll_seconds, recheck_seconds)
                except* Relist:
                    pass
                except* ApiError as errors:
                    error = errors.exceptions[0]
                    assert isinstance(error, ApiError)
                    retry_after_seconds = error.retry_after_seconds
                    self._health.fail(self._subject, str(error))
                    for resource in self._resources:
                        self._status.set_state(resource, "failing")
                self._unwatched = set(self._resources)
                await backoff.wait(retry_after_seconds)
        finally:
            self._health.forget(self._subject)

    async def _list_all(self) -> dict[Resource, str | None]:
        """Each resource's resourceVersion, or None for one that cannot be had. Of a group's versions it lists one."""
        await self._feed.begin(self._kind)
        self._merger = Merger(self._resources)
        self._status.stalled.begin_list(self._kind)
        versions: dict[Resource, str | None] = {}
        for choice in self._choices.values():
            resource = choice[0]
            self._status.set_state(resource, "listing")
            if resource.is_polled:
                await self._poll(resource)
            elif served := await self._choose(choice):
                versions[served] = await self._list(served)
            else:
                versions[resource] = None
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
            for resource, version in versions.items():
                if version is None:
                    tasks.create_task(self._await_arrival(self._choices[resource.name], recheck_seconds))
                else:
                    tasks.create_task(self._keep_watching(resource, version))
            await asyncio.sleep(recheck_seconds)
            backoff.reset()  # not at once, or a watch that always fails would have the lists sent without pause

    def _note_progress(self) -> None:
        if self.is_current:
            self._health.recover(self._subject)

    def _note_throttling(self, resource: Resource, error: ApiError) -> None:
        """The request is repeated, but the cluster waits for it, and so throttling that lasts must show."""
        self._health.fail(self._subject, str(error))
        self._status.set_state(resource, "failing")

    async def _choose(self, choice: Sequence[Resource]) -> Resource | None:
        """The first of these versions that can be listed."""
        if choice[0].is_required:
            return choice[0]
        on_throttled = partial(self._note_throttling, choice[0])
        found = await self._find_served(choice, on_throttled)
        if isinstance(found, ApiError):
            # An API server that is starting knows neither roles nor CRDs yet. To believe it would delete their objects.
            await self._api.call("GET", "/readyz")
            found = await self._find_served(choice, on_throttled)
        if isinstance(found, ApiError):
            self._do_without(choice[0], found)
            return None
        return found

    async def _find_served(
        self, choice: Sequence[Resource], on_throttled: OnThrottled | None = None
    ) -> Resource | ApiError:
        """Or else the obstacle. A permission holds for every version, so a 403 ends the search."""
        resource, *others = choice
        try:
            await self._api.call("GET", resource.path, query={"limit": 1}, on_throttled=on_throttled)
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return await self._find_served(others, on_throttled) if others and error.status == 404 else error
        return resource

    def _do_without(self, resource: Resource, error: ApiError) -> None:
        if error.status == 404:
            versions = " or ".join(each.api_version for each in self._choices[resource.name])
            cause = f"the cluster does not serve {versions}; it is read once {_remedy_for_absence(resource)}"
            self._status.do_without(resource, "missing", cause)
        else:
            self._status.do_without(resource, "forbidden" if error.status == 403 else "failing", str(error))

    async def _await_arrival(self, choice: Sequence[Resource], recheck_seconds: float) -> None:
        while True:
            await asyncio.sleep(recheck_seconds)
            if isinstance(await self._find_served(choice), Resource):
                raise Relist

    async def _list(self, resource: Resource) -> str:
        version = ""
        async for page in pages(self._api, resource.path, partial(self._note_throttling, resource)):
            self._status.set_state(resource, "listing")
            await self._send([record for item in page.items or () for record in self._put(resource, item)])
            version = page.metadata.resource_version
        return version

    async def _keep_watching(self, resource: Resource, version: str) -> None:
        def on_open() -> None:
            self._unwatched.discard(resource)
            self._note_progress()
            self._status.set_state(resource, "watching")

        async def on_events(events: list[WatchEvent]) -> None:
            await self._send([record for event in events for record in self._translate(resource, event)])
            await asyncio.sleep(_GATHER_SECONDS)

        def on_close(throttling: ApiError | None) -> None:
            self._unwatched.add(resource)
            if throttling:
                self._note_throttling(resource, throttling)

        await Watch(self._api, resource.path, version, Watcher(on_open, on_events, on_close)).run()

    def _translate(self, resource: Resource, event: WatchEvent) -> list[Input]:
        match event.type:
            case "ADDED" | "MODIFIED":
                return self._put(resource, event.object)
            case "DELETED":
                record = deletion(resource, decode(event.object, Object).metadata)
                self._status.stalled.delete(resource, record.key)
                return self._merger.delete(resource, record)
        return []

    async def _keep_polling(self, resource: Resource, poll_seconds: float) -> None:
        while True:
            await asyncio.sleep(poll_seconds)
            await self._poll(resource)

    async def _poll(self, resource: Resource) -> None:
        """A failure holds nothing up: reports that are not renewed expire."""
        try:
            async with asyncio.timeout(_POLL_PATIENCE_SECONDS):
                items = [item async for page in pages(self._api, resource.path) for item in page.items or ()]
        except (ApiError, TimeoutError) as error:
            self._do_without(resource, error if isinstance(error, ApiError) else ApiError(NO_ANSWER, "it timed out"))
            return
        names = {decode(item, Object).metadata["name"].encode() for item in items}
        records = [record for item in items for record in self._put(resource, item)]
        for key in filter(None, self._merger.keys_of(resource) - names):
            records += self._merger.delete(resource, deletion(resource, {"name": key.decode()}))
        await self._send(records)
        self._status.set_state(resource, "watching")

    def _put(self, resource: Resource, raw: Raw) -> list[Input]:
        record, read = slim(resource, raw)
        self._status.stalled.put(resource, record.key, read, raw)
        if read is None:
            self._status.count(self._kind, unreadable=1)
        return self._merger.put(resource, record)

    async def _send(self, records: Sequence[Input]) -> None:
        async with self._sending:  # in the order that the merger saw them
            await self._feed.send_inputs(records)
        self._status.count(self._kind, events=len(records))


def _remedy_for_absence(resource: Resource) -> str:
    if resource.is_polled:
        return "metrics-server is installed"
    is_built_in = resource.group in ("resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io")
    return "the API server has it turned on" if is_built_in else "its CRD is installed"
