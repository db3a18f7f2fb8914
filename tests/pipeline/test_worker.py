"""One worker on real Kafka. Each test has a cluster of its own."""

import asyncio
import json
import subprocess
import time
import uuid

import pytest
import yaml
from aiokafka import AIOKafkaProducer

from streams.demo.manifests import node, node_metric, pod
from streams.kafka.topics import OUTPUTS
from streams.model.base.times import SECOND_US, parse_time
from streams.pipeline.owner.owner import MAX_TICK_GAP_US
from tests.pipeline.installation import MOORLINE, Installation, eventually
from tests.schema_check import validate_event, validate_record

EXPIRY_SECONDS = 4


@pytest.fixture(scope="module")
def running(broker, tmp_path_factory):
    config = tmp_path_factory.mktemp("worker") / "config.json"
    arguments = {"name": "LoadAwareScheduling", "args": {"nodeMetricExpirationSeconds": EXPIRY_SECONDS}}
    config.write_text(
        json.dumps(
            {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "profiles": [{"schedulerName": "default-scheduler", "pluginConfig": [arguments]}],
            }
        )
    )
    with Installation(broker, f"test-{uuid.uuid4().hex[:8]}.") as installation:
        installation.process = installation.worker("--config", config).wait_ready()
        yield installation


def with_node(running, cluster, name="n1", **fields):
    """Kafka orders nothing across topics, so this waits until the worker has the node."""
    running.send("nodes", node(name, **fields), cluster=cluster)
    key = f"{cluster}/Node/{name}".encode()
    eventually(lambda: key in [row.key for row in running.read("scheduler-objects-changelog")])


def test_any_client_gets_a_placement(running):
    running.send("nodes", node("n1"))
    running.send("pods", {"type": "ADDED", "object": pod("web", namespace="shop")})

    assert running.wait_for("default", "web", "Scheduled")["node"] == "n1"
    record = next(each for each in running.read("decisions") if each.key == b"shop/web")
    assert record.headers == (("cluster", b"default"),)


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_inputs(running, compression):
    labels = {f"label-{number}": "x" * 60 for number in range(20)}  # a client may leave a short batch uncompressed
    running.send("pods", pod(compression, labels=labels), cluster="compressed", compression=compression)
    eventually(lambda: running.decisions("compressed", compression))


def test_an_unreadable_event_becomes_a_dead_letter_and_the_rest_go_on(running):
    with_node(running, "bad")
    running.send("pods", b"{not json", pod("greedy", cpu="lots"), pod("fine"), cluster="bad", key=b"k")

    running.wait_for("bad", "fine", "Scheduled")
    eventually(lambda: len(running.records("dead-letters", "bad")) >= 2)
    broken, greedy = running.records("dead-letters", "bad")
    assert broken["payload"] == "{not json"
    assert greedy["field"].endswith("cpu")
    assert greedy["source"] == {**broken["source"], "offset": broken["source"]["offset"] + 1}
    assert broken["source"]["topic"] == running.prefix + "pods"
    assert {each.key for each in running.read("dead-letters") if each.headers[0][1] == b"bad"} == {b"k"}


def test_a_tombstone_deletes_the_object_and_its_series(running):
    with_node(running, "tomb", cpu="4")
    running.send("pods", pod("first", cpu="2500m"), pod("second", cpu="2500m"), cluster="tomb")
    running.wait_for("tomb", "second", "Unschedulable")

    running.send("pods", None, key=b"default/first", cluster="tomb")
    running.wait_for("tomb", "second", "Scheduled")
    running.send("resources", None, key=b"Node/n1", cluster="tomb")

    cleaned = eventually(lambda: [r for r in running.records("metric-cleanup", "tomb") if r["object"]["name"] == "n1"])
    assert cleaned[0]["object"]["kind"] == "Node"
    rows = {row.key: row.value for row in running.read("scheduler-objects-changelog")}
    assert rows[b"tomb/Pod/default/first"] is None


def test_inputs_of_an_aborted_transaction_are_not_taken(running):
    async def send_and_abort():
        async with AIOKafkaProducer(bootstrap_servers=running.address, transactional_id=running.prefix) as producer:
            await producer.begin_transaction()
            value = json.dumps(pod("aborted")).encode()
            await producer.send_and_wait(running.prefix + "pods", value, None, 0, headers=[("cluster", b"abort")])
            await producer.abort_transaction()

    with_node(running, "abort")
    asyncio.run(send_and_abort())
    running.send("pods", pod("kept"), cluster="abort")

    running.wait_for("abort", "kept", "Scheduled")
    assert running.decisions("abort", "aborted") == []


def test_an_expired_metric_places_a_waiting_pod_with_no_event(running):
    def decisions_if_in_time():
        """A pod whose first turn comes after the expiry shows nothing, so another cluster is tried."""
        cluster = f"expiry-{uuid.uuid4().hex[:8]}"
        with_node(running, cluster)
        reported_us = time.time_ns() // 1000
        running.send("pods", node_metric("n1", reported_us, cpu="15"), pod("patient"), cluster=cluster)
        running.wait_for(cluster, "patient", "Scheduled")
        decisions = running.decisions(cluster, "patient")
        return parse_time(decisions[0]["time"]) < reported_us + EXPIRY_SECONDS * SECOND_US and decisions

    refused, _ = eventually(decisions_if_in_time)
    assert [reason["plugin"] for reason in refused["reasons"]] == ["LoadAwareScheduling"]


def test_an_idle_cluster_does_not_fill_the_journal(running):
    def journal():
        return [each for each in running.read("journal") if each.key == b"idle"]

    with_node(running, "idle")
    (policy,) = eventually(lambda: [each for each in journal() if b'"POLICY"' in each.value])
    time.sleep(2)  # for ticks that must not come; a longer wait changes nothing
    due_ms = policy.timestamp + MAX_TICK_GAP_US // 1000
    assert len([each for each in journal() if each.timestamp < due_ms]) == 2  # the node, and the policy


def test_routes(running):
    with_node(running, "routes")
    running.send("pods", pod("web"), pod("huge", cpu="500"), cluster="routes")
    running.wait_for("routes", "web", "Scheduled")

    assert running.process.get("/healthz")[0] == running.process.get("/readyz")[0] == 200
    assert running.process.get("/table/")[0] == 404
    placed = 'scheduler_schedule_attempts_total{cluster="routes",profile="default-scheduler",result="scheduled"} 1'
    waiting = 'scheduler_pending_pods{cluster="routes",queue="unschedulable"} 1'
    eventually(lambda: all(series in running.process.scrape() for series in (placed, waiting)))
    assert "moorline_journal_lag_records{" in running.process.scrape()


def test_produce_then_tail(running, tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text(yaml.safe_dump_all([node("n1"), pod("web"), pod("greedy", cpu="lots"), {"kind": "Ingress"}]))

    produced = running.run("produce", "--cluster", "files", path)
    assert produced.returncode == 1
    fault, summary = produced.stderr.decode().splitlines()
    assert fault.startswith(f"{path}:") and "cpu" in fault
    assert summary == "Sent 3 events (2 to pods, 1 to nodes); 1 unreadable; skipped 1 Ingress"

    placed = running.wait_for("files", "web", "Scheduled")
    eventually(lambda: running.records("dead-letters", "files"))  # its input follows the pod's, perhaps a round later
    tailed = running.run("tail", "--cluster", "files", "--no-follow").stdout.splitlines()
    assert placed in map(json.loads, tailed)
    assert {json.loads(line)["kind"] for line in tailed} == {"Decision", "DeadLetter"}
    table = running.run("tail", "--cluster", "files", "--no-follow", "--output", "table").stdout.decode()
    assert "OUTCOME" in table and "files:default/web" in table


def test_produce_and_tail_keep_up_with_an_open_pipe(running):
    with_node(running, "pipe")
    flags = [*running.flags, "--cluster", "pipe"]
    with (
        subprocess.Popen([*MOORLINE, "produce", *flags, "-"], stdin=subprocess.PIPE) as produce,
        subprocess.Popen([*MOORLINE, "tail", *flags, "--from-beginning"], stdout=subprocess.PIPE) as tail,
    ):
        try:
            produce.stdin.write(json.dumps(pod("live")).encode() + b"\n")
            produce.stdin.flush()
            placed = running.wait_for("pipe", "live", "Scheduled")
            assert json.loads(tail.stdout.readline()) == placed
        finally:
            tail.kill()
    assert produce.returncode == 0


def test_what_was_sent_matches_the_schemas_and_replays(running):
    with_node(running, "all")
    running.send("pods", b"?", pod("huge", cpu="500"), {"type": "DELETED", "object": node("n1")}, cluster="all")
    eventually(lambda: running.records("metric-cleanup", "all") and running.decisions("all"))

    records = [json.loads(each.value) for each in running.read(*OUTPUTS)]
    assert {record["kind"] for record in records} >= {"Decision", "MetricCleanup", "DeadLetter"}
    for record in records:
        validate_record(record)
    for event in running.assert_history_replays():
        validate_event(event)
