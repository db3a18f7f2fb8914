"""What Moorline does not read of an unreadable input goes no further than its input topic."""

import json

from streams.demo.manifests import pod
from tests.pipeline.installation import eventually

SECRET = "hunter2"


def test_no_unread_field_reaches_the_journal_a_dead_letter_or_the_log(installation):
    worker = installation.worker()
    worker.wait_ready()
    volume = {
        "kind": "PersistentVolume",
        "metadata": {"name": "share", "annotations": {"example.com/login": SECRET}},
        "spec": {"mountOptions": [f"password={SECRET}"], "nodeAffinity": {"required": 5}},
    }
    annotated = pod("web", "lots", metadata={"annotations": {"example.com/login": SECRET}})
    inputs = [volume, annotated, volume | {"kind": "Share"}, json.dumps(volume)[:-1].encode()]

    installation.send("resources", *inputs)

    eventually(lambda: len(installation.records("dead-letters", "default")) == len(inputs))
    for topic in ("journal", "dead-letters"):
        stored = b"".join(record.value for record in installation.read(topic)).decode()
        assert ("spec.nodeAffinity.required" in stored, SECRET in stored) == (True, False)
    assert SECRET not in worker.log()
