"""A worker that cannot trust its topics writes nothing, and the manual's remedy gets it going again."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from streams.demo.manifests import bound_to, node, pod
from streams.kafka.topics import OUTPUTS, TABLES
from streams.pipeline.owner.checkpointer import Checkpointer
from tests.pipeline.installation import PARTITIONS, Installation, eventually
from tests.pipeline.test_refusals import only_line, run_worker

WRITTEN = ["journal", *OUTPUTS, *(f"scheduler-{table}-changelog" for table in TABLES)]
TICK = b'{"cluster":"east"}'


@pytest.fixture
def stopped(installation):
    """One pod holds most of a node, the worker has stopped, and input waits for both partitions."""
    installation.create_topics()
    worker = installation.worker()
    installation.send("pods", node("n1", "8"), pod("first", "6"), cluster="east")
    installation.wait_for("east", "first", "Scheduled")
    worker.stop()
    installation.send("pods", pod("second", "6"), cluster="east")
    installation.send("pods", pod("other"), cluster="north/4")
    return installation


def administer(installation, action):
    async def run():
        async with installation.connection.admin() as admin:
            return await action(admin)

    return asyncio.run(run())


def refusal(installation):
    def written():
        return sorted((each.topic, each.partition, each.offset) for each in installation.read(*WRITTEN))

    before = written()
    line = only_line(run_worker(installation))
    assert written() == before
    return line


def assert_goes_on(installation):
    installation.worker()
    installation.wait_for("east", "second", "Unschedulable")


def test_a_wrong_cleanup_policy_is_set_right(stopped):
    stopped.configure("scheduler-objects-changelog", {"cleanup.policy": "delete"})
    assert "has cleanup.policy=delete, but needs cleanup.policy=compact" in refusal(stopped)
    stopped.configure("scheduler-objects-changelog", {"cleanup.policy": "compact"})
    assert_goes_on(stopped)


def test_a_topic_out_that_was_given_more_partitions_is_deleted(stopped):
    name = stopped.topics.named("decisions")
    administer(stopped, lambda admin: admin.create_partitions({name: NewPartitions(PARTITIONS + 1)}))
    eventually(lambda: len(administer(stopped, lambda admin: admin.describe_topics([name]))[0]["partitions"]) == 3)
    assert "decisions has 3 partitions, but --partitions is 2" in refusal(stopped)
    administer(stopped, lambda admin: admin.delete_topics([name]))
    eventually(lambda: name not in administer(stopped, lambda admin: admin.list_topics()))
    stopped.worker().wait_ready()
    stopped.wait_for("east", "second", "Unschedulable")


@pytest.mark.parametrize("topic", ["journal", "scheduler-progress-changelog"])
def test_a_newer_format_in_one_partition_keeps_the_worker_out_of_all(stopped, topic):
    stopped.send(topic, TICK, key=b"k", headers=[("format", b"3")], partition=1)
    assert "has format 3, but this release reads format 2" in refusal(stopped)


def test_a_journal_record_in_another_clusters_partition(stopped):
    stopped.send("journal", TICK, key=b"k", headers=[("format", b"2")], partition=1)
    line = only_line(run_worker(stopped))
    assert "partition 1 has a record of cluster 'east', which belongs in partition 0" in line
    assert not [row for row in stopped.read("scheduler-progress-changelog") if row.partition and b"east" in row.key]


def test_a_deleted_topic_out_is_named_and_no_decision_is_lost(installation):
    worker = installation.worker().wait_ready()
    installation.delete_topics("decisions", "shadow")
    installation.send("pods", node("n1"), pod("web"))

    assert eventually(worker.exit_status) == 2
    assert worker.log().splitlines()[-1].startswith(f"moorline: topic {installation.prefix}decisions has been deleted")
    installation.worker().wait_ready()
    installation.wait_for("default", "web", "Scheduled")


def test_a_deleted_checkpoints_topic_is_named(installation):
    installation.create_topics()
    installation.delete_topics("checkpoints")
    settings = SimpleNamespace(connection=installation.connection, topics=installation.topics)
    cause = asyncio.run(Checkpointer(settings, 0, None, None)._explain(TimeoutError()))
    assert cause.startswith(f"topic {installation.topics.checkpoints} has been deleted")


def test_a_journal_that_loses_its_end_stops_its_running_owner(own_broker, prefix):
    """As after the election of a replica that was behind."""
    with own_broker({}) as broker, Installation(broker, prefix) as installation:
        worker = installation.worker().wait_ready()
        for number in range(10):
            installation.send("pods", pod(f"p{number}"), cluster="east")
            installation.wait_for("east", f"p{number}", "UnschedulableAndUnresolvable")
        installation.send("pods", {"type": "HEARTBEAT", "validSeconds": 10}, cluster="east")  # its end needs a tick
        eventually(lambda: 'kind="Heartbeat"' in worker.scrape())

        broker.stop()
        for segment in broker.data_folder.glob(f"{installation.topics.journal}-*/*.log"):
            segment.write_bytes(b"")
        broker.start()

        assert eventually(worker.exit_status, 90) == 2
        assert "the journal has lost its end" in worker.log()


def test_a_journal_that_is_deleted_and_made_again_stops_its_running_owner(own_broker, prefix):
    with own_broker({"auto.create.topics.enable": "false"}) as broker, Installation(broker, prefix) as installation:
        worker = installation.worker().wait_ready()
        installation.send("pods", pod("first"), cluster="east")
        installation.wait_for("east", "first", "UnschedulableAndUnresolvable")

        administer(installation, lambda admin: admin.delete_topics([installation.topics.journal]))
        eventually(lambda: "has moved to another worker" in worker.log())
        installation.create_topics()

        assert eventually(worker.exit_status, 60) == 2
        assert "the journal has lost its end" in worker.log()


def test_after_a_gap_the_state_is_sent_under_a_new_prefix(stopped, broker):
    stopped.send("journal", TICK, TICK, headers=[("format", b"1")])
    last = max(each.offset for each in stopped.read("journal") if each.partition == 0)
    journal = TopicPartition(stopped.topics.journal, 0)
    administer(stopped, lambda admin: admin.delete_records({journal: RecordsToDelete(last)}))
    assert "the journal has a gap" in refusal(stopped)

    with Installation(broker, stopped.prefix + "anew.") as anew:
        anew.worker().wait_ready()
        state = [pod("second", "6"), bound_to("n1", pod("first", "6")), node("n1", "8")]
        produced = anew.run(
            "produce", "--sync", "--cluster", "east", "-", stdin="\n".join(map(json.dumps, state)).encode()
        )
        assert produced.returncode == 0, produced.stderr
        anew.wait_for("east", "second", "Unschedulable")
        assert len(anew.decisions("east")) == 1
