"""Expired inputs, revived rows, a topic made again, a wrong clock and a backlog, each on a real broker."""

import asyncio
import json
import time

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streams.demo.manifests import bound_to, deleted, node, pod
from streams.kafka.topics import TABLES
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.pipeline.installation import eventually, is_paused
from tests.pipeline.test_recovery import administer

DAY_MS = 24 * 3600 * 1000
CHANGELOGS = [f"scheduler-{table}-changelog" for table in TABLES]


@pytest.fixture
def worker(installation):
    """`east` uses partition 0, and has a node of 8 CPUs with `first` on it."""
    worker = installation.worker().wait_ready()
    installation.send("nodes", node("n1", "8"), cluster="east")
    installation.send("pods", pod("first", "1"), cluster="east")
    installation.wait_for("east", "first", "Scheduled")
    return worker


def expire(installation, topic, partition=0):
    place = TopicPartition(installation.topics.named(topic), partition)
    administer(installation, lambda admin: admin.delete_records({place: RecordsToDelete(-1)}))


def send_at(installation, topic, value, timestamp_ms, headers):
    async def send():
        async with installation.connection.producer() as producer:
            data, name = json.dumps(value).encode(), installation.topics.named(topic)
            await producer.send_and_wait(name, data, partition=0, timestamp_ms=timestamp_ms, headers=list(headers))

    asyncio.run(send())


def send_full_list(installation, *objects):
    listed = "\n".join(map(json.dumps, objects)).encode()
    assert installation.run("produce", "--sync", "--cluster", "east", "-", stdin=listed).returncode == 0


@pytest.mark.parametrize("way_on", ["a full list", "resume"])
def test_expired_inputs_pause_the_clusters_of_their_partition(installation, worker, way_on):
    installation.send("pods", node("n1"), pod("first"), cluster="north/4", partition=1)
    installation.wait_for("north/4", "first", "Scheduled")
    worker.stop()
    foreign = bound_to("n1", pod("foreign", "7"))
    installation.send("resources", foreign, cluster="east")
    expire(installation, "resources")  # and nothing follows on that topic
    installation.send("pods", pod("second", "6"), cluster="east")
    installation.send("pods", pod("second"), cluster="north/4", partition=1)

    worker.start()
    installation.wait_for("north/4", "second", "Scheduled")
    (letter,) = eventually(lambda: installation.records("dead-letters", "east"))
    assert (letter["source"]["topic"], letter["needsList"]) == (installation.prefix + "resources", True)
    eventually(lambda: is_paused(worker, "east", "gap"))
    assert installation.decisions("east", "second") == []

    if way_on == "resume":
        installation.run("resume", "--cluster", "east")
        installation.wait_for("east", "second", "Scheduled")
    else:
        send_full_list(installation, node("n1", "8"), pod("first", "1"), foreign, pod("second", "6"))
        installation.wait_for("east", "second", "Unschedulable")
    worker.stop()
    worker.start()
    installation.send("pods", pod("third", "0"), cluster="east")
    installation.wait_for("east", "third", "Scheduled")
    worker.stop()
    assert [line["type"] for line in installation.assert_history_replays()].count("LOSS") == 1


def test_inputs_that_expire_after_they_were_read_are_no_loss_even_behind_a_commit_marker(installation, worker):
    async def send_in_a_transaction():
        producer = installation.connection.new_producer(installation.prefix + "user")
        async with producer, producer.transaction():
            value, headers = json.dumps(pod("second")).encode(), [("cluster", b"east")]
            await producer.send(installation.topics.named("pods"), value, partition=0, headers=headers)

    def committed():
        offsets = administer(installation, lambda admin: admin.list_consumer_group_offsets(installation.topics.group))
        return offsets.get(TopicPartition(installation.topics.named("pods"), 0), (0,))[0]

    asyncio.run(send_in_a_transaction())
    eventually(lambda: committed() == 3)
    worker.stop()
    expire(installation, "pods")
    installation.send("pods", pod("third"), cluster="east")
    worker.start()

    installation.wait_for("east", "third", "Scheduled")


def test_a_full_list_removes_every_row_that_a_broker_has_brought_back(installation, worker):
    victim, urgent = pod("victim", "7"), pod("urgent", "7", priority=100)
    installation.send("pods", victim, cluster="east")
    installation.wait_for("east", "victim", "Scheduled")
    installation.send("pods", urgent, cluster="east")
    installation.wait_for("east", "urgent", "Preempting")
    installation.send("pods", deleted(urgent), deleted(victim), pod("last", "0"), cluster="east")
    installation.wait_for("east", "last", "Scheduled")
    worker.stop()
    rows = {(each.topic, each.key): each for each in installation.read(*CHANGELOGS) if each.value}
    for (topic, key), row in rows.items():
        if key.endswith((b"/victim", b"/urgent")) and key != b"east/Pod/default/urgent":
            name = topic.removeprefix(installation.prefix)
            installation.send(name, row.value, key=key, headers=FORMAT_HEADERS, partition=row.partition)

    worker.start().wait_ready()
    send_full_list(installation, node("n1", "8"), pod("first", "1"), pod("last", "0"), pod("next", "7"))

    installation.wait_for("east", "next", "Scheduled")

    def now():
        return {(each.topic, each.key): each.value for each in installation.read(*CHANGELOGS)}

    eventually(lambda: not any(value and key.endswith((b"/victim", b"/urgent")) for (_, key), value in now().items()))
    hold = (installation.prefix + "scheduler-load-cache-changelog", b"east/default/first")
    assert now()[hold] == rows[hold].value


def test_a_topic_that_is_made_again_after_a_record_from_the_future_loses_no_event(installation, worker):
    installation.configure("pods", {"message.timestamp.after.max.ms": str(1000 * DAY_MS)})
    send_at(installation, "pods", pod("early"), time.time_ns() // 1_000_000 + 365 * DAY_MS, [("cluster", b"east")])
    installation.wait_for("east", "early", "Scheduled")
    worker.stop()
    name = installation.topics.named("pods")
    administer(installation, lambda admin: admin.delete_topics([name]))
    eventually(lambda: name not in administer(installation, lambda admin: admin.list_topics()))
    installation.create_topics()
    installation.send("pods", pod("new"), cluster="east")

    worker.start()

    installation.wait_for("east", "new", "Scheduled")


def test_one_append_that_is_a_day_ahead_does_not_leave_the_cluster_stale(installation, worker):
    heartbeat, own = {"type": "HEARTBEAT", "validSeconds": 600}, {"cleanup.policy": "delete"}
    installation.send("pods", heartbeat, cluster="east")
    eventually(lambda: 'kind="Heartbeat"' in worker.scrape())
    worker.stop()
    # The broker then stores the time that it is given, as if its own clock had said it.
    installation.configure("journal", own | {"message.timestamp.after.max.ms": str(2 * DAY_MS)})
    send_at(installation, "journal", {"cluster": "east"}, time.time_ns() // 1_000_000 + DAY_MS, FORMAT_HEADERS)
    installation.configure("journal", own | {"message.timestamp.type": "LogAppendTime"})

    worker.start()
    installation.send("pods", heartbeat, pod("second"), cluster="east")

    installation.wait_for("east", "second", "Scheduled")
    eventually(lambda: "s ahead; the rules go by the true time again" in worker.log())
    worker.stop()
    assert "CLOCK" in [line["type"] for line in installation.assert_history_replays()]


def test_after_an_outage_nobody_is_evicted_for_a_pod_that_the_backlog_deletes(installation, worker):
    worker.stop()
    doomed, wanted = pod("doomed", "8", priority=100), pod("wanted", "8", priority=100)
    gated = [pod(f"gated-{number}", schedulingGates=[{"name": "wait"}]) for number in range(1500)]
    installation.send_many("pods", [doomed, *gated, deleted(doomed), pod("last", "0")], "east")

    worker.start()
    installation.wait_for("east", "last", "Scheduled")
    assert [each for each in installation.records("decisions", "east") if each["kind"] == "Eviction"] == []

    worker.stop()
    installation.send_many("pods", [wanted, *map(deleted, gated)], "east")
    worker.start()
    installation.wait_for("east", "wanted", "Preempting")
    worker.stop()
    assert "BEHIND" in [line["type"] for line in installation.assert_history_replays()]
