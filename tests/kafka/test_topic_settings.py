"""What a worker makes of its topics at start, on a cluster of three brokers."""

import asyncio

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import InvalidConfigurationError, PolicyViolationError

from streams.demo.jar_broker import jars_can_run
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.durability import TRANSACTION_LOG
from streams.kafka.metadata import read_metadata
from streams.kafka.topics import Topics
from tests.conftest import skip_loudly
from tests.faults.brokers import running_brokers
from tests.kafka.proxy import proxy_for
from tests.pipeline.installation import Installation, eventually

SET_ON_THE_TOPIC = 1  # Kafka's number for this source of a setting
REPLICATED = {"min.insync.replicas": "2"}
STAMPED = {"cleanup.policy": "delete", "message.timestamp.type": "LogAppendTime"}
LARGE = {"max.message.bytes": "8388608"}
SETTINGS = {
    "pods": REPLICATED | {"cleanup.policy": "delete"},
    "journal": REPLICATED | STAMPED | {"retention.ms": "604800000"},
    "checkpoints": REPLICATED | STAMPED | LARGE | {"retention.ms": "691200000", "compression.type": "zstd"},
    "scheduler-objects-changelog": REPLICATED | LARGE | {"cleanup.policy": "compact", "segment.bytes": "67108864"},
}


@pytest.fixture(scope="module")
def brokers():
    if not jars_can_run():
        skip_loudly("a cluster of three brokers needs Java 17 and Maven")
    with running_brokers(3) as running:
        yield running


@pytest.fixture
def service(brokers):
    with proxy_for(*(each.address for each in brokers)) as proxy:
        yield proxy


@pytest.fixture
def start(prefix, caplog):
    def start(kafka, replicas=None):
        """Returns the warnings."""
        caplog.clear()
        asyncio.run(ensure_topics(Connection(kafka.address), Topics(prefix), Layout(1, replicas)))
        return [each.getMessage() for each in caplog.records if each.name.startswith("streams.")]

    return start


def own_settings(broker, topic):
    async def describe():
        async with Connection(broker.address).admin() as admin:
            (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        return {entry[0]: entry[1] for entry in response.resources[0][-1] if entry[3] == SET_ON_THE_TOPIC}

    return eventually(lambda: asyncio.run(describe()))  # a broker may not have heard of the topic yet


@pytest.mark.parametrize(
    ("forbidden", "error"),
    [
        (set(), PolicyViolationError),
        ({"compression.type"}, PolicyViolationError),
        ({"segment.bytes", "min.insync.replicas"}, InvalidConfigurationError),
        ({"compression.type", "segment.bytes", "min.insync.replicas", "max.message.bytes"}, PolicyViolationError),
    ],
    ids=["apache", "confluent-cloud", "msk-serverless", "strictest"],
)
def test_topics_get_every_setting_that_the_service_allows(brokers, service, start, prefix, forbidden, error):
    service.forbidden_settings, service.refusal_code = forbidden, error.errno

    warnings = start(service)

    for name, settings in SETTINGS.items():
        allowed = {setting: value for setting, value in settings.items() if setting not in forbidden}
        assert own_settings(brokers[0], prefix + name) == allowed
    expected = [f"Kafka does not let {setting} be set" for setting in sorted(forbidden)]
    expected += ["min.insync.replicas is 1"] if "min.insync.replicas" in forbidden else []
    assert [warning.partition(" on topic")[0] for warning in warnings] == expected


@pytest.mark.parametrize("setting", ["message.timestamp.type", "retention.ms"])
def test_a_needed_setting_is_never_left_out(service, start, prefix, setting):
    service.forbidden_settings = {setting}
    with pytest.raises(KafkaProblem, match=f"cannot create topic {prefix}.*not allow that; it needs .*{setting}="):
        start(service)


def test_settings_that_the_service_does_not_show(service, start, prefix):
    service.hidden_settings = {"message.timestamp.type", "min.insync.replicas", "unclean.leader.election.enable"}
    assert start(service) == [
        "Kafka does not show whether message.timestamp.type=LogAppendTime holds "
        f"on topics {prefix}checkpoints, {prefix}journal; make sure that it does"
    ]


@pytest.mark.parametrize(
    ("replicas", "words"), [(1, "only one replica of topics"), (2, "min.insync.replicas is 1 on topics")]
)
def test_too_few_replicas_get_one_warning_at_every_start(brokers, start, replicas, words):
    for _ in range(2):
        (warning,) = start(brokers[0], replicas)
        assert words in warning


def test_a_broker_that_has_not_heard_of_the_new_topics_does_not_hide_the_warning(brokers, start, monkeypatch):
    lagging_answers = 2

    async def read_from_a_lagging_broker(admin, names=()):
        nonlocal lagging_answers
        if TRANSACTION_LOG in names and lagging_answers:
            lagging_answers -= 1
            names = ()
        return await read_metadata(admin, names)

    monkeypatch.setattr("streams.kafka.admin.read_metadata", read_from_a_lagging_broker)
    (warning,) = start(brokers[0], 1)
    assert "only one replica of topics" in warning
    assert lagging_answers == 0


def test_one_replica_on_the_only_broker_gets_no_warning(broker, start):
    assert start(broker) == []


def test_a_worker_names_the_topics_that_were_made_unsafe_and_goes_on(brokers, start, prefix):
    assert start(brokers[0]) == []
    with Installation(brokers[0], prefix) as installation:
        installation.configure("pods", SETTINGS["pods"] | {"min.insync.replicas": "1"})
        installation.configure("journal", SETTINGS["journal"] | {"unclean.leader.election.enable": "true"})

        log = installation.worker("--partitions", 1).wait_ready().log()

    assert f"WARNING min.insync.replicas is 1 on topic {prefix}pods:" in log
    assert f"WARNING unclean.leader.election.enable is true on topic {prefix}journal:" in log
