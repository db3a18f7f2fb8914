"""The route /metrics. Callers share one rendering, which does not wait for Kafka."""

import asyncio

from aiohttp import web

from streams.engine.base.step import Gauge
from streams.pipeline.owner.owner import Owner
from streams.telemetry import CONTENT_TYPE, Telemetry, read_gauges

# A large cluster's metrics take tens of milliseconds to write. In one go, or on a thread, that would hold up decisions.
_BYTES_BETWEEN_PAUSES = 32 << 10
_PAUSE_SECONDS = 0.015

_GAUGES_SECONDS = 2  # for the engines to be free. Prometheus gives a scrape 10 s.
_SEND_SECONDS = 30  # after which a caller that does not read is cut off, so that its rendering can be freed


class MetricsRoute:
    def __init__(self, owner: Owner, telemetry: Telemetry) -> None:
        self._owner = owner
        self._telemetry = telemetry
        self._last_gauges: dict[str, list[Gauge]] = {}  # by cluster
        self._next_chunk = asyncio.Lock()  # lets one caller write in each pass of the event loop, which decisions share
        self._readings: dict[str, asyncio.Task[None]] = {}  # by cluster
        self._rendering: asyncio.Task[list[bytes]] | None = None

    async def get(self, request: web.Request) -> web.StreamResponse:
        if self._rendering is None or self._rendering.done():
            self._rendering = asyncio.create_task(self._render())
        chunks = await asyncio.shield(self._rendering)
        response = web.StreamResponse(headers={"Content-Type": CONTENT_TYPE})
        response.content_length = sum(map(len, chunks))
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                await response.prepare(request)
                # Chunk by chunk, or each connection would buffer a copy of the whole.
                for chunk in chunks if request.method != "HEAD" else ():
                    async with self._next_chunk:
                        await asyncio.sleep(0)
                    await response.write(chunk)
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        return response

    async def _render(self) -> list[bytes]:
        await self._refresh_gauges()
        self._telemetry.set_kafka_up(self._owner.health.trouble() is None)
        chunks = [bytearray()]
        for piece in self._telemetry.render_in_pieces(self._last_gauges):
            chunks[-1] += piece
            if len(chunks[-1]) >= _BYTES_BETWEEN_PAUSES:
                chunks.append(bytearray())
                await asyncio.sleep(_PAUSE_SECONDS if self._owner.is_busy else 0)
        return [bytes(chunk) for chunk in chunks]

    async def _refresh_gauges(self) -> None:
        """A reading that is late, because its cluster runs a long cycle, goes on for a later caller."""
        clusters = self._owner.clusters()
        for cluster in clusters - self._readings.keys():
            self._readings[cluster] = asyncio.create_task(self._read_gauges(cluster))
        if self._readings:
            await asyncio.wait(self._readings.values(), timeout=_GAUGES_SECONDS)
        clusters = self._owner.clusters()
        self._last_gauges = {
            cluster: gauges
            for cluster, gauges in self._last_gauges.items()
            if cluster in clusters or self._owner.is_recovering(cluster)
        }

    async def _read_gauges(self, cluster: str) -> None:
        try:
            if gauges := await self._owner.read(cluster, read_gauges):
                self._last_gauges[cluster] = gauges
        finally:
            del self._readings[cluster]
