"""Creates topics with as many of their optional settings as Kafka allows. Hosted services each forbid some."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from streams.kafka.connection import KafkaProblem
from streams.kafka.topic_lists import name_topics

log = logging.getLogger(__name__)

_SETTING_REFUSALS = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)

_EFFECT_WITHOUT = {
    "min.insync.replicas": "the brokers' own value applies",
    "segment.bytes": "old rows are compacted later, so a takeover may read more",
    "max.message.bytes": "a row above the brokers' own limit will stop the worker",
    "compression.type": "checkpoints take more room",
}


class TopicPlan(NamedTuple):
    needed: dict[str, str]
    optional: dict[str, str]

    def choices(self) -> Iterator[dict[str, str]]:
        """The settings to try, the fullest first. Services word their refusals as they like, so none is parsed."""
        for size in range(len(self.optional), -1, -1):
            for chosen in combinations(self.optional.items(), size):
                yield self.needed | dict(chosen)


async def create_topics(
    admin: AIOKafkaAdminClient, plans: Mapping[str, TopicPlan], partitions: int, replicas: int
) -> None:
    """Raises KafkaProblem if Kafka refuses a topic even with only the settings that it needs."""
    untried = {name: list(plan.choices()) for name, plan in plans.items()}
    topics_without: dict[str, list[str]] = defaultdict(list)  # by setting
    while untried:
        tried = {name: choices.pop(0) for name, choices in untried.items()}
        new_topics = [NewTopic(name, partitions, replicas, topic_configs=each) for name, each in tried.items()]
        for name, code, *message in (await admin.create_topics(new_topics)).topic_errors:
            error = errors.for_code(code)
            if error in _SETTING_REFUSALS and untried[name]:
                continue
            if error is errors.NoError:
                for setting in plans[name].optional.keys() - tried[name].keys():
                    topics_without[setting].append(name)
            elif error is not errors.TopicAlreadyExistsError:
                raise _refusal(name, partitions, plans[name].needed, error, message)
            del untried[name]
    for setting, names in sorted(topics_without.items()):
        log.warning("Kafka does not let %s be set on %s; %s", setting, name_topics(names), _EFFECT_WITHOUT[setting])


def _refusal(
    name: str,
    partitions: int,
    needed: Mapping[str, str],
    error: type[errors.BrokerResponseError],
    message: Sequence[str | None],
) -> KafkaProblem:
    cause = ("".join(filter(None, message)) or error.message).rstrip(".")
    settings = ", ".join(f"{setting}={value}" for setting, value in needed.items())
    if error is errors.TopicAuthorizationFailedError:
        cause += "; allow this client Create and Describe on it"
        cause += f", or create it yourself with {partitions} partition(s) and {settings}"
    elif error in _SETTING_REFUSALS:
        cause += f"; it needs {settings}"
    return KafkaProblem(f"cannot create topic {name}: {cause}")
