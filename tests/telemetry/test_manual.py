import asyncio
import re
from pathlib import Path

from streams.demo.cluster import Cluster, Node, replicas
from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.story import POLICY

MANUAL = Path(__file__).parents[2] / "docs" / "metrics.md"


def test_the_manual_lists_exactly_the_families_that_are_served():
    cluster = Cluster(EngineScheduler(POLICY, real_time=False))
    asyncio.run(cluster.add_nodes([Node("n1")]))
    asyncio.run(cluster.add_pods(replicas("web", 1, cpu_milli=100)))
    served = re.findall(r"^# TYPE ((?:moorline|scheduler)_\w+) (\w+)$", cluster.scheduler.scrape(), re.MULTILINE)
    listed = re.findall(r"^\| `(\w+)` \| (\w+) \|", MANUAL.read_text(), re.MULTILINE)
    assert sorted(served) == sorted(listed)
