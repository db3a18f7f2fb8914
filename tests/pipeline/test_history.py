"""Checkpoints, windows of history, and `why` through a worker, on a real broker."""

import asyncio
import json
from functools import partial
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo.manifests import node, pod
from streams.kafka.admin import DAY_MS, Layout, ensure_topics
from streams.kafka.topics import partition_of_cluster
from streams.model.base.times import LATEST_US, format_time, parse_time
from streams.pipeline.journal.appender import KAFKA_FAULTS
from streams.pipeline.journal.checkpoints import CheckpointReader
from streams.pipeline.journal.export import read_history
from streams.pipeline.journal.formats import FORMAT_HEADERS
from streams.pipeline.journal.sequencer import Marks
from streams.pipeline.owner.changelog import Changelog
from streams.pipeline.owner.checkpointer import Checkpointer
from streams.pipeline.owner.state import Snapshot
from streams.pipeline.routes import last_records, recall
from tests.pipeline.installation import PARTITIONS, eventually
from tests.scenario import Scenario, policy, profile

PARTITION = partition_of_cluster("default", PARTITIONS)
NEIGHBOUR = next(name for name in "abcdefgh" if partition_of_cluster(name, PARTITIONS) != PARTITION)


def run(*arguments, stdin=None):
    return CliRunner().invoke(moorline, arguments, input=stdin, catch_exceptions=False)


def why(worker, key, *flags):
    result = run("why", key, "--worker", worker.http, "--output", "json", *flags)
    return json.loads(result.stdout) if result.stdout else None


def place(installation, name, cpu="1"):
    installation.send("pods", pod(name, cpu))
    return installation.wait_for("default", name, "Scheduled")


def checkpoint_after(installation, decision):
    """A checkpoint falls due with a batch, so some must come."""

    def closed():
        installation.send("nodes", node("n1", "4"))
        records = [each for each in installation.read("checkpoints") if each.key == b"closing"]
        closings = [json.loads(each.value) for each in records if each.partition == PARTITION]
        return [each for each in closings if each["marks"]["default"]["timeUs"] > parse_time(decision["time"])]

    return eventually(closed)[0]


def delete_before(installation, topic, offset):
    async def delete():
        async with installation.connection.admin() as admin:
            await admin.delete_records({TopicPartition(topic, PARTITION): RecordsToDelete(offset)})

    asyncio.run(delete())


def sent_between(installation, after_us, until_us):
    records = installation.read("decisions")
    return [each.value for each in records if after_us < parse_time(json.loads(each.value)["time"]) <= until_us]


def test_a_later_window_replays_byte_for_byte_when_the_start_of_the_journal_is_gone(installation, tmp_path):
    packing = policy(profile(NodeResourcesFit={"scoringStrategy": {"type": "MostAllocated"}}))["config"]
    (tmp_path / "packing.json").write_text(json.dumps(packing))
    first = installation.worker("--checkpoint-interval", "1s").wait_ready()
    installation.send("nodes", node("n1", "4"), node("n2", "8"), node("n3", "16"))
    ballast = [pod(f"gated-{n}", labels={"text": "x" * 1000}, schedulingGates=[{"name": "g"}]) for n in range(600)]
    installation.send_many("pods", [*ballast, pod("large", "20")], "default")
    early = place(installation, "early")
    closing = checkpoint_after(installation, early)
    assert len(closing["parts"]["default"]) > 1
    before_change = place(installation, "before-change")
    first.stop()
    second = installation.worker("--config", tmp_path / "packing.json").wait_ready()
    installation.send("nodes", node("n4", "32"))
    installation.wait_for("default", "large", "Scheduled")
    last = place(installation, "after-change")
    too_late = place(installation, "too-late")
    delete_before(installation, installation.topics.journal, closing["cursor"])

    since = format_time(parse_time(before_change["time"]) + 1)
    for window, until in ((["--since", since, "--until", last["time"]], last), ([], too_late)):
        exported = run("export", *installation.flags, *window)
        history = [json.loads(line) for line in exported.stdout.splitlines()]
        replayed = run("replay", "-", stdin=exported.stdout)
        assert history[0]["type"] == "CHECKPOINT" and "starts from its checkpoint" in exported.stderr
        assert [each["config"] for each in history if each["type"] == "POLICY"] == [packing]
        sent = sent_between(installation, parse_time(history[0]["time"]), parse_time(until["time"]))
        assert replayed.stdout_bytes.splitlines() == sent and len(sent) >= 2
        assert "warning" not in replayed.stderr
    assert parse_time(history[0]["time"]) == closing["marks"]["default"]["timeUs"]

    refused = run("export", *installation.flags, "--since", early["time"])
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "with the oldest checkpoint, history begins at" in refused.stderr
    assert why(second, "early")["placement"]["missing"] == "historyGone"
    placement = why(second, "after-change")["placement"]
    assert (placement["decision"], placement["best"][0]["node"]) == (last["id"], last["node"])


def test_any_worker_says_why(installation):
    workers = [installation.worker(), installation.worker()]
    installation.create_topics()
    installation.send("pods", node("n1", "4"), node("n2", "8"), pod("theirs", nodeName="n1"), pod("large", "8200m"))
    installation.send("pods", pod("lonely"), cluster=NEIGHBOUR)
    # A worker passes over a cluster in a slow step, such as its first cycle, when it looks for a pod in all.
    installation.wait_for(NEIGHBOUR, "lonely", "UnschedulableAndUnresolvable")
    placed = place(installation, "web")
    installation.send("pods", pod("web", "1", nodeName=placed["node"]))
    eventually(lambda: all("scheduler_pending_pods{" in each.wait_ready().scrape() for each in workers))

    for worker in workers:
        waiting = eventually(lambda: why(worker, "default/large"))  # noqa: B023
        assert (waiting["state"], len(waiting["nearestMisses"])) == ("waiting", 2)
        assert why(worker, "lonely")["cluster"] == NEIGHBOUR
        assert why(worker, "lonly")["similar"] == [{"cluster": NEIGHBOUR, "pod": "default/lonely"}]
        assert why(worker, "lonely", "--cluster", "default")["state"] == "unknown"
    eventually(lambda: why(workers[0], "web")["state"] == "bound")
    from_files = run("why", "web", "-", "--output", "json", stdin=run("export", *installation.flags).stdout)
    placement = why(workers[0], "web")["placement"]
    assert placement == json.loads(from_files.stdout)["placement"]
    assert (placement["decision"], len(placement["best"])) == (placed["id"], 2)
    assert why(workers[1], "theirs")["placement"]["missing"] == "otherScheduler"
    routes = ("/why", "/why?pod=a/b/c", "/why?pod=a/b&quota=c", "/why?pod=a/b", "/why?gang=a/b")
    assert [workers[0].get(route)[0] for route in routes] == [400, 400, 400, 404, 404]

    gone = [{"type": "DELETED", "object": pod(name)} for name in ("lonely", "web")]
    installation.send("pods", gone[0], cluster=NEIGHBOUR)
    installation.send("pods", gone[1])
    for worker in workers:
        eventually(lambda: why(worker, "lonely")["state"] == "deleted")  # noqa: B023
        answer = json.loads(worker.get("/why?pod=lonely&lines=1")[1])
        assert answer["lines"][0] == f"default/lonely in cluster {NEIGHBOUR} was deleted while it waited."
        assert why(worker, "--quota=koordinator-default-quota")["first"]["pod"]["name"] == "large"
    assert (
        eventually(lambda: (answer := why(workers[0], "web"))["state"] == "deleted" and answer)["placement"]
        == placement
    )


def test_a_pods_last_records_are_looked_for_stretch_by_stretch_and_only_so_far_back(installation, monkeypatch):
    installation.create_topics()
    monkeypatch.setattr(last_records, "STRETCH_RECORDS", 4)
    sent = Scenario().at(0, *(pod(f"p-{number}") for number in range(10)))
    decisions = [each for each in sent if each["kind"] == "Decision"]

    async def find(*questions):
        async with installation.connection.producer() as producer:
            for each in decisions:
                key, value = f"default/{each['pod']['name']}".encode(), json.dumps(each).encode()
                await producer.send_and_wait(installation.topics.named("decisions"), value, key, PARTITION)
        ask = partial(last_records.last_records, installation.connection, installation.topics)
        return [[each.id for each in await ask(*question)] for question in questions]

    found = asyncio.run(find(("default/p-0", None, 12), ("default/p-0", None, 8), ("default/p-5", "default", 8)))
    assert found == [[decisions[0]["id"]], [], [decisions[5]["id"]]]


def test_a_worker_replays_for_one_question_at_a_time_and_not_for_ever(installation, monkeypatch):
    installation.create_topics()
    monkeypatch.setattr(recall, "RECALL_SECONDS", 0.05)
    answer = {"cluster": "default", "pod": {"namespace": "a", "name": "b", "uid": ""}, "since": format_time(0)}

    async def ask_twice():
        asked = recall.Recall(installation.connection, installation.topics)
        return await asyncio.gather(asked.placement(answer), asked.placement(answer))

    assert [each["missing"] for each in asyncio.run(ask_twice())] == ["timeLimit", "busy"]


def test_a_replaced_worker_cannot_close_its_checkpoint(installation):
    """Its parts reach Kafka, after the new owner's checkpoint, and are never read."""
    topics, connection = installation.topics, installation.connection
    installation.create_topics()
    settings = SimpleNamespace(connection=connection, topics=topics, checkpoint_interval_us=1)

    async def own():
        changelog = Changelog(connection, topics, 0)
        await changelog.fence()
        return changelog

    async def write_checkpoint(changelog, cursor):
        rows = {"progress": {b"default/clock": b'{"cursor":%d}' % cursor}}
        state = SimpleNamespace(time_us=0, snapshot=lambda: Snapshot(cursor, {"default": Marks(1)}, None, rows))
        checkpointer, closed = Checkpointer(settings, 0, state, changelog), await count_closings()
        await checkpointer.tend()
        state.time_us = 1
        while await count_closings() == closed:
            await checkpointer.tend()

    async def count_closings():
        return sum(each.key == b"closing" for each in await asyncio.to_thread(installation.read, "checkpoints"))

    async def write_and_read():
        zombie, owner = await own(), await own()
        try:
            await write_checkpoint(owner, 7)
            with pytest.raises(KAFKA_FAULTS):
                await write_checkpoint(zombie, 9)
        finally:
            await asyncio.gather(zombie.close(), owner.close())
        async with connection.reader() as consumer:
            reader = CheckpointReader(consumer, TopicPartition(topics.checkpoints, 0))
            closing = await reader.last_before(LATEST_US)
            return closing.cursor, [json.loads(part.value)["rows"] async for part in reader.parts(closing, None)]

    assert asyncio.run(asyncio.wait_for(write_and_read(), 60)) == (7, [[["progress", "clock", {"cursor": 7}]]])
    assert [each.key for each in installation.read("checkpoints")] == [b"part/default", b"closing", b"part/default"]


def test_a_checkpoint_of_an_earlier_journal_is_not_used(installation):
    installation.create_topics()
    stored = {"headers": FORMAT_HEADERS, "partition": PARTITION}
    installation.send("checkpoints", {"type": "CHECKPOINT"}, key=b"part/default", **stored)
    closing = {"cursor": 1, "marks": {"default": {"timeUs": 1}}, "parts": {"default": [0]}}
    installation.send("checkpoints", closing, key=b"closing", **stored)
    installation.send("journal", {"cluster": "default"}, {"cluster": "default"}, **stored)

    exported = run("export", *installation.flags, "--since", "0")

    assert [json.loads(line)["type"] for line in exported.stdout.splitlines()] == ["AWAIT_POLICY", "TICK", "TICK"]


def test_an_installation_without_the_topic_gains_it_and_keeps_it_longer_than_its_journal(installation):
    topics, connection = installation.topics, installation.connection

    async def upgrade():
        await ensure_topics(connection, topics, Layout(PARTITIONS, journal_retention_ms=30 * DAY_MS))
        async with connection.admin() as admin:
            await admin.delete_topics([topics.checkpoints])
            while topics.checkpoints in await admin.list_topics():
                await asyncio.sleep(0.05)
            assert [each async for each in read_history(connection, topics, None, since_us=0)] == []
            await ensure_topics(connection, topics, Layout(PARTITIONS))
            resource = ConfigResource(ConfigResourceType.TOPIC, topics.checkpoints, {"retention.ms": None})
            (response,) = await admin.describe_configs([resource])
        return int(response.resources[0][-1][0][1])

    assert asyncio.run(upgrade()) == 31 * DAY_MS
