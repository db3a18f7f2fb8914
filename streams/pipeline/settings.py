"""What a worker is told when it starts."""

from dataclasses import dataclass, field

from streams.kafka.admin import Layout
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics
from streams.model.events import PolicyChange
from streams.pipeline.http_token import HttpToken

HEARTBEAT_SECONDS = 0.3  # a worker hears of a rebalance only in the answer to one
RETRY_SECONDS = 1  # after a fault of Kafka's


@dataclass(frozen=True)
class Settings:
    connection: Connection
    topics: Topics
    layout: Layout
    policy: PolicyChange
    http_host: str
    http_port: int
    session_timeout_seconds: float
    advertised_url: str  # where the other workers reach this one's routes
    checkpoint_interval_us: int
    is_spare: bool = True  # whether it follows the partitions that it would take over
    http_token: HttpToken = field(default_factory=HttpToken)
