import asyncio

from streams.kafka.admin import Layout, count_partitions, ensure_topics
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics
from streams.kube import health
from tests.kafka.proxy import proxy_for


def test_the_probe_asks_for_no_topic(broker, monkeypatch):
    monkeypatch.setattr(health, "_PROBE_PAUSE_SECONDS", 0.01)
    state = health.Health()
    state.wait_for(health.KAFKA, "connecting")

    async def probe(proxy):
        probing = asyncio.create_task(health.probe_kafka(Connection(proxy.address), state))
        async with asyncio.timeout(60):
            while len(proxy.topics_asked_for) < 5:
                await asyncio.sleep(0.01)
        probing.cancel()

    with proxy_for(broker.address) as proxy:
        asyncio.run(probe(proxy))
    assert state.problems == {}
    assert all(topics == [] for topics in proxy.topics_asked_for)


def test_a_start_asks_only_for_its_own_topics(broker, prefix):
    topics = Topics(prefix)
    with proxy_for(broker.address) as proxy:
        asyncio.run(ensure_topics(Connection(proxy.address), topics, Layout(1)))
        asyncio.run(count_partitions(Connection(proxy.address), topics.inputs))
    assert topics.inputs in proxy.topics_asked_for and None not in proxy.topics_asked_for
