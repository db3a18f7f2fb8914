"""Asks for the metadata of named topics. aiokafka's own calls either fetch every topic's, or create what they name."""

from collections.abc import Iterable
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import TopicAuthorizationFailedError, UnknownTopicOrPartitionError
from aiokafka.protocol.metadata import MetadataRequest


class Metadata(NamedTuple):
    brokers: int  # those that are up
    partitions: dict[str, int]  # of each topic that exists
    replicas: dict[str, int]  # of the partition that has the fewest
    forbidden: set[str]  # topics that this client may not describe, whether or not they exist
    unknown: set[str]  # those that do not exist; after any other error, a topic is in none of these


async def read_metadata(admin: AIOKafkaAdminClient, names: Iterable[str] = ()) -> Metadata:
    request = MetadataRequest(list(names), allow_auto_topic_creation=False)
    answer = (await admin._send_request(request)).to_object()
    existing = {topic["topic"]: topic["partitions"] for topic in answer["topics"] if topic["partitions"]}
    codes = {topic["topic"]: topic["error_code"] for topic in answer["topics"]}
    return Metadata(
        brokers=len(answer["brokers"]),
        partitions={name: len(partitions) for name, partitions in existing.items()},
        replicas={name: min(len(each["replicas"]) for each in partitions) for name, partitions in existing.items()},
        forbidden={name for name, code in codes.items() if code == TopicAuthorizationFailedError.errno},
        unknown={name for name, code in codes.items() if code == UnknownTopicOrPartitionError.errno},
    )
