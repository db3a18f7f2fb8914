"""What /why says when a cluster is busy, or no worker answers for it."""

import asyncio
import json
from types import SimpleNamespace

import msgspec
import pytest
from aiohttp.test_utils import make_mocked_request

from streams.demo.manifests import pod
from streams.demo.processes import LOOPBACK, free_ports
from streams.kafka.connection import Connection
from streams.kafka.topics import partition_of_cluster
from streams.model.records import Decision
from streams.pipeline.http_token import HttpToken
from streams.pipeline.owner.health import KafkaHealth
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes import search, why
from streams.pipeline.routes.peers import Peers
from streams.pipeline.routes.refused import Refused
from tests.pipeline.installation import PARTITIONS
from tests.scenario import Scenario

MANY_PARTITIONS = 8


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


class Worker:
    """Owns every partition but `lacking`. Its cluster `east` has the pod `web`, and is busy until `is_free` is set."""

    def __init__(self, monkeypatch, *, lacking=()):
        self.east, self.is_free = Scenario(), asyncio.Event()
        decisions = [each for each in self.east.at(0, pod("web")) if each["kind"] == "Decision"]
        self.health = KafkaHealth()
        self.health.note_reached()
        self.owns, self.is_recovering = lambda partition: partition not in lacking, lambda _: False
        self.clusters = lambda: set() if partition_of_cluster("east", MANY_PARTITIONS) in lacking else {"east"}
        self.busy_clusters = lambda: set() if self.is_free.is_set() else self.clusters()

        async def last_records(*_):
            self.is_free.set()  # the cycle ends only after the search
            return [msgspec.convert(each | {"cluster": "east"}, Decision) for each in decisions]

        monkeypatch.setattr(why, "last_records", last_records)
        monkeypatch.setattr(why, "has_topic", lambda *_: asyncio.sleep(0))
        layout, topics = SimpleNamespace(partitions=MANY_PARTITIONS), SimpleNamespace(journal="")
        settings = SimpleNamespace(connection=None, topics=topics, layout=layout)
        self.route = why.WhyRoute(settings, self, SimpleNamespace(partitions_by_worker=dict, urls=list, own_url=""))

    async def read(self, cluster, look):
        if cluster not in self.clusters():
            return None
        await self.is_free.wait()
        return look(self.east.engine)

    async def ask(self, query):
        return json.loads((await self.route.get(make_mocked_request("GET", f"/why?{query}&lines=1"))).text)


def test_a_pod_of_a_busy_cluster_is_not_called_deleted(monkeypatch):
    monkeypatch.setattr(search, "_BUSY_SECONDS", 0)
    assert asyncio.run(Worker(monkeypatch).ask("pod=web"))["state"] == "waiting"


def test_a_cluster_that_is_busy_for_a_moment_is_searched(monkeypatch):
    monkeypatch.setattr(search, "_BUSY_SECONDS", 60)
    worker = Worker(monkeypatch)
    monkeypatch.setattr(why, "last_records", pytest.fail)

    async def ask():
        asyncio.get_running_loop().call_later(0.05, worker.is_free.set)
        return await worker.ask("pod=web")

    assert asyncio.run(ask())["state"] == "waiting"


def test_a_pod_of_a_cluster_that_nobody_has_open_is_not_called_deleted(monkeypatch):
    east = partition_of_cluster("east", MANY_PARTITIONS)
    worker = Worker(monkeypatch, lacking=[east])
    with pytest.raises(Refused, match="no worker has cluster 'east'"):
        asyncio.run(worker.ask("pod=web"))

    unknown = asyncio.run(worker.ask("gang=web"))
    assert unknown["missingPartitions"] == [east]
    assert unknown["lines"][-1].endswith(f"were not searched, as no worker answered for them: {east}")


def test_an_answer_from_the_only_cluster_that_was_found_says_what_was_not_searched(monkeypatch):
    taken = {partition_of_cluster(name, MANY_PARTITIONS) for name in ("default", "east")}
    lacking = sorted(set(range(MANY_PARTITIONS)) - taken)
    worker = Worker(monkeypatch, lacking=lacking)
    worker.is_free.set()

    answer = asyncio.run(worker.ask("pod=web"))
    assert (answer["state"], answer["missingPartitions"]) == ("waiting", lacking)
    assert "were not searched" in answer["lines"][-1]
    assert "missingPartitions" not in asyncio.run(worker.ask("gang=web&cluster=east"))


def test_the_wait_for_a_busy_cluster_holds_up_no_question_about_another(monkeypatch):
    monkeypatch.setattr(search, "_BUSY_SECONDS", 3600)
    worker = Worker(monkeypatch)

    async def ask():
        waiting = asyncio.create_task(worker.ask("gang=web"))
        await asyncio.sleep(0.05)
        return await asyncio.wait_for(worker.ask("pod=web&cluster=west&own=1"), 30), waiting.done()

    answer, has_ended = asyncio.run(ask())
    assert (answer["cluster"], has_ended) == ("west", False)


def test_a_long_cycle_does_not_use_up_the_wait_for_a_neighbour_that_is_busy_for_a_moment(monkeypatch):
    monkeypatch.setattr(search, "_BUSY_SECONDS", 0.2)
    worker = Worker(monkeypatch)
    worker.clusters = worker.busy_clusters = lambda: ["east", "west"]

    async def read(cluster, look):
        await asyncio.sleep(3600 if cluster == "east" else 0)
        return look(worker.east.engine)

    worker.read = read
    hints = asyncio.run(worker.ask("pod=web&own=1"))
    assert (hints["busy"], hints["similar"]) == (["east"], [{"cluster": "west", "pod": "default/web"}])


def test_a_name_that_many_namespaces_have_is_found_in_its_cluster(monkeypatch):
    worker = Worker(monkeypatch)
    worker.is_free.set()
    worker.east.at(1, *(pod("db-0", namespace=f"team-{number}") for number in range(250)))
    monkeypatch.setattr(why, "last_records", pytest.fail)

    assert asyncio.run(worker.ask("pod=team-249/db-0"))["state"] == "waiting"


def test_a_stopping_worker_takes_no_cluster_for_empty():
    owner = Owner(SimpleNamespace(), {}, None, None)
    owner._owned[0] = SimpleNamespace(close=lambda: asyncio.sleep(0))
    assert owner.owns(0)

    asyncio.run(owner.stop())
    assert not owner.owns(0)
