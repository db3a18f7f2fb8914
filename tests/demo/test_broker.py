import asyncio

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from streams.kafka.admin import Layout, count_partitions, ensure_topics
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics


def test_a_broker_takes_extra_properties_and_keeps_its_topics_through_a_restart(own_broker):
    async def retention_hours(connection):
        async with connection.admin() as admin:
            resource = ConfigResource(ConfigResourceType.BROKER, "1", {"log.retention.hours": None})
            (response,) = await admin.describe_configs([resource])
            return response.to_object()["resources"][0]["config_entries"][0]["config_value"]

    with own_broker({"log.retention.hours": "5"}) as broker:
        connection, topics = Connection(broker.address), Topics()
        asyncio.run(ensure_topics(connection, topics, Layout(partitions=2)))
        broker.restart()
        assert asyncio.run(count_partitions(connection, [topics.journal])) == {topics.journal: 2}
        assert asyncio.run(retention_hours(connection)) == "5"
