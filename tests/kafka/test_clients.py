import asyncio
import socket

import pytest
from aiokafka.admin import NewTopic
from aiokafka.errors import MessageSizeTooLargeError

from streams.kafka import connection as connection_module
from streams.kafka.admin import Layout, count_partitions, ensure_topics
from streams.kafka.batches import send_all
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.reader import record_reader
from streams.kafka.topics import Topics


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("journal", "message.timestamp.type=LogAppendTime"),
        ("scheduler-load-cache-changelog", "cleanup.policy=compact"),
    ],
)
def test_a_topic_with_the_brokers_defaults_is_refused(broker, prefix, name, needed):
    async def run():
        connection = Connection(broker.address)
        async with connection.admin() as admin:
            await admin.create_topics([NewTopic(prefix + name, 1, 1)])
        await count_partitions(connection, [prefix + name])
        await ensure_topics(connection, Topics(prefix), Layout(1))

    with pytest.raises(KafkaProblem, match=f"topic {prefix}{name} has .*, but needs {needed}"):
        asyncio.run(run())


def test_more_replicas_than_brokers(broker, prefix):
    with pytest.raises(KafkaProblem, match=r"cannot create topic .*replication factor"):
        asyncio.run(ensure_topics(Connection(broker.address), Topics(prefix), Layout(1, replication_factor=3)))


def test_a_missing_topic(broker, prefix):
    with pytest.raises(KafkaProblem, match="does not exist: check --prefix"):
        asyncio.run(count_partitions(Connection(broker.address), [prefix + "pods"], patience_seconds=0))


def test_a_server_that_never_answers(monkeypatch):
    monkeypatch.setattr(connection_module, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(KafkaProblem, match="answered within"):
        asyncio.run(count_partitions(Connection(f"127.0.0.1:{silent.getsockname()[1]}"), ["pods"]))


def test_many_batches_keep_their_order_and_a_refusal_is_raised(broker, prefix):
    values = [b"%1000d" % number for number in range(2000)]

    async def run():
        connection, topics = Connection(broker.address), Topics(prefix)
        await ensure_topics(connection, topics, Layout(1))
        async with connection.producer() as producer:
            await send_all(producer, topics.named("decisions"), 0, [(None, value, []) for value in values])
            with pytest.raises(MessageSizeTooLargeError):
                await send_all(producer, topics.named("shadow"), 0, [(None, b"x" * 2_000_000, [])])
        async with record_reader(connection, topics) as reader:
            return await reader.drain()

    assert [record.value for record in asyncio.run(run())] == values
