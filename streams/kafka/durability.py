"""Finds the topics from which Kafka could lose a record that it has acknowledged, such as a hold."""

from collections.abc import Iterator, Mapping

from streams.kafka.metadata import Metadata
from streams.kafka.topic_lists import name_topics

DURABILITY_SETTINGS = ("min.insync.replicas", "unclean.leader.election.enable")
# Kafka's own topic, which says whether a transaction was committed. ACLs may hide it, and then it is not judged.
TRANSACTION_LOG = "__transaction_state"


def describe_risks(metadata: Metadata, settings: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    """One line for each kind of risk. `settings` are by topic; one that a service does not show is not judged."""

    def topics_with(setting: str, value: str) -> list[str]:
        return [name for name, shown in settings.items() if shown.get(setting) == value]

    unreplicated = [name for name, replicas in metadata.replicas.items() if replicas == 1]
    if unreplicated and metadata.brokers > 1:
        yield (
            f"there is only one replica of {name_topics(unreplicated)}, though Kafka has {metadata.brokers} brokers: "
            "scheduling stops with that broker, and its disk holds the only copy; reassign them to 3 replicas"
        )
    if lax := [name for name in topics_with("min.insync.replicas", "1") if metadata.replicas.get(name, 1) > 1]:
        yield (
            f"min.insync.replicas is 1 on {name_topics(lax)}: Kafka may acknowledge a record that only one broker has, "
            "and a node may be booked twice if it is lost; use 3 replicas and min.insync.replicas=2"
        )
    if unclean := topics_with("unclean.leader.election.enable", "true"):
        yield (
            f"unclean.leader.election.enable is true on {name_topics(unclean)}: a replica that lacks records may lead, "
            "and a node may then be booked twice; set it to false"
        )
