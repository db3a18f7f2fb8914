"""/metrics, /healthz, /readyz and /why."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.why import WhyRoute
from streams.telemetry import CONTENT_TYPE, Telemetry

# A large cluster's metrics take tens of milliseconds to write. In one go, or on a thread, that would hold up decisions.
_BYTES_BETWEEN_PAUSES = 32 << 10
_PAUSE_SECONDS = 0.015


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
    async def metrics(_: web.Request) -> web.Response:
        pieces, unpaused_bytes = [], 0
        for piece in telemetry.render_in_pieces(await owner.read_gauges()):
            pieces.append(piece)
            if (unpaused_bytes := unpaused_bytes + len(piece)) >= _BYTES_BETWEEN_PAUSES:
                unpaused_bytes = 0
                await asyncio.sleep(_PAUSE_SECONDS if owner.is_busy else 0)
        return web.Response(body=b"".join(pieces), headers={"Content-Type": CONTENT_TYPE})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if owner.recovered else web.Response(status=503, text="recovering\n")

    routes = web.Application()
    routes.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    routes.add_routes([web.get("/why", why.get)])
    return routes
