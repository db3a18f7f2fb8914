"""How to reach the brokers. Every Kafka client is made here, so that all share one set of settings."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from streams.kafka.diagnosis import diagnose
from streams.kafka.patches.connections import repair_connections
from streams.kafka.patches.fetcher import repair_fetcher
from streams.kafka.security import Security

CONNECT_TIMEOUT_SECONDS = 4
REQUEST_TIMEOUT_SECONDS = 30
BATCH_BYTES = 512 << 10
FETCH_BYTES = 8 << 20


class KafkaProblem(Exception):
    """Something that an operator must put right. The message is one line that says what."""


@dataclass(frozen=True)
class Connection:
    broker: str  # HOST:PORT, or several with commas between
    security: Security = field(default_factory=Security)

    def __post_init__(self) -> None:
        repair_connections()

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]

    def _settings(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.servers,
            "client_id": "moorline",
            "request_timeout_ms": REQUEST_TIMEOUT_SECONDS * 1000,
            **self.security.client_settings(),
        }

    def new_producer(self, transactional_id: str | None = None) -> AIOKafkaProducer:
        """A producer that is not yet started. Its retries neither repeat nor reorder records."""
        return AIOKafkaProducer(
            **self._settings(),
            enable_idempotence=True,
            transactional_id=transactional_id,
            transaction_timeout_ms=30_000,
            max_batch_size=BATCH_BYTES,
            retry_backoff_ms=10,
        )

    @asynccontextmanager
    async def producer(self) -> AsyncIterator[AIOKafkaProducer]:
        producer = self.new_producer()
        try:
            await self._start(producer.start(), REQUEST_TIMEOUT_SECONDS)
            yield producer
        finally:
            await stop_producer(producer)

    @asynccontextmanager
    async def reader(self) -> AsyncIterator[AIOKafkaConsumer]:
        """A consumer of committed records that belongs to no group: `assign` it its partitions."""
        repair_fetcher()
        consumer = AIOKafkaConsumer(
            **self._settings(),
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            max_partition_fetch_bytes=FETCH_BYTES,
            fetch_max_wait_ms=100,
            retry_backoff_ms=20,
        )
        try:
            await self._start(consumer.start(), REQUEST_TIMEOUT_SECONDS)
            yield consumer
        finally:
            await consumer.stop()

    @asynccontextmanager
    async def client(self) -> AsyncIterator[AIOKafkaClient]:
        """For single requests."""
        client = AIOKafkaClient(**self._settings())
        try:
            await self._start(client.bootstrap(), REQUEST_TIMEOUT_SECONDS)
            yield client
        finally:
            await client.close()

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        """Every command starts with this client, so it is the one that gives up quickly."""
        admin = AIOKafkaAdminClient(**self._settings())
        try:
            await self._start(admin.start(), CONNECT_TIMEOUT_SECONDS)
            yield admin
        finally:
            await admin.close()

    async def _start(self, starting: Awaitable[None], timeout_seconds: float) -> None:
        try:
            async with asyncio.timeout(timeout_seconds):
                await starting
        except TimeoutError:
            raise Unreachable(f"no Kafka broker at {self.broker} answered within {timeout_seconds} s") from None
        except (KafkaError, OSError) as error:
            raise await self._explain_failure() from error

    async def _explain_failure(self) -> KafkaProblem:
        found = await diagnose(self.servers, self.security)
        if found is None:
            return Unreachable(f"cannot reach a Kafka broker at {self.broker}; is it running?")
        return KafkaProblem(found.message) if found.lasting else Unreachable(found.message)


class Unreachable(KafkaProblem):
    """No broker answered. Unlike other problems, this one may pass."""


async def stop_producer(producer: AIOKafkaProducer) -> None:
    """Stops it even if no broker takes what it still holds; `stop` alone would wait for ever."""
    stopping = asyncio.ensure_future(producer.stop())
    await asyncio.wait([stopping], timeout=2)
    if not stopping.done():
        stopping.cancel()
        await producer.client.close()
    await asyncio.gather(stopping, return_exceptions=True)
