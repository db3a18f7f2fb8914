"""The Faust app.

inputs -> intake agent -> journal -> scheduler agent -> one transaction: three changelogs and the records out

`rounds/main_loop.py` drives both agents, a round at a time.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from aiokafka import ConsumerRecord, TopicPartition
from faust.auth import OAuthCredentials, SASLCredentials, SSLCredentials

from streams.kafka.connection import REQUEST_TIMEOUT_SECONDS
from streams.kafka.patches.fetcher import repair_fetcher
from streams.kafka.refusals import lasting_refusal
from streams.kafka.releases import SHADOW_SUFFIX, worker_client_id
from streams.kafka.security import Security
from streams.kafka.token_file import TokenFile
from streams.kafka.topics import INPUTS, TABLES, partition_of_cluster
from streams.pipeline.hooks.assignor import Assignor, inherited_by
from streams.pipeline.hooks.pump import App, Runs
from streams.pipeline.hooks.tables import DeferredTable, Tables
from streams.pipeline.intake import draft_in_stages, mark_followed
from streams.pipeline.journal.appender import KAFKA_FAULTS, Appender
from streams.pipeline.journal.records import MAX_RECORD_BYTES, Draft, loss_drafts
from streams.pipeline.owner.owner import Owner
from streams.pipeline.pacing import run_on_loop
from streams.pipeline.rounds.run import Delivery, Offsets, Progress, Waiting
from streams.pipeline.settings import HEARTBEAT_SECONDS, RETRY_SECONDS, Settings
from streams.telemetry import Telemetry

log = logging.getLogger(__name__)
T = TypeVar("T")

# A worker drops a topic that is deleted, and hears only from its metadata that it is back. The default is 5 minutes.
_METADATA_AGE_MS = 10_000
_NEVER_SECONDS = 10**9  # Faust's consumer fetches nothing, and must not leave the group for that


class Pipeline:
    """The Faust app with its two agents, and the `RunHandler` of its rounds. Make it inside a running event loop."""

    def __init__(self, settings: Settings, telemetry: Telemetry, datadir: str) -> None:
        repair_fetcher()
        topics, partitions = settings.topics, settings.layout.partitions
        self._topics = topics
        self._partitions = partitions
        self._ranks = {topic: rank for rank, topic in enumerate(topics.inputs)}
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self.unhurried = asyncio.Event()
        self.app = _new_app(settings, datadir)
        self.app.connection, self.app.handler = settings.connection, self
        self._appender = Appender(self.app.kafka_producer, topics.journal, partitions)
        tables = {
            name: cast(DeferredTable, self.app.Table(name, key_type=bytes, value_type=bytes, partitions=partitions))
            for name in TABLES
        }
        self.owner = Owner(settings, tables, self._appender, telemetry)
        self._settings = settings
        self._spare_for: tuple[object, set[int]] = None, set()  # an assignment, and the partitions to follow under it
        self._add_agent("intake", topics.inputs, self._take_in)
        self._add_agent("scheduler", [topics.journal], self._schedule)
        self.app.finalize()

    async def finish(self) -> None:
        """Lets the round in hand end, and commits what it has left."""
        await self.app.finish_run()
        if not self.failure.done():
            await self.owner.commit_rest()

    def partitions_by_worker(self) -> dict[str, list[int]]:
        """Each worker's advertised URL and its journal partitions, as of the last rebalance."""
        assigned = cast(Assignor, self.app.assignor).external_topics_metadata()
        return {url: list(partitions.get(self._topics.journal, ())) for url, partitions in assigned.items()}

    def rank(self, topic: str) -> int:
        return self._ranks.get(topic, len(self._ranks))

    async def tend_partitions(self, journal: Mapping[int, Offsets], waiting: Waiting | None) -> Mapping[int, Progress]:
        tend = partial(self.owner.tend, to_follow=self._to_follow() - journal.keys(), waiting=waiting)
        return await self._or_fail(tend, journal) or {}

    def _to_follow(self) -> set[int]:
        assignment = cast(Assignor, self.app.assignor).external_topics_metadata()
        if self._settings.is_spare and assignment is not self._spare_for[0]:
            own_url = str(self.app.conf.canonical_url)
            self._spare_for = assignment, inherited_by(own_url, self.partitions_by_worker(), self._partitions)
        return self._spare_for[1]

    def note_hurry(self, is_in_a_hurry: bool) -> None:
        (self.unhurried.clear if is_in_a_hurry else self.unhurried.set)()

    async def append_losses(self, losses: Mapping[TopicPartition, tuple[int, int]]) -> bool:
        drafts = []
        for (topic, number), (first, end) in losses.items():
            log.error("offsets %d to %d of topic %s, partition %d expired unread", first, end - 1, topic, number)
            drafts += loss_drafts(f"{topic}/{number}", (first, end), self._partitions)
        return bool(await self._or_fail(self._append, drafts))

    def take_appended(self) -> Mapping[TopicPartition, Sequence[ConsumerRecord]]:
        appended = self._appender.take_records()
        return {TopicPartition(self._topics.journal, number): records for number, records in appended.items()}

    def on_group_error(self, error: Exception) -> None:
        if refusal := lasting_refusal(error, f"admit this worker to group {self._topics.group}"):
            self._fail(refusal)
        else:
            log.warning("group %s will be joined again: %s", self._topics.group, error)

    def on_fetch_error(self, error: Exception) -> None:
        self._fail(lasting_refusal(error, "hand out records") or error)

    def _add_agent(self, name: str, topics: list[str], handle: Callable[[Delivery], Awaitable[bool]]) -> None:
        async def agent(deliveries: AsyncIterable[Delivery]) -> None:
            async for delivery in deliveries:
                if delivery.take():
                    delivery.settle(bool(await self._or_fail(handle, delivery)))

        self.app.agent(self.app.topic(*topics, schema=Runs(), acks=False), name=name)(agent)

    async def _schedule(self, delivery: Delivery) -> bool:
        (run,) = delivery.runs
        self._appender.note_fetched(run.partition.partition, run.records)
        return await self.owner.apply(run)

    async def _take_in(self, delivery: Delivery) -> bool:
        drafts = []
        for run in delivery.runs:
            tombstone_kind = INPUTS[run.partition.topic.removeprefix(self._topics.prefix)]
            for draft in await run_on_loop(draft_in_stages(run.records, tombstone_kind)):
                record = draft.record
                own_number = partition_of_cluster(record.cluster, self._partitions)
                record.origin = run.origin
                record.behind = delivery.waiting.concerns(record.cluster, run.partition.partition, own_number)
                drafts.append(draft)
        mark_followed(drafts)
        return await self._append(drafts)

    async def _append(self, drafts: Sequence[Draft]) -> bool:
        try:
            await self._appender.append(drafts)
        except KAFKA_FAULTS as fault:
            if refusal := lasting_refusal(fault, f"append to topic {self._topics.journal}"):
                raise refusal from fault
            log.warning("inputs will be appended to the journal again: %s", str(fault) or type(fault).__name__)
            await asyncio.sleep(RETRY_SECONDS)
            return False
        return True

    async def _or_fail(self, work: Callable[[Any], Awaitable[T]], argument: object) -> T | None:
        """Faust would restart an agent that raises, and go on from a state that nobody can trust."""
        try:
            return None if self.failure.done() else await work(argument)
        except Exception as error:
            self._fail(error)
            return None

    def _fail(self, error: Exception) -> None:
        if not self.failure.done():
            self.failure.set_result(error)


def _credentials(security: Security) -> OAuthCredentials | SASLCredentials | SSLCredentials | None:
    login = security.login
    if isinstance(login, TokenFile):
        return OAuthCredentials(oauth_cb=login, ssl_context=security.tls)
    if login:
        return SASLCredentials(
            username=login.username, password=login.password, mechanism=login.mechanism, ssl_context=security.tls
        )
    return SSLCredentials(security.tls) if security.tls else None


def _new_app(settings: Settings, datadir: str) -> App:
    return App(
        settings.topics.group,
        broker=[f"kafka://{server}" for server in settings.connection.servers],
        broker_client_id=worker_client_id() + (SHADOW_SUFFIX if settings.policy.shadow else ""),
        broker_credentials=_credentials(settings.connection.security),
        canonical_url=settings.advertised_url,
        datadir=datadir,
        env_prefix="MOORLINE_FAUST_",  # or plain variables, such as WEB_PORT, would override these
        # Faust's own exactly_once skips and repeats records. The owner makes its own transactions.
        processing_guarantee="at_least_once",
        PartitionAssignor=Assignor,
        Table=DeferredTable,
        TableManager=Tables,
        store="memory://",
        table_standby_replicas=0,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        broker_session_timeout=settings.session_timeout_seconds,
        broker_heartbeat_interval=HEARTBEAT_SECONDS,
        broker_rebalance_timeout=25,
        broker_request_timeout=REQUEST_TIMEOUT_SECONDS,
        broker_max_poll_interval=_NEVER_SECONDS,
        consumer_metadata_max_age_ms=_METADATA_AGE_MS,
        producer_request_timeout=REQUEST_TIMEOUT_SECONDS,
        producer_linger=0,
        producer_max_batch_size=MAX_RECORD_BYTES,
    )
