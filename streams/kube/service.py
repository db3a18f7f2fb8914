"""What the bridge and the binder share as processes: the login, the probes, the HTTP routes and SIGTERM."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest

from streams.kafka.connection import Connection
from streams.kafka.topics import Topics
from streams.kube.api import ApiServer
from streams.kube.credentials import NoCredentials
from streams.kube.health import API_SERVER, KAFKA, Health, probe_api_server, probe_kafka

log = logging.getLogger(__name__)


class CannotStart(Exception):
    """The message is one line that says why."""


@dataclass(frozen=True)
class Settings:
    connection: Connection
    topics: Topics
    cluster: str
    kubeconfig: str | None
    context: str | None
    http: tuple[str, int]
    session_timeout_seconds: int


class Service:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.api = ApiServer(settings.kubeconfig, settings.context)
        self.health = Health()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.active = self.gauge("active", "1 in the copy that acts, 0 in one that stands by.").labels(settings.cluster)
        up = self.gauge("up", "Whether the peer answers.", "peer")
        for peer, subject in (("api_server", API_SERVER), ("kafka", KAFKA)):
            self.health.wait_for(subject, "connecting")
            up.labels(settings.cluster, peer).set_function(partial(self._is_up, subject))

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"moorline_{self.name}_{name}", meaning, ["cluster", *labels], registry=self.registry)

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Returns after SIGTERM. Raises CannotStart."""
        running = asyncio.create_task(self._run(work))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
        with suppress(asyncio.CancelledError):
            await running

    def _is_up(self, subject: str) -> bool:
        return subject not in self.health.problems

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await self.api.log_in()
            async with self._serve_http(), asyncio.TaskGroup() as tasks:
                login = f"the context {self.api.context!r}" if self.api.context else "the in-cluster account"
                log.info("%s for cluster %r, at %s, with %s", self.name, self.settings.cluster, self.api.address, login)
                tasks.create_task(probe_api_server(self.api, self.health))
                tasks.create_task(probe_kafka(self.settings.connection, self.health))
                await work()
        except NoCredentials as error:
            raise CannotStart(str(error)) from None
        finally:
            await self.api.close()

    @asynccontextmanager
    async def _serve_http(self) -> AsyncIterator[None]:
        host, port = self.settings.http
        runner = web.AppRunner(self._routes(), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
                raise CannotStart(f"cannot listen on {host}:{port} ({cause}); choose another with --http") from None
            yield
        finally:
            await runner.cleanup()

    def _routes(self) -> web.Application:
        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=generate_latest(self.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

        async def healthz(_: web.Request) -> web.Response:
            return web.Response(text="ok\n")

        async def readyz(_: web.Request) -> web.Response:
            problems = "".join(f"{subject}: {cause}\n" for subject, cause in self.health.problems.items())
            return web.Response(status=503 if problems else 200, text=problems or "ok\n")

        routes = web.Application()
        routes.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
        return routes
