"""/metrics, /healthz, /readyz and /why."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.metrics import MetricsRoute
from streams.pipeline.routes.why import WhyRoute
from streams.telemetry import Telemetry


class CannotListen(Exception):
    """The message is one line that says why."""


@asynccontextmanager
async def serve_http(host: str, port: int, owner: Owner, telemetry: Telemetry, why: WhyRoute) -> AsyncIterator[None]:
    runner = web.AppRunner(_routes(owner, telemetry, why), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
            raise CannotListen(f"cannot listen on {host}:{port} ({cause}); choose another with --http") from None
        yield
    finally:
        await runner.cleanup()


def _routes(owner: Owner, telemetry: Telemetry, why: WhyRoute) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        trouble = owner.health.trouble() or (None if owner.recovered else "recovering")
        return web.Response(status=503, text=f"{trouble}\n") if trouble else web.Response(text="ok\n")

    routes = web.Application()
    routes.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    routes.add_routes([web.get("/metrics", MetricsRoute(owner, telemetry).get), web.get("/why", why.get)])
    return routes
