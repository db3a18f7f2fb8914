"""This release goes on from what every earlier one has stored."""

import asyncio
import json
from pathlib import Path

import pytest

from streams.demo.manifests import HOSTNAME, deleted, pod
from streams.pipeline.journal.formats import FORMAT
from tests.pipeline.installation import eventually

FIXTURES = Path(__file__).parent.parent / "fixtures"


def load(installation, version):
    async def send():
        async with installation.connection.producer() as producer:
            for file in (FIXTURES / f"format-{version}").glob("*.jsonl"):
                for record in map(json.loads, file.read_text().splitlines()):
                    value, key = record["value"] and record["value"].encode(), record["key"].encode()
                    topic, headers = installation.prefix + file.stem, [("format", b"%d" % version)]
                    await producer.send_and_wait(topic, value, key, record["partition"], record["timestamp"], headers)

    installation.create_topics()
    # The journal's records keep their times, so the part that is not yet applied happens as it did then.
    installation.configure("journal", {"message.timestamp.type": "CreateTime", "retention.ms": "-1"})
    asyncio.run(send())
    installation.configure("journal", {"message.timestamp.type": "LogAppendTime", "retention.ms": "-1"})


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_worker_goes_on_from_a_stored_format(installation, version):
    load(installation, version)
    installation.worker()

    # The list ends, having remembered what it named.
    assert installation.wait_for("north/4", "paused", "Scheduled")["node"] == "listed"
    assert [each["object"]["name"] for each in installation.records("metric-cleanup", "north/4")] == ["unlisted"]
    # The preemption ends and the gang starts. No pod is evicted, placed or refused a second time, and none revives.
    assert installation.wait_for("east", "job-1", "Scheduled")["gang"]["hyperNode"] == "rack"
    said = sorted((each["pod"]["name"], each.get("status"), each["node"]) for each in installation.decisions("east"))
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

    exported = installation.run("export")
    assert exported.returncode == 0 and b'"PodDisruptionBudget"' in exported.stdout
