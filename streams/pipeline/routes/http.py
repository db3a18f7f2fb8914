"""A worker's HTTP server, and which route is which."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.guard import Handler, guarded
from streams.pipeline.routes.lists.lists import ListsRoute
from streams.pipeline.routes.lists.query import json_response
from streams.pipeline.routes.lists.slices import Slicer
from streams.pipeline.routes.lists.status import StatusRoute
from streams.pipeline.routes.metrics import MetricsRoute
from streams.pipeline.routes.page import page_routes
from streams.pipeline.routes.peers import PartitionsByWorker, Peers
from streams.pipeline.routes.readiness import why_not_ready
from streams.pipeline.routes.refused import Refused
from streams.pipeline.routes.why import WhyRoute
from streams.pipeline.settings import Settings
from streams.telemetry import Telemetry


class CannotListen(Exception):
    """The message is one line that says why."""


@asynccontextmanager
async def serve_http(
    settings: Settings, owner: Owner, telemetry: Telemetry, partitions_by_worker: PartitionsByWorker
) -> AsyncIterator[None]:
    host, port = settings.http_host, settings.http_port
    runner = web.AppRunner(
        _routes(settings, owner, telemetry, partitions_by_worker), access_log=None, shutdown_timeout=1
    )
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


def _routes(
    settings: Settings, owner: Owner, telemetry: Telemetry, partitions_by_worker: PartitionsByWorker
) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        trouble = why_not_ready(owner)
        return web.Response(status=503, text=f"{trouble}\n") if trouble else web.Response(text="ok\n")

    routes = web.Application(middlewares=[_answer_refusals])
    routes.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    routes.add_routes([web.get("/metrics", MetricsRoute(owner, telemetry).get), *page_routes()])
    peers, slicer, partition_count = Peers(settings, partitions_by_worker), Slicer(owner), settings.layout.partitions
    status = StatusRoute(owner, peers, slicer, partition_count)
    naming_pods = {
        "/why": WhyRoute(settings, owner, peers).get,
        "/status": status.get,
        "/lists/{name}": ListsRoute(owner, peers, slicer, status, partition_count).get,
    }
    routes.add_routes(web.get(path, guarded(settings.http_token, handler)) for path, handler in naming_pods.items())
    return routes


@web.middleware
async def _answer_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as refusal:
        response = json_response({"error": str(refusal)}, refusal.status)
        response.headers["Cache-Control"] = "no-store"  # as for the answer that it stands in for
        return response
