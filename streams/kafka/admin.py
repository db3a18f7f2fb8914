"""Creates the topics that are missing, and checks those that exist."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAuthorizationFailedError, for_code

from streams.kafka.connection import FETCH_BYTES, Connection, KafkaProblem
from streams.kafka.creation import TopicPlan, create_topics
from streams.kafka.durability import DURABILITY_SETTINGS, TRANSACTION_LOG, describe_risks
from streams.kafka.metadata import Metadata, read_metadata
from streams.kafka.topic_lists import name_topics
from streams.kafka.topics import STATUS_KIND_OF_OUTPUT, TABLES, Topics

log = logging.getLogger(__name__)

_PROPAGATION_SECONDS = 30  # for every broker to learn of a new topic

# A batch is filled to BATCH_BYTES, or holds one record of at most this size. Kafka's default limit is 1 MiB.
MAX_RECORD_BYTES = 1_000_000
DAY_MS = 24 * 3600 * 1000


@dataclass(frozen=True)
class Layout:
    """How new topics are made."""

    partitions: int = 4
    replication_factor: int | None = None  # None is 3, or the number of brokers if there are fewer
    journal_retention_ms: int = 7 * DAY_MS  # -1 is for ever
    checkpoint_retention_ms: int | None = None  # None is a day longer than the journal's own setting


async def ensure_topics(connection: Connection, topics: Topics, layout: Layout) -> None:
    """Raises KafkaProblem if a topic cannot be made, or exists in a form that would lose state or order."""
    required = _required_settings(topics)
    async with connection.admin() as admin:
        existing = await _check(admin, topics, layout)  # first, so that a wrong call creates nothing
        if missing := [name for name in required if name not in existing]:
            await _create(admin, missing, topics, layout)
            await _await_topics(admin, missing, _PROPAGATION_SECONDS)
            await _check(admin, topics, layout)  # another client may have created one first
        await _warn_of_risks(admin, required)


async def count_partitions(connection: Connection, names: Sequence[str], patience_seconds: float = 5) -> dict[str, int]:
    """Waits a little for a worker that is just starting. Never makes a broker create a topic on its own."""
    async with connection.admin() as admin:
        return await _await_topics(admin, names, patience_seconds)


async def has_topic(connection: Connection, name: str) -> bool:
    async with connection.admin() as admin:
        return name in await _partition_counts(admin, [name])


def _required_settings(topics: Topics) -> dict[str, dict[str, str]]:
    deleted, compacted = {"cleanup.policy": "delete"}, {"cleanup.policy": "compact"}
    return {
        **dict.fromkeys(topics.inputs + topics.outputs, deleted),
        **{topics.named(name): compacted for name in STATUS_KIND_OF_OUTPUT},
        **dict.fromkeys((topics.journal, topics.checkpoints), deleted | {"message.timestamp.type": "LogAppendTime"}),
        **{topics.changelog(table): compacted for table in TABLES},
    }


async def _partition_counts(admin: AIOKafkaAdminClient, names: Sequence[str]) -> dict[str, int]:
    return (await read_metadata(admin, names)).partitions


async def _attempts(patience_seconds: float) -> AsyncIterator[None]:
    """Yields at once, and then after each short pause until the time is up."""
    deadline = time.monotonic() + patience_seconds
    yield
    while time.monotonic() <= deadline:
        await asyncio.sleep(0.1)
        yield


async def _await_topics(admin: AIOKafkaAdminClient, names: Sequence[str], patience_seconds: float) -> dict[str, int]:
    async for _ in _attempts(patience_seconds):
        metadata = await read_metadata(admin, names)
        if metadata.forbidden:
            raise KafkaProblem(
                f"Kafka refuses to describe {name_topics(metadata.forbidden)}; "
                "check --prefix, or allow this client Describe there"
            )
        missing = [name for name in names if name not in metadata.partitions]
        if not missing:
            return {name: metadata.partitions[name] for name in names}
    raise KafkaProblem(f"topic {missing[0]} does not exist: check --prefix, or start a worker to create it")


async def _create(admin: AIOKafkaAdminClient, names: list[str], topics: Topics, layout: Layout) -> None:
    replicas = layout.replication_factor or min(3, (await read_metadata(admin)).brokers)
    plans = {}
    for name in names:
        needed, optional = dict(_required_settings(topics)[name]), {}
        if replicas >= 3:
            optional["min.insync.replicas"] = "2"
        if needed["cleanup.policy"] == "compact":
            optional["max.message.bytes"] = str(FETCH_BYTES)  # a row, unlike a record out, cannot be cut short
            optional["segment.bytes"] = str(64 << 20)  # the open segment is never compacted
        if name == topics.journal:
            needed["retention.ms"] = str(layout.journal_retention_ms)
        if name == topics.checkpoints:
            needed["retention.ms"] = str(await _checkpoint_retention_ms(admin, topics, layout, names))
            optional |= {"max.message.bytes": str(FETCH_BYTES), "compression.type": "zstd"}
        plans[name] = TopicPlan(needed, optional)
    await create_topics(admin, plans, layout.partitions, replicas)


async def _checkpoint_retention_ms(admin: AIOKafkaAdminClient, topics: Topics, layout: Layout, new: list[str]) -> int:
    if layout.checkpoint_retention_ms is not None:
        return layout.checkpoint_retention_ms
    existing = {} if topics.journal in new else (await _read_settings(admin, [topics.journal])).get(topics.journal, {})
    journal_ms = int(existing.get("retention.ms", layout.journal_retention_ms))
    return -1 if journal_ms < 0 else min(journal_ms + DAY_MS, 2**63 - 1)


async def _check(admin: AIOKafkaAdminClient, topics: Topics, layout: Layout) -> dict[str, int]:
    """Returns the partition counts of the topics that exist."""
    counts = await _partition_counts(admin, list(_required_settings(topics)))
    required = {name: settings for name, settings in _required_settings(topics).items() if name in counts}
    for name in sorted(required, key=lambda name: name != topics.journal):
        if name not in topics.inputs and counts[name] != layout.partitions:
            raise KafkaProblem(
                f"topic {name} has {counts[name]} partitions, but --partitions is {layout.partitions}; "
                "the journal, the changelogs and the topics out must all keep the number they began with"
            )
    for name, actual in (await _read_settings(admin, list(required))).items():
        for setting, value in required[name].items():
            if actual.get(setting, value) != value:  # one that a service does not show gets a warning instead
                raise KafkaProblem(f"topic {name} has {setting}={actual[setting]}, but needs {setting}={value}")
    return counts


async def _warn_of_risks(admin: AIOKafkaAdminClient, required: dict[str, dict[str, str]]) -> None:
    metadata, settings = await _describe_all(admin, list(required))
    for risk in describe_risks(metadata, settings):
        log.warning("%s", risk)
    unchecked: dict[str, list[str]] = {}
    for name, shown in settings.items():
        for setting in required[name].keys() - shown.keys():
            unchecked.setdefault(f"{setting}={required[name][setting]}", []).append(name)
    for need, names in sorted(unchecked.items()):
        log.warning("Kafka does not show whether %s holds on %s; make sure that it does", need, name_topics(names))


async def _describe_all(admin: AIOKafkaAdminClient, names: list[str]) -> tuple[Metadata, dict[str, dict[str, str]]]:
    """Each request may go to another broker, and one that lags leaves out a topic that has only just been created."""
    async for _ in _attempts(_PROPAGATION_SECONDS):
        metadata = await read_metadata(admin, [*names, TRANSACTION_LOG])
        settings = await _read_settings(admin, names)
        if all(name in metadata.replicas and name in settings for name in names):
            break
    return metadata, settings


async def _read_settings(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, dict[str, str]]:
    wanted = dict.fromkeys(("cleanup.policy", "message.timestamp.type", "retention.ms", *DURABILITY_SETTINGS))
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, wanted) for name in names]
    settings = {}
    for response in await admin.describe_configs(resources):
        for code, message, _, name, entries in response.resources:
            if code == 0:
                settings[name] = {entry[0]: entry[1] for entry in entries if entry[1] is not None}
            elif code == TopicAuthorizationFailedError.errno:
                raise KafkaProblem(f"Kafka refuses to show the settings of topic {name}; allow DescribeConfigs on it")
            elif not for_code(code).retriable:  # as a topic is that another broker has only just created
                raise KafkaProblem(f"cannot read the settings of topic {name}: {message or for_code(code).message}")
    return settings
