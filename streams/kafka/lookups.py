"""Tells a topic that does not exist from one that this client may not see."""

from collections.abc import Sequence

from aiokafka.admin import AIOKafkaAdminClient

from streams.kafka.metadata import read_metadata


async def look_up_partition_counts(admin: AIOKafkaAdminClient, names: Sequence[str]) -> dict[str, int]:
    """A topic that does not exist has 0, and one that Kafka cannot or may not describe is left out. None is created."""
    metadata = await read_metadata(admin, names)
    return dict.fromkeys(metadata.unknown, 0) | metadata.partitions
