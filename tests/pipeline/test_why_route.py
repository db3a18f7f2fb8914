"""Whom /why blames when no worker answers for a cluster."""

import asyncio
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import make_mocked_request

from streams.demo.processes import LOOPBACK, free_ports
from streams.kafka.connection import Connection
from streams.pipeline.http_token import HttpToken
from streams.pipeline.owner.health import KafkaHealth
from streams.pipeline.routes import why
from streams.pipeline.routes.peers import Peers
from streams.pipeline.routes.refused import Refused
from tests.pipeline.installation import PARTITIONS


def refusal(connection, topics, group, *, is_recovering=False, query="pod=web"):
    """From a worker that has no partition, and whose health has yet to show any trouble."""
    health = KafkaHealth()
    health.note_reached()
    owner = SimpleNamespace(health=health, clusters=set, busy_clusters=set, read=lambda *_: asyncio.sleep(0))
    owner.owns, owner.is_recovering = lambda _: False, lambda _: is_recovering
    layout = SimpleNamespace(partitions=PARTITIONS)
    settings = SimpleNamespace(connection=connection, topics=topics, layout=layout)
    peers = Peers(SimpleNamespace(advertised_url="", http_token=HttpToken(None)), lambda: group)

    async def ask():
        return await why.WhyRoute(settings, owner, peers).get(make_mocked_request("GET", f"/why?{query}"))

    with pytest.raises(Refused) as refused:
        asyncio.run(ask())
    assert refused.value.status == 503
    return str(refused.value)


@pytest.fixture
def silent_owner():
    return {f"http://{LOOPBACK}:{free_ports(1)[0]}": range(PARTITIONS)}


def test_with_kafka_away_only_kafka_is_blamed(installation, silent_owner, monkeypatch):
    monkeypatch.setattr(why, "_PROBE_SECONDS", 0.2)
    away = Connection(f"{LOOPBACK}:{free_ports(1)[0]}")
    for group, query in (({}, "pod=web"), (silent_owner, "pod=web"), ({}, "pod=web&cluster=default&own=1")):
        text = refusal(away, installation.topics, group, query=query)
        assert "in trouble with Kafka" in text and "--advertise" not in text


def test_with_kafka_there_the_address_is_blamed_only_if_it_was_tried(installation, silent_owner, monkeypatch):
    monkeypatch.setattr(why, "_PROBE_SECONDS", 60)
    kafka = installation.connection, installation.topics
    assert "--advertise" in refusal(*kafka, silent_owner)
    assert "while their group forms" in refusal(*kafka, {})
    assert "still reading its state" in refusal(*kafka, {}, is_recovering=True)
