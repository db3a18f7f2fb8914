"""This release goes on from what every earlier one has stored."""

import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest

from streams.demo.manifests import HOSTNAME, deleted, pod
from streams.model.base.times import format_time
from streams.pipeline.journal.formats import FORMAT
from tests.pipeline.installation import eventually, moorline

FOLDERS = sorted((Path(__file__).parent.parent / "fixtures").glob("format-*"))
STILL_WAITING = {
    ("job-0", "UnschedulableAndUnresolvable", None),
    ("urgent", "Preempting", "contested"),
    ("waiter", "Unschedulable", None),
}


def format_of(folder):
    return int(folder.name.split("-")[1])


def read_records(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


async def send_records(producer, topic, records, version):
    """A checkpoint names its parts by offset, so the gaps that commit markers and other parts left are filled."""
    headers, next_offsets = [("format", b"%d" % version)], Counter()
    for record in records:
        partition, timestamp_ms = record["partition"], record["timestamp"]
        if topic.endswith("checkpoints"):
            for _ in range(next_offsets[partition], record["offset"]):
                await producer.send_and_wait(topic, b"", b"gap", partition, timestamp_ms, headers)
            next_offsets[partition] = record["offset"] + 1
        value = record["value"] and record["value"].encode()
        await producer.send_and_wait(topic, value, record["key"].encode(), partition, timestamp_ms, headers)


def load(installation, folder):
    async def send():
        async with installation.connection.producer() as producer:
            for file in folder.glob("*.jsonl"):
                await send_records(producer, installation.prefix + file.stem, read_records(file), format_of(folder))

    def take_times(timestamp_type):
        for topic in ("journal", "checkpoints"):
            installation.configure(topic, {"message.timestamp.type": timestamp_type, "retention.ms": "-1"})

    installation.create_topics()
    # The records keep their times, so the part of the journal that is not yet applied happens as it did then.
    take_times("CreateTime")
    asyncio.run(send())
    take_times("LogAppendTime")


def assert_the_earmark_stands(decisions):
    """Nodes a and b are kept from small pods until the gang has them."""
    first = {each["pod"]["name"]: each for each in reversed(decisions)}
    assert first["small-c"]["node"] == "c"
    for name in ("small-a", "small-b"):
        assert "earmarked for gang default/large" in first[name]["message"]
    placed = {each["pod"]["name"]: each["node"] for each in decisions if each["status"] == "Scheduled"}
    assert {placed["large-0"], placed["large-1"]} == {"a", "b"}


def replay_from_checkpoint(installation, folder):
    closing = read_records(folder / "checkpoints.jsonl")[-1]
    since = format_time((closing["timestamp"] + 1) * 1000)
    history = installation.run("export", "--cluster", "west", "--since", since).stdout
    assert json.loads(history.splitlines()[0])["type"] == "CHECKPOINT"
    records = map(json.loads, moorline("replay", "-", stdin=history).stdout.splitlines())
    return [each for each in records if each["kind"] == "Decision"]


def test_every_format_has_a_fixture_with_a_checkpoint():
    assert {format_of(each) for each in FOLDERS if (each / "checkpoints.jsonl").exists()} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_worker_goes_on_from_a_stored_format(installation, folder):
    load(installation, folder)
    config = folder / "policy.json"
    installation.worker(*(["--config", config] if config.exists() else []))

    # The list ends, having remembered what it named.
    assert installation.wait_for("north/4", "paused", "Scheduled")["node"] == "listed"
    cleanups = eventually(lambda: installation.records("metric-cleanup", "north/4"))
    assert [each["object"]["name"] for each in cleanups] == ["unlisted"]
    # The preemption ends and the gang starts. No pod is evicted, placed or refused a second time, and none revives.
    assert installation.wait_for("east", "job-1", "Scheduled")["gang"]["hyperNode"] == "rack"
    said = sorted((each["pod"]["name"], each.get("status"), each["node"]) for each in installation.decisions("east"))
    # A pod that waits on may have its old message renewed. In format 1 it may also be told its waitReason.
    for _ in range(2 if format_of(folder) == 1 else 1):
        for repeat in STILL_WAITING & set(said):
            said.remove(repeat)
    assert said == [
        ("job-0", "Scheduled", "shared"),
        ("job-1", "Scheduled", "shared"),
        ("urgent", "Scheduled", "contested"),
    ]
    assert eventually(lambda: installation.records("quota-status", "east"))[-1]["used"]["cpu"] == "2"

    # A hold still stands, and the pod that waits for its room is still known.
    installation.send("pods", pod("zebra", "1", nodeSelector={HOSTNAME: "held"}), cluster="east")
    installation.wait_for("east", "zebra", "Unschedulable")
    installation.send("pods", deleted(pod("holder")), cluster="east")
    assert installation.wait_for("east", "waiter", "Scheduled")["node"] == "held"

    if format_of(folder) >= 2:  # which has other schedulers' nominations
        installation.send("pods", pod("intruder", "1", nodeSelector={HOSTNAME: "spare"}), cluster="east")
        assert "Insufficient cpu" in installation.wait_for("east", "intruder", "Unschedulable")["message"]

    exported = installation.run("export")
    assert exported.returncode == 0 and b'"PodDisruptionBudget"' in exported.stdout
    assert installation.read("dead-letters") == []

    if (folder / "checkpoints.jsonl").exists():
        installation.wait_for("west", "large-1", "Scheduled")
        assert_the_earmark_stands(installation.decisions("west"))
        assert_the_earmark_stands(replay_from_checkpoint(installation, folder))
