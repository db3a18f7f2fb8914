"""What keeps a bridge or binder from its work, for /readyz and the log."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, KafkaError

from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.metadata import read_metadata
from streams.kube.api import ApiError, ApiServer

log = logging.getLogger(__name__)

API_SERVER = "the API server"
KAFKA = "Kafka"
KAFKA_FAILURES = (KafkaError, KafkaProblem, TimeoutError)

_PROBE_PAUSE_SECONDS = 2
_PROBE_PATIENCE_SECONDS = 10
_QUIET_SECONDS = 3  # for a probe to show that the peer itself is away


class Health:
    """A failure that lasts is logged once, and once more when it ends."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}  # by subject
        self._logged: set[str] = set()
        self._failing_since: dict[str, float] = {}

    def wait_for(self, subject: str, what: str) -> None:
        """Not ready, but nothing is wrong."""
        self.problems.setdefault(subject, what)

    def fail(self, subject: str, cause: str) -> None:
        self.problems[subject] = cause
        if subject not in self._logged and self._is_news(subject):
            self._logged.add(subject)
            log.warning("%s: %s; trying again", subject, cause)

    def recover(self, subject: str) -> None:
        if subject in self._logged:
            log.info("%s: working again", subject)
        self.forget(subject)

    def forget(self, subject: str) -> None:
        self.problems.pop(subject, None)
        self._failing_since.pop(subject, None)
        self._logged.discard(subject)

    def _is_news(self, subject: str) -> bool:
        """While a peer is away, all that needs it fails too."""
        if subject in (API_SERVER, KAFKA):
            return True
        now = time.monotonic()
        if self._logged & {API_SERVER, KAFKA}:
            self._failing_since[subject] = now
        return now - self._failing_since.setdefault(subject, now) > _QUIET_SECONDS


def describe_kafka_failure(error: BaseException) -> str:
    return str(error) or "it stopped answering"


async def probe_api_server(api: ApiServer, health: Health) -> None:
    while True:
        try:
            await _probe(partial(_ask_for_version, api), API_SERVER, health)
        except (ApiError, TimeoutError) as error:
            health.fail(API_SERVER, str(error) or f"no answer from {api.address}")
        await asyncio.sleep(_PROBE_PAUSE_SECONDS)


async def _ask_for_version(api: ApiServer) -> None:
    """A server that throttles has answered."""
    try:
        await api.call_once("GET", "/version")
    except ApiError as error:
        if not error.is_throttling:
            raise


async def probe_kafka(connection: Connection, health: Health) -> None:
    """Kafka's clients retry in silence, so only a request of our own shows that the brokers are gone."""
    while True:
        try:
            async with connection.admin() as admin:
                await _probe(partial(_ask_for_brokers, admin), KAFKA, health)
        except KAFKA_FAILURES as error:
            health.fail(KAFKA, describe_kafka_failure(error))
        await asyncio.sleep(_PROBE_PAUSE_SECONDS)


async def _ask_for_brokers(admin: AIOKafkaAdminClient) -> None:
    """It names no topic, so its cost does not grow with a Kafka that others share."""
    try:
        await read_metadata(admin)
    except KafkaConnectionError:  # a healthy broker hangs up too, when the token of a connection has expired
        await read_metadata(admin)


async def _probe(request: Callable[[], Awaitable[object]], subject: str, health: Health) -> None:
    while True:
        async with asyncio.timeout(_PROBE_PATIENCE_SECONDS):
            await request()
        health.recover(subject)
        await asyncio.sleep(_PROBE_PAUSE_SECONDS)
