"""Finds brokers that are too few for Kafka's own topics. A client would wait for its coordinator for ever."""

from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.client import CoordinationType
from aiokafka.errors import GroupCoordinatorNotAvailableError, KafkaError

from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.lookups import look_up_partition_counts


class _Coordinator(NamedTuple):
    type: CoordinationType
    topic: str
    settings: tuple[str, ...]  # each is a number of brokers that the topic needs


_COORDINATORS = (
    _Coordinator(CoordinationType.GROUP, "__consumer_offsets", ("offsets.topic.replication.factor",)),
    _Coordinator(
        CoordinationType.TRANSACTION,
        "__transaction_state",
        ("transaction.state.log.replication.factor", "transaction.state.log.min.isr"),
    ),
)


async def check_coordinators(connection: Connection, group: str, transactional_id: str) -> None:
    """Raises KafkaProblem with the brokers' settings to change. Brokers that keep their settings secret pass."""
    async with connection.admin() as admin:
        brokers = (await admin.describe_cluster())["brokers"]
        settings: dict[str, int] = {}
        for coordinator, key in zip(_COORDINATORS, (group, transactional_id), strict=True):
            if await _is_yet_to_be_made(admin, coordinator, key):
                settings |= await _read_numbers(admin, brokers[0]["node_id"], coordinator.settings)
    too_high = [f"{name}={value}" for name, value in sorted(settings.items()) if value > len(brokers)]
    # Kafka 4 lowers min.isr to the replication factor by itself, so that setting alone stops nothing.
    if any("replication.factor" in setting for setting in too_high):
        raise KafkaProblem(
            f"Kafka cannot make its own topics for groups and transactions: it has {len(brokers)} broker(s), but "
            f"{', '.join(too_high)}; start more brokers, or set each to {len(brokers)} and restart Kafka"
        )


async def _is_yet_to_be_made(admin: AIOKafkaAdminClient, coordinator: _Coordinator, key: str) -> bool:
    try:
        try:
            await admin.find_coordinator(key, coordinator.type)
        except GroupCoordinatorNotAvailableError:
            return (await look_up_partition_counts(admin, [coordinator.topic])).get(coordinator.topic) == 0
    except KafkaError:
        pass  # The client that needs this coordinator will meet any other error, and report it.
    return False


async def _read_numbers(admin: AIOKafkaAdminClient, broker_id: int, names: tuple[str, ...]) -> dict[str, int]:
    resource = ConfigResource(ConfigResourceType.BROKER, str(broker_id), dict.fromkeys(names))
    (response,) = await admin.describe_configs([resource])
    return {name: int(value) for *_, entries in response.resources for name, value, *_ in entries if value}
