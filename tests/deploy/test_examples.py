import json
import subprocess
import sys

import pytest

from streams.demo.processes import Server
from tests.deploy.programs import ROOT
from tests.pipeline.installation import Installation, eventually

PRODUCER, BINDER = ROOT / "examples" / "producer.py", ROOT / "examples" / "binder.py"


@pytest.mark.parametrize("example", [PRODUCER, BINDER], ids=lambda path: path.name)
def test_the_manual_shows_the_example_as_it_is(example):
    assert f"```python\n{example.read_text()}```" in (ROOT / "docs" / "integrating.md").read_text()


def test_the_producers_pod_is_placed_and_the_binder_answers(broker, prefix, tmp_path):
    with Installation(broker, prefix) as site:
        worker = site.worker().wait_ready()
        binder = site.enter_context(Server([sys.executable, BINDER, broker.address, prefix], tmp_path / "binder.log"))

        subprocess.run([sys.executable, PRODUCER, broker.address, prefix], check=True, timeout=60)

        binder.wait_until(lambda: "shop/web -> n1\n" in binder.log.read_text())
        eventually(lambda: 'moorline_events_total{cluster="lab",kind="BindResult"} 1' in worker.scrape())
        (answer,) = site.read("bind-results")
        assert json.loads(answer.value)["decision"] == site.wait_for("lab", "web", "Scheduled")["id"]
        assert site.read("dead-letters") == []
