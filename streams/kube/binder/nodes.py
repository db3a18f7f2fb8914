"""Which nodes there are, and the taints that keep pods off each: from a watch, or from the API server itself."""

import asyncio
import logging
import time
from urllib.parse import quote

from msgspec import Struct

from streams.kube.api import ApiError, ApiServer
from streams.kube.watching import Relist, Watch, Watcher, WatchEvent, decode, pages
from streams.model.base.tolerations import CORDON_KEY

log = logging.getLogger(__name__)

_PATH = "/api/v1/nodes"
_RELIST_SECONDS = 15  # binds go on meanwhile, and a list of all nodes is dear
_FORBIDDEN_SECONDS = 1  # so that a binder without the permission does not ask once for every pod


class Taint(Struct, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""


CORDON = Taint(CORDON_KEY, effect="NoSchedule")


class _Metadata(Struct, frozen=True):
    name: str = ""


class _Spec(Struct, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class _Node(Struct):
    metadata: _Metadata
    spec: _Spec = _Spec()

    @property
    def barring_taints(self) -> tuple[Taint, ...]:
        taints = tuple(taint for taint in self.spec.taints if taint.effect in ("NoSchedule", "NoExecute"))
        return (CORDON, *taints) if self.spec.unschedulable else taints


class Nodes:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._taints: dict[str, tuple[Taint, ...]] = {}  # by node
        self._is_watching = False
        self._forbidden_until = 0.0
        self._warnings: set[str] = set()

    def watched_taints(self, name: str) -> tuple[Taint, ...] | None:
        """None if the watch cannot tell: it is not open, or it does not know the node, which may be new."""
        return self._taints.get(name) if self._is_watching else None

    async def read_taints(self, name: str) -> tuple[Taint, ...] | None:
        """None if the node is deleted. A node that may not be read counts as one without taints."""
        if time.monotonic() < self._forbidden_until:
            return ()
        try:
            return decode(await self._api.call_once("GET", f"{_PATH}/{quote(name, safe='')}"), _Node).barring_taints
        except ApiError as error:
            if error.may_pass:
                raise
            if error.status == 404:
                return None
            self._warn_once("cannot get nodes, so pods are bound even to deleted, cordoned or tainted ones", error)
            self._forbidden_until = time.monotonic() + _FORBIDDEN_SECONDS
            return ()

    async def follow(self) -> None:
        """Keeps `watched_taints` up to date until it is cancelled."""
        watcher = Watcher(self._on_open, self._on_events, self._on_close)
        while True:
            pause_seconds = _RELIST_SECONDS
            try:
                await Watch(self._api, _PATH, await self._list(), watcher).run()
            except Relist:
                log.debug("the watch on nodes has fallen too far behind")
            except ApiError as error:
                log.debug("no watch on nodes: %s", error)
                pause_seconds = max(pause_seconds, error.retry_after_seconds)
                if error.status == 403:
                    self._warn_once("cannot list and watch nodes, so each is asked for before a bind", error)
            finally:
                self._is_watching = False
            await asyncio.sleep(pause_seconds)

    async def _list(self) -> str:
        """Returns the list's version."""
        self._taints, version = {}, ""
        async for page in pages(self._api, _PATH):
            nodes = [decode(item, _Node) for item in page.items or ()]
            self._taints |= {node.metadata.name: node.barring_taints for node in nodes}
            version = page.metadata.resource_version
        return version

    def _on_open(self) -> None:
        self._is_watching = True

    async def _on_events(self, events: list[WatchEvent]) -> None:
        for event in events:
            node = decode(event.object, _Node)
            if event.type in ("ADDED", "MODIFIED"):
                self._taints[node.metadata.name] = node.barring_taints
            elif event.type == "DELETED":
                self._taints.pop(node.metadata.name, None)

    def _on_close(self, _: ApiError | None) -> None:
        self._is_watching = False

    def _warn_once(self, warning: str, error: ApiError) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning("%s: %s", warning, error)
