"""Which releases the workers are of. Each shows its own in the client id with which it joins their group."""

import zlib
from functools import cache

import msgspec
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import for_code

from streams import __version__
from streams.kafka.topics import Topics
from streams.model.kinds.registry import KINDS

SHADOW_SUFFIX = "-shadow"  # of the client id with which a shadow worker joins its group


@cache
def worker_client_id() -> str:
    """It ends in a checksum of the kinds and fields that are read, since two builds of one version may differ."""
    schemas = msgspec.json.schema_components([kind.wire_type for kind in KINDS.values()])
    sources = [(kind.api_versions, sorted(kind.annotations)) for kind in KINDS.values()]
    return f"moorline-{__version__}-{zlib.crc32(msgspec.json.encode([schemas, sources])):08x}"


async def client_ids_of_workers(admin: AIOKafkaAdminClient, topics: Topics) -> set[str]:
    (response,) = await admin.describe_consumer_groups([topics.group])
    (group,) = response.to_object()["groups"]
    if group["error_code"]:
        raise for_code(group["error_code"])(topics.group)
    return {member["client_id"] for member in group["members"]}
