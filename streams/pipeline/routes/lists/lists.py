"""The routes under /lists. Any worker answers, by asking the one that owns the cluster."""

import asyncio
from contextlib import suppress
from functools import partial

from aiohttp import web

from streams.kafka.topics import DEFAULT_CLUSTER, partition_of_cluster
from streams.model.base.times import format_time
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.lists.query import Query, json_response, read_query
from streams.pipeline.routes.lists.readings import Reading, Readings
from streams.pipeline.routes.lists.slices import Slicer, Work
from streams.pipeline.routes.lists.status import StatusRoute
from streams.pipeline.routes.peers import Peers
from streams.pipeline.routes.refused import Refused
from streams.replay.lists.pages import LISTS, Items, in_namespace, page_of, read_list, unknown_cluster
from streams.replay.lists.pending import WorkloadItem, add_messages

_MOST_WORKLOADS = 200  # on a page, since each one's message takes a look at every node
_MOST_REQUESTS = 64  # at once
_ENGINE_SECONDS = 20  # for the first reading of a cluster that is in a long cycle
_MESSAGES_SECONDS = 0.5
_PEER_SECONDS = _ENGINE_SECONDS + 5


class ListsRoute:
    def __init__(self, owner: Owner, peers: Peers, slicer: Slicer, status: StatusRoute, partition_count: int) -> None:
        self._owner = owner
        self._peers = peers
        self._slicer = slicer
        self._status = status
        self._partition_count = partition_count
        self._room = asyncio.Semaphore(_MOST_REQUESTS)
        self._readings = {name: Readings(slicer, partial(read_list, name, evictions=owner.evictions)) for name in LISTS}

    async def get(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if name not in LISTS:
            raise Refused(404, f"there is no such list; the lists are {', '.join(LISTS)}")
        query = read_query(request.query, _MOST_WORKLOADS) if name == "pending" else read_query(request.query)
        if self._room.locked():
            raise Refused(429, f"the worker is answering {_MOST_REQUESTS} other requests; ask again shortly")
        async with self._room:
            cluster = query.cluster or DEFAULT_CLUSTER
            response = await self._ask_owner(name, cluster, query)
            if response.status != 404 or query.is_from_worker:
                return response
            known = await self._status.cluster_names(query._replace(cluster=cluster))
            if query.cluster is None and len(known) == 1:
                return await self._ask_owner(name, known[0], query)
            return json_response(unknown_cluster(query.cluster, known), 404)

    async def _ask_owner(self, name: str, cluster: str, query: Query) -> web.Response:
        partition = partition_of_cluster(cluster, self._partition_count)
        if self._owner.owns(partition):
            return await self._own_page(name, cluster, query)
        if not query.is_from_worker and (url := self._peers.owner_of(partition)):
            passed_on = query._replace(cluster=cluster).for_worker()
            status, body = await self._peers.ask(url, f"/lists/{name}", passed_on, _PEER_SECONDS)
            return web.Response(body=body, status=status, content_type="application/json")
        trouble = self._owner.health.trouble()
        cause = f"the worker is in trouble with Kafka: {trouble}" if trouble else "ask again shortly"
        raise Refused(503, f"cluster {cluster!r} is not open on any worker; {cause}")

    async def _own_page(self, name: str, cluster: str, query: Query) -> web.Response:
        if cluster not in self._owner.clusters():
            return json_response(unknown_cluster(cluster, self._owner.clusters()), 404)
        readings = self._readings[name]
        reading = readings.at(cluster, query.at) if query.at else await readings.newest(cluster, _ENGINE_SECONDS)
        if reading is None:
            raise Refused(503, f"cluster {cluster!r} has been busy for {_ENGINE_SECONDS} s; ask again shortly")
        page = page_of(in_namespace(reading.content, query.namespace), query.offset, query.limit)
        if name == "pending":
            await self._add_messages(cluster, reading, page["items"])
        now, trouble = format_time(self._owner.now_us()), self._owner.health.trouble()
        return json_response({"cluster": cluster, "time": reading.cluster_time, "now": now, "trouble": trouble} | page)

    async def _add_messages(self, cluster: str, reading: Reading[Items], items: list[WorkloadItem]) -> None:
        """They stay in the reading, for the next caller. Those for which there is no time stay empty."""
        if all(item.message is not None for item in items):
            return
        work = Work(partial(add_messages, items=items))
        with suppress(TimeoutError):
            async with asyncio.timeout(_MESSAGES_SECONDS):
                await self._slicer.finish(cluster, work)
        reading.cpu_seconds += work.cpu_seconds
