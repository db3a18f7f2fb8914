import re
from pathlib import Path

from streams.telemetry import Telemetry, read_gauges
from tests.kube import devices
from tests.rebalancing import two_nodes
from tests.scenario import CLUSTER, Scenario

MANUAL = Path(__file__).parents[2] / "docs" / "metrics.md"


def test_the_manual_lists_exactly_the_families_that_are_served():
    scenario = Scenario()
    scenario.at(0, *two_nodes(), devices.resource_slice("cool", "gpu", 1), devices.shared_gpus("cool", 1))
    text = Telemetry().render({CLUSTER: read_gauges(scenario.engine)}).decode()

    served = re.findall(r"^# TYPE ((?:moorline|scheduler)_\w+) (\w+)$", text, re.MULTILINE)
    listed = re.findall(r"^\| `(\w+)` \| (\w+) \|", MANUAL.read_text(), re.MULTILINE)
    assert sorted(served) == sorted(listed)
