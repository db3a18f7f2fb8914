import json
import subprocess
import sys

import pytest

from streams.demo import manifests
from streams.demo.processes import Server
from tests.deploy.programs import ROOT
from tests.pipeline.installation import Installation, eventually

PRODUCER, BINDER = ROOT / "examples" / "producer.py", ROOT / "examples" / "binder.py"


@pytest.mark.parametrize("example", [PRODUCER, BINDER], ids=lambda path: path.name)
def test_the_manual_shows_the_example_as_it_is(example):
    assert f"```python\n{example.read_text()}```" in (ROOT / "docs" / "integrating.md").read_text()


def test_the_producers_pod_is_placed_and_its_hold_ends(broker, prefix, tmp_path):
    with Installation(broker, prefix) as site:
        worker = site.worker().wait_ready()
        binder = site.enter_context(Server([sys.executable, BINDER, broker.address, prefix], tmp_path / "binder.log"))

        subprocess.run([sys.executable, PRODUCER, broker.address, prefix], check=True, timeout=60)

        binder.wait_until(lambda: "shop/web -> n1\n" in binder.log.read_text())
        eventually(lambda: 'moorline_events_total{cluster="lab",kind="BindResult"} 1' in worker.scrape())
        (answer,) = site.read("bind-results")
        assert json.loads(answer.value)["decision"] == site.wait_for("lab", "web", "Scheduled")["id"]
        eventually(lambda: json.loads(worker.get("/why?pod=shop/web&cluster=lab")[1])["state"] == "bound")

        urgent = manifests.pod("urgent", "8", priority=100, schedulerName="moorline")
        site.send("pods", urgent, cluster="lab")

        assert site.wait_for("lab", "urgent", "Scheduled")["node"] == "n1", "the binder has evicted its pod"
        assert site.read("dead-letters") == []
