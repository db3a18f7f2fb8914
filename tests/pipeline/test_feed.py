import asyncio
import gzip
import json
import time
import uuid

import pytest

from streams.cli.main import main
from streams.demo.manifests import deleted, node, pod, quota
from streams.kafka.feed import STORED_KINDS, ClusterFeed
from streams.kafka.producer import event_producer
from streams.kafka.topics import INPUTS, partition_of_cluster
from tests.pipeline.installation import PARTITIONS, Installation, eventually


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


@pytest.fixture(scope="module")
def running(broker):
    with Installation(broker, f"test-{uuid.uuid4().hex[:8]}.") as installation:
        installation.running_worker = installation.worker().wait_ready()
        yield installation


@pytest.fixture
def run(running, capsys, tmp_path):
    def run(command, cluster, *flags, file=None):
        if file is not None:
            (tmp_path / "state").write_bytes(file)
            flags = (*flags, str(tmp_path / "state"))
        with pytest.raises(SystemExit) as ending:
            main([command, *running.flags, "--cluster", cluster, *flags])
        return ending.value.code or 0, *capsys.readouterr()

    return run


def wait_for_metric(running, name, value, **labels):
    def matches(line):
        wanted = all(f'{label}="{text}"' in line for label, text in labels.items())
        return line.startswith(name + "{") and wanted and float(line.split()[-1]) == value

    eventually(lambda: any(map(matches, running.running_worker.scrape().splitlines())))


def test_pause_and_resume(running, run):
    assert run("pause", "switched")[0] == 0
    wait_for_metric(running, "moorline_paused", 1, cluster="switched", cause="switch")
    for cluster in ("switched", "neighbour"):
        run("produce", cluster, file=lines(node("n1"), pod("web")))
    running.wait_for("neighbour", "web", "Scheduled")
    wait_for_metric(running, "moorline_events_total", 1, cluster="switched", kind="Pod")
    assert running.decisions("switched") == []
    assert run("resume", "switched")[0] == 0
    running.wait_for("switched", "web", "Scheduled")


def test_a_sync_deletes_what_it_leaves_out_and_keeps_its_place(running, run, monkeypatch):
    monkeypatch.setattr("streams.kafka.whole_state._PATIENCE_SECONDS", 60)  # or a slow worker would cause the warning
    run("produce", "synced", file=lines(node("old"), quota("team", {"cpu": "1"}, {"cpu": "2"})))
    status, _, err = run("produce", "synced", "--sync", file=lines(node("new"), pod("web")))
    assert status == 0 and "warning" not in err
    run("produce", "synced", file=lines(node("later")))
    assert running.wait_for("synced", "web", "Scheduled")["node"] != "old"
    wait_for_metric(running, "moorline_events_total", 3, cluster="synced", kind="Node")

    def gone(kind):
        objects = [each["object"] for each in running.records("metric-cleanup", "synced")]
        return {each["name"] for each in objects if each["kind"] == kind}

    assert eventually(lambda: gone("Node")) == {"old"}
    eventually(lambda: "team" in gone("ElasticQuota"))

    history = [json.loads(line) for line in run("export", "synced")[1].splitlines()]
    markers = [(each["phase"], each["kind"]) for each in history if each["type"] == "SYNC"]
    assert sorted(markers[: len(STORED_KINDS)]) == sorted(("begin", kind) for kind in STORED_KINDS)
    assert sorted(markers[len(STORED_KINDS) :]) == sorted(("end", kind) for kind in STORED_KINDS)


WHOLE = lines(node("n1"), pod("web"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WHOLE[:-20], "readable"),
        (gzip.compress(WHOLE)[:-10], "ended before"),
        (json.dumps({"kind": "List", "items": [node("n1"), pod("web")]}, indent=2).encode()[:-40], "JSON"),
        (b"apiVersion: v1\nitems:\n- kind: Node\n  metadata:\n    name: n1\n", "kind: is required"),
        (b"", "is empty"),
        (lines(node("n1"), pod("web", "lots")), "readable"),
        (lines({"type": "ADDED", "cluster": "west", "object": node("n1")}), "cluster 'west'"),
        (lines({"type": "SYNC", "phase": "begin", "kind": "Pod"}), "markers of its own"),
    ],
    ids=["lines", "gzip", "json", "yaml", "empty", "bad pod", "other cluster", "markers"],
)
def test_a_doubtful_sync_sends_nothing(running, run, content, cause):
    status, _, err = run("produce", "doubtful", "--sync", file=content)
    assert status == 2 and cause in err and "Sent nothing" in err
    assert not {b"doubtful", b"west"} & {dict(each.headers)["cluster"] for each in running.read(*INPUTS)}


def test_a_sync_waits_in_kafka_for_a_worker(installation, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("streams.kafka.whole_state._PATIENCE_SECONDS", 0.3)
    installation.create_topics()
    (tmp_path / "none.json").write_bytes(lines({"kind": "List", "items": []}))
    with pytest.raises(SystemExit) as ending:
        main(["produce", *installation.flags, "--sync", str(tmp_path / "none.json")])
    assert not ending.value.code and "no worker was seen" in capsys.readouterr().err
    assert [json.loads(each.value)["phase"] for each in installation.read("nodes")] == ["begin", "end"]


def test_a_heartbeat_ages_from_its_input_timestamp(running, run):
    async def send_old_heartbeat():
        async with running.connection.producer() as producer:
            await producer.send_and_wait(
                running.topics.named("pods"),
                lines({"type": "HEARTBEAT", "validSeconds": 60}),
                partition=partition_of_cluster("late", PARTITIONS),
                timestamp_ms=int((time.time() - 120) * 1000),
                headers=[("cluster", b"late")],
            )

    async def send_heartbeat(valid_seconds):
        async with event_producer(running.connection, running.topics) as producer:
            await ClusterFeed(producer, "late").heartbeat(valid_seconds)

    asyncio.run(send_old_heartbeat())
    run("produce", "late", file=WHOLE)
    wait_for_metric(running, "moorline_events_total", 1, cluster="late", kind="Pod")
    wait_for_metric(running, "moorline_paused", 1, cluster="late", cause="stale")
    assert running.decisions("late") == []
    asyncio.run(send_heartbeat(60))
    running.wait_for("late", "web", "Scheduled")
    asyncio.run(send_heartbeat(1))
    wait_for_metric(running, "moorline_paused", 1, cluster="late", cause="stale")


def test_tail_shows_a_deleted_quota(running, run):
    team = quota("team", {"cpu": "1"}, {"cpu": "2"})
    run("produce", "a/b", file=lines(team))
    eventually(lambda: '"team"' in run("tail", "a/b", "--no-follow")[1])
    run("produce", "a/b", file=lines(deleted(team)))
    eventually(lambda: '"deleted"' in run("tail", "a/b", "--no-follow")[1])
    records = map(json.loads, run("tail", "a/b", "--no-follow")[1].splitlines())
    (gone,) = [each for each in records if each.get("deleted") and each["name"] == "team"]
    assert (gone["kind"], gone["cluster"]) == ("QuotaStatus", "a/b")
    table = run("tail", "a/b", "--no-follow", "--output", "table")[1]
    assert "a/b:team deleted" in " ".join(table.split())
