"""The route /status. Any worker answers, by asking them all."""

import asyncio

import msgspec
from aiohttp import web

from streams import __version__
from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.kafka.topics import partition_of_cluster
from streams.model.base.times import format_time
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.lists.query import Query, json_response, read_query
from streams.pipeline.routes.lists.readings import Readings
from streams.pipeline.routes.lists.slices import Slicer
from streams.pipeline.routes.peers import Peers
from streams.pipeline.routes.readiness import why_not_ready
from streams.pipeline.routes.refused import Refused
from streams.replay.lists.pages import Json, page_of, unknown_cluster
from streams.replay.lists.status import read_status

_ENGINE_SECONDS = 0.7
_PEER_SECONDS = 4


class _Part(msgspec.Struct):
    """What one worker adds to the answer."""

    release: str | None
    trouble: str | None
    partitions: list[int] = []  # those that it has open
    names: list[str] = []  # of all its clusters
    items: list[Json] = []  # of those that may be on the page, but for any that is busy


class StatusRoute:
    def __init__(self, owner: Owner, peers: Peers, slicer: Slicer, partition_count: int) -> None:
        self._owner = owner
        self._peers = peers
        self._partition_count = partition_count
        self._readings = Readings(slicer, self._read)

    async def get(self, request: web.Request) -> web.Response:
        query = read_query(request.query)
        if query.is_from_worker:
            return json_response(msgspec.structs.asdict(await self._own_part(query)))
        parts = await self._parts(query)
        names = sorted({name for part in parts.values() for name in part.names})
        open_partitions = {partition for part in parts.values() for partition in part.partitions}
        if query.cluster and query.cluster not in names:
            if partition_of_cluster(query.cluster, self._partition_count) in open_partitions:
                return json_response(unknown_cluster(query.cluster, names), 404)
            names = []
        page = page_of([name for name in names if query.cluster in (None, name)], query.offset, query.limit)
        items = {item["name"]: item for part in parts.values() for item in part.items}
        answer = {
            "now": format_time(self._owner.now_us()),
            "workers": [
                {"url": url, "release": part.release, "partitions": part.partitions, "trouble": part.trouble}
                for url, part in sorted(parts.items())
            ],
            "missingPartitions": sorted(set(range(self._partition_count)) - open_partitions),
            "busy": [name for name in page["items"] if name not in items],
        }
        return json_response(answer | page | {"items": [items[name] for name in page["items"] if name in items]})

    async def cluster_names(self, lacking: Query) -> list[str]:
        """Of all workers. The query names a cluster that none has, so no engine is read."""
        return sorted({name for part in (await self._parts(lacking)).values() for name in part.names})

    async def _parts(self, query: Query) -> dict[str, _Part]:
        urls = self._peers.urls()
        parts = await asyncio.gather(self._own_part(query), *(self._part_of(url, query) for url in urls))
        return dict(zip([self._peers.own_url, *urls], parts, strict=True))

    async def _part_of(self, url: str, query: Query) -> _Part:
        try:
            _, body = await self._peers.ask(url, "/status", query.for_worker(), _PEER_SECONDS)
            return msgspec.json.decode(body, type=_Part)
        except Refused as refusal:
            return _Part(None, str(refusal))
        except msgspec.DecodeError:
            return _Part(None, f"what answers at {url} is not a worker of this release")

    async def _own_part(self, query: Query) -> _Part:
        owner, names = self._owner, sorted(self._owner.clusters())
        wanted = [name for name in names if query.cluster in (None, name)][: query.offset + query.limit]
        items = await asyncio.gather(*map(self._item, wanted))
        partitions = list(filter(owner.owns, range(self._partition_count)))
        return _Part(__version__, why_not_ready(owner), partitions, names, list(filter(None, items)))

    async def _item(self, cluster: str) -> Json | None:
        try:
            reading = await self._readings.newest(cluster, _ENGINE_SECONDS)
        except Refused:
            return None
        return reading.content | {"trouble": self._owner.health.trouble()} if reading else None

    def _read(self, engine: Engine) -> Stages[Json]:
        cluster = engine.cluster.name
        state = self._owner.state_of(cluster)
        return read_status(engine, state.newest_input_us(cluster) if state else None)
