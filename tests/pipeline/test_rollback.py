"""A worker goes on from a policy that only a later release can read in full."""

import json

from streams.demo.manifests import node, pod
from streams.demo.worker import WorkerProcess
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.pipeline.installation import PARTITIONS, eventually
from tests.policy.configs import configuration

LATER_ARGUMENTS = {"patienceSeconds": 5, "scoringStrategy": {"type": "Cleverest"}}


class LaterRelease(WorkerProcess):
    """Takes any argument."""

    program = (
        "-c",
        "from streams.plugins.shared.arguments import Field; Field.fault = lambda *_: None;"
        "from streams.cli.main import main; main()",
    )


def test_a_rollback_goes_on_and_its_export_replays(installation, tmp_path):
    config = tmp_path / "later.json"
    config.write_text(
        json.dumps(configuration({"pluginConfig": [{"name": "NodeResourcesFit", "args": LATER_ARGUMENTS}]}))
    )
    flags = ("--partitions", str(PARTITIONS), "--config", str(config))
    later = installation.enter_context(LaterRelease(installation.address, installation.prefix, *flags)).wait_ready()
    installation.send("pods", node("n1", "8"), pod("first", "6"), cluster="east")
    installation.wait_for("east", "first", "Scheduled")
    later.stop()
    # The later release's intake had appended one more pod, which is thus ahead of the next worker's policy.
    entry = [0, 0, 1, {"type": "ADDED", "object": pod("backlog", "1")}]
    record = {"cluster": "east", "source": f"{installation.prefix}pods/1", "entries": [entry]}
    installation.send("journal", record, key=b"east", headers=FORMAT_HEADERS)

    worker = installation.worker()
    installation.wait_for("east", "backlog", "Scheduled")
    eventually(lambda: "args.patienceSeconds: unknown field" in worker.log())
    installation.send("pods", pod("second", "6"), cluster="east")
    installation.wait_for("east", "second", "Unschedulable")
    worker.stop()

    policies = [event["config"] for event in installation.assert_history_replays() if event["type"] == "POLICY"]
    assert [config is None for config in policies] == [False, True]
