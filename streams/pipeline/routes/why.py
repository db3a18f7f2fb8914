"""The route /why. Any worker answers, by asking the one that owns the cluster."""

import asyncio
import json

from aiohttp import web
from aiokafka.errors import KafkaError

from streams.kafka.admin import has_topic
from streams.kafka.connection import KafkaProblem
from streams.kafka.topics import DEFAULT_CLUSTER, MAX_CLUSTER_BYTES, partition_of_cluster
from streams.pipeline.owner.health import describe as describe_fault
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.last_records import STRETCH_RECORDS, last_records
from streams.pipeline.routes.peers import NoWorker, Peers
from streams.pipeline.routes.recall import RECALL_SECONDS, Recall
from streams.pipeline.routes.refused import Refused
from streams.pipeline.routes.search import Search, with_hints
from streams.pipeline.routes.time_limit import within
from streams.pipeline.settings import Settings
from streams.replay.why.history import PodHistory
from streams.replay.why.question import KINDS, Json, Question, clusters_having, read_question
from streams.replay.why.text.lines import describe

_MOST_QUESTIONS = 8  # at once
_CONNECT_SECONDS = 5
_ENGINE_SECONDS = 60  # a question waits for the cycle in hand
_HINT_SECONDS = 3
_PROBE_SECONDS = 3
_RECORDS_SECONDS = 10
_MOST_RECORDS = 10 * STRETCH_RECORDS
_KAFKA_FAULTS = (KafkaProblem, KafkaError, OSError)


class WhyRoute:
    def __init__(self, settings: Settings, owner: Owner, peers: Peers) -> None:
        self._settings = settings
        self._owner = owner
        self._peers = peers
        self._recall = Recall(settings.connection, settings.topics)
        self._room = asyncio.Semaphore(_MOST_QUESTIONS)
        self._search = Search(owner, settings.layout.partitions)
        self._reading_records = asyncio.Lock()

    async def get(self, request: web.Request) -> web.Response:
        """`own` marks a question from another worker, which is never passed on. `lines` adds the text."""
        cluster = request.query.get("cluster") or None
        kind, *others = [kind for kind in KINDS if kind in request.query] or ["pod"]
        if others:
            raise Refused(400, f"give only one of {', '.join(KINDS)}")
        try:
            question = read_question(kind, request.query.get(kind, ""))
        except ValueError as error:
            raise Refused(400, f"{kind}: {error}") from None
        if len(cluster or "") > MAX_CLUSTER_BYTES:
            raise Refused(400, f"cluster: must be at most {MAX_CLUSTER_BYTES} bytes")
        if self._room.locked():
            raise Refused(429, f"the worker is answering {_MOST_QUESTIONS} other questions; ask again shortly")
        async with self._room:
            answer = await (self._ask_own if "own" in request.query else self._answer)(question, cluster)
        if "lines" in request.query:
            answer["lines"] = list(describe(answer))
        return web.json_response(answer, status=404 if answer["state"] == "unknown" else 200)

    async def _answer(self, question: Question, cluster: str | None) -> Json:
        answer = await self._ask_group(question, cluster)
        if question.kind != "pod":
            return answer
        if answer["state"] == "unknown":
            return await self._add_records(answer, question, answer["cluster"] if clusters_having(answer) else cluster)
        # A StatefulSet's pod has the name of the one that it replaces.
        if answer["state"] == "finished" or answer.get("controller", {}).get("kind") == "StatefulSet":
            return await self._add_records(answer, question, answer["cluster"], STRETCH_RECORDS)
        return answer

    async def _add_records(
        self, answer: Json, question: Question, cluster: str | None, most_records: int = _MOST_RECORDS
    ) -> Json:
        settings, history = self._settings, PodHistory(question.name)
        try:
            async with self._reading_records:
                reading = last_records(settings.connection, settings.topics, question.name, cluster, most_records)
                history.hear(await within(_RECORDS_SECONDS, reading), {})
        except _KAFKA_FAULTS as fault:
            is_slow = isinstance(fault, TimeoutError)
            cause = f"Kafka has not sent them within {_RECORDS_SECONDS} s" if is_slow else describe_fault(fault)
            return answer | {"recordsUnread": cause}
        # Only the pod's own cluster can say that it has been deleted, and the hints may have missed that one.
        if history.last_record and history.last_record.cluster != answer["cluster"]:
            answer = await self._ask_instead(answer, question, history.last_record.cluster)
        answer = history.complete(answer)
        placement = history.placement_of(answer["pod"]["uid"]) if answer["state"] == "deleted" else None
        if placement and "eviction" not in answer:  # what evicted a pod need not wait for a replay
            answer["placement"] = await self._recall.placement(answer | {"since": placement.time})
        return answer

    async def _ask_group(self, question: Question, cluster: str | None) -> Json:
        answer = await self._ask_owner(question, cluster or DEFAULT_CLUSTER)
        if answer["state"] != "unknown":
            return answer
        answer = await self._add_hints(answer, question)
        if cluster:  # the answer is whole, whatever else could not be searched
            return {field: answer[field] for field in answer if field not in ("busy", "missingPartitions")}
        having = clusters_having(answer)
        return await self._ask_instead(answer, question, having[0]) if len(having) == 1 else answer

    async def _ask_instead(self, unknown: Json, question: Question, cluster: str) -> Json:
        """What was not searched is still said, since a cluster there may have the name too."""
        answer = await self._ask_owner(question, cluster)
        busy = [name for name in unknown.get("busy", ()) if name != cluster]
        missing = unknown.get("missingPartitions", [])
        return answer | {"busy": busy, "missingPartitions": missing} if busy or missing else answer

    async def _add_hints(self, answer: Json, question: Question) -> Json:
        assigned = self._peers.partitions_by_worker()
        urls = [url for url in self._peers.urls() if assigned[url]]
        asked = (self._ask_at(url, question, None, _HINT_SECONDS) for url in urls)
        replies = await asyncio.gather(self._ask_own(question, None), *asked, return_exceptions=True)
        hints = {
            url: each for url, each in zip([self._peers.own_url, *urls], replies, strict=True) if type(each) is dict
        }
        missing = set(range(self._settings.layout.partitions))
        for url, hint in hints.items():
            missing -= set(hint.get("partitions", assigned.get(url, ())))  # the first release's worker does not say
        return with_hints(answer, question, list(hints.values())) | {"missingPartitions": sorted(missing)}

    async def _ask_owner(self, question: Question, cluster: str) -> Json:
        partition = self._partition_of(cluster)
        urls = [url for url, owned in self._peers.partitions_by_worker().items() if partition in owned]
        if self._owner.owns(partition) or self._owner.is_recovering(cluster):
            return await self._ask_own(question, cluster)
        if not urls:
            raise await self._unless_kafka(
                f"no worker has cluster {cluster!r} while their group forms; ask again shortly"
            )
        if answer := await self._ask_at(urls[0], question, cluster, _ENGINE_SECONDS + RECALL_SECONDS):
            return answer
        raise await self._unless_kafka(
            f"the owner of cluster {cluster!r} does not answer at {urls[0]}; ask again shortly, "
            "and if it lasts check that worker's --advertise address"
        )

    async def _ask_own(self, question: Question, cluster: str | None) -> Json:
        """With no cluster, the answer holds only hints."""
        if trouble := self._owner.health.trouble():  # the engines are then ahead of what is committed
            raise _in_trouble(trouble)
        try:
            async with asyncio.timeout(_ENGINE_SECONDS):
                answer = await (self._search.answer(question, cluster) if cluster else self._search.hints(question))
                is_open = not cluster or self._owner.owns(self._partition_of(cluster))
        except TimeoutError:
            raise Refused(503, f"the scheduler has been busy for {_ENGINE_SECONDS} s; ask again shortly") from None
        if cluster and not is_open:
            raise await self._unless_kafka(self._why_not_open(cluster))
        if "node" in answer and "placement" not in answer:
            answer["placement"] = await self._recall.placement(answer)
        return answer

    def _why_not_open(self, cluster: str) -> str:
        if self._owner.is_recovering(cluster):
            return f"the owner of cluster {cluster!r} is still reading its state from Kafka; ask again shortly"
        return (
            f"cluster {cluster!r} is moving between workers; ask again shortly, "
            "and if it lasts check that each worker has its own --advertise address"
        )

    async def _unless_kafka(self, message: str) -> Refused:
        """An outage scatters the group before the worker's health shows it, so Kafka is asked first."""
        trouble = self._owner.health.trouble()
        if trouble is None:
            try:
                await within(_PROBE_SECONDS, has_topic(self._settings.connection, self._settings.topics.journal))
            except _KAFKA_FAULTS as fault:
                trouble = describe_fault(fault)
        return _in_trouble(trouble) if trouble else Refused(503, message)

    async def _ask_at(self, url: str, question: Question, cluster: str | None, patience_seconds: float) -> Json | None:
        """None if no worker answers there."""
        query = {question.kind: question.name, "cluster": cluster or "", "own": "1"}
        try:
            _, body = await self._peers.ask(url, "/why", query, patience_seconds, _CONNECT_SECONDS)
            answer = json.loads(body)
        except (NoWorker, ValueError):
            return None
        if isinstance(answer, dict) and "error" in answer:
            raise Refused(503, answer["error"])
        return answer if isinstance(answer, dict) and "state" in answer else None

    def _partition_of(self, cluster: str) -> int:
        return partition_of_cluster(cluster, self._settings.layout.partitions)


def _in_trouble(trouble: str) -> Refused:
    return Refused(503, f"the worker is in trouble with Kafka, and places nothing: {trouble}")
