"""The route /why. Any worker answers, by asking the one that owns the cluster."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

import aiohttp
from aiohttp import web

from streams.kafka.topics import DEFAULT_CLUSTER, MAX_CLUSTER_BYTES, partition_of_cluster
from streams.model.base.objects import read_pod_key
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.recall import RECALL_SECONDS, Recall
from streams.pipeline.settings import Settings
from streams.replay.why.answers import Json, ask_engines, most_similar
from streams.replay.why.text.lines import describe

PartitionsByWorker = Callable[[], Mapping[str, Sequence[int]]]  # each worker's URL, and its journal partitions

_MOST_QUESTIONS = 8  # at once
_CONNECT_SECONDS = 5
_ENGINE_SECONDS = 60  # a question waits for the cycle in hand
_HINT_SECONDS = 3


class NoAnswer(Exception):
    """The message is one line that says why."""


class WhyRoute:
    def __init__(self, settings: Settings, owner: Owner, partitions_by_worker: PartitionsByWorker) -> None:
        self._partitions = settings.layout.partitions
        self._owner = owner
        self._partitions_by_worker = partitions_by_worker
        self._recall = Recall(settings.connection, settings.topics)
        self._room = asyncio.Semaphore(_MOST_QUESTIONS)
        # So that few questions stand before the next cycle. Those for a busy cluster have the second to themselves.
        self._asking = asyncio.Lock(), asyncio.Lock()

    async def get(self, request: web.Request) -> web.Response:
        """`own` marks a question from another worker, which is never passed on. `lines` adds the text."""
        cluster = request.query.get("cluster") or None
        try:
            key = read_pod_key(request.query.get("pod", ""))
        except ValueError as error:
            return _refuse(400, f"pod: {error}")
        if len(cluster or "") > MAX_CLUSTER_BYTES:
            return _refuse(400, f"cluster: must be at most {MAX_CLUSTER_BYTES} bytes")
        if self._room.locked():
            return _refuse(429, f"the worker is answering {_MOST_QUESTIONS} other questions; ask again shortly")
        try:
            async with self._room:
                answer = await (self._ask_own if "own" in request.query else self._ask_group)(key, cluster)
        except NoAnswer as error:
            return _refuse(503, str(error))
        if "lines" in request.query:
            answer["lines"] = list(describe(answer))
        return web.json_response(answer, status=404 if answer["state"] == "unknown" else 200)

    async def _ask_group(self, key: str, cluster: str | None) -> Json:
        answer = await self._ask_owner(key, cluster or DEFAULT_CLUSTER)
        if answer["state"] != "unknown":
            return answer
        urls = [url for url, owned in self._partitions_by_worker().items() if owned]
        asked = (self._ask_at(url, key, None, _HINT_SECONDS) for url in urls)
        hints = [each for each in await asyncio.gather(*asked, return_exceptions=True) if type(each) is dict]
        answer = _with_hints(answer, key, hints)
        having = [pod["cluster"] for pod in answer["similar"] if pod["pod"] == key]
        return await self._ask_owner(key, having[0]) if cluster is None and len(having) == 1 else answer

    async def _ask_owner(self, key: str, cluster: str) -> Json:
        partition = partition_of_cluster(cluster, self._partitions)
        urls = [url for url, owned in self._partitions_by_worker().items() if partition in owned]
        if self._owner.owns(partition) or not urls:
            return await self._ask_own(key, cluster)
        return await self._ask_at(urls[0], key, cluster, _ENGINE_SECONDS + RECALL_SECONDS)

    async def _ask_own(self, key: str, cluster: str | None) -> Json:
        """With no cluster, the answer holds only hints."""
        if trouble := self._owner.health.trouble():  # the engines are then ahead of what is committed
            raise NoAnswer(f"the worker is in trouble with Kafka, and places nothing: {trouble}")
        try:
            async with asyncio.timeout(_ENGINE_SECONDS), self._asking[cluster in self._owner.busy_clusters()]:
                answer = await self._look(key, cluster or "")
        except TimeoutError:
            raise NoAnswer(f"the scheduler has been busy for {_ENGINE_SECONDS} s; ask again shortly") from None
        if "node" in answer:
            answer["placement"] = await self._recall.placement(answer)
        return answer

    async def _look(self, key: str, cluster: str) -> Json:
        async def ask(name: str) -> Json | None:
            return await self._owner.read(name, lambda engine: ask_engines({name: engine}, key, cluster))

        answer = await ask(cluster) or ask_engines({}, key, cluster)
        if answer["state"] == "unknown":
            others = self._owner.clusters() - {cluster}
            hints = [await ask(name) for name in others if name not in self._owner.busy_clusters()]
            answer = _with_hints(answer, key, [{"clusters": others, "similar": []}, *filter(None, hints)])
        if cluster and not self._owner.owns(partition_of_cluster(cluster, self._partitions)):
            raise NoAnswer(
                f"the worker that was asked does not have cluster {cluster!r} open; ask again shortly, "
                "and if it lasts check that each worker has its own --advertise address"
            )
        return answer

    async def _ask_at(self, url: str, key: str, cluster: str | None, patience_seconds: float) -> Json:
        timeout = aiohttp.ClientTimeout(patience_seconds, sock_connect=_CONNECT_SECONDS)
        query = {"pod": key, "cluster": cluster or "", "own": "1"}
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout) as session,
                session.get(f"{url}/why", params=query, allow_redirects=False) as response,
            ):
                answer = await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError):
            answer = None
        if isinstance(answer, dict) and "state" in answer:
            return answer
        if isinstance(answer, dict) and "error" in answer:
            raise NoAnswer(answer["error"])
        raise NoAnswer(
            f"the owner of cluster {cluster!r} does not answer at {url}; ask again shortly, "
            "and if it lasts check that worker's --advertise address"
        )


def _with_hints(answer: Json, key: str, hints: list[Json]) -> Json:
    """Each is what some engines say of a pod that the asked cluster lacks."""
    hints = [answer, *hints]
    clusters = sorted({name for each in hints for name in each["clusters"]})
    similar = most_similar(key, (pod for each in hints for pod in each["similar"]))
    return answer | {"clusters": clusters, "similar": similar}


def _refuse(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)
