"""Asks about topics by name, without making a broker create them."""

from collections.abc import Iterable

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.metadata import MetadataRequest


async def look_up_partition_counts(admin: AIOKafkaAdminClient, names: Iterable[str]) -> dict[str, int]:
    """A topic that does not exist has 0. One that is only just being made is left out."""
    response = await admin._send_request(MetadataRequest(list(names), allow_auto_topic_creation=False))
    counts = {}
    for topic in response.to_object()["topics"]:
        if topic["error_code"] in (0, UnknownTopicOrPartitionError.errno):
            counts[topic["topic"]] = len(topic["partitions"])
        elif not for_code(topic["error_code"]).retriable:
            raise for_code(topic["error_code"])(topic["topic"])
    return counts
