"""Tells a topic that does not exist from one that this client may not see."""

from collections.abc import Sequence

from aiokafka.admin import AIOKafkaAdminClient

from streams.kafka.metadata import read_metadata


async def look_up_partition_counts(admin: AIOKafkaAdminClient, names: Sequence[str]) -> dict[str, int]:
    """A topic that does not exist has 0, and a forbidden one is left out. It never makes a broker create one."""
    metadata = await read_metadata(admin, names)
    return {name: metadata.partitions.get(name, 0) for name in names if name not in metadata.forbidden}
