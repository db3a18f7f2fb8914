"""A cluster whose every core is requested, so that a new pod runs only if others leave."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from streams.demo.manifests import QUOTA_NAME, Json, disruption_budget, node, pod, quota
from streams.model.base.times import SECOND_US, format_time

PODS_A_NODE = 20
NODE_CORES = 40
PRIORITIES = (0, 100, 200, 300, 400)
LENDER = "lender"
BORROWERS = [f"team-{number}" for number in range(50)]

_APP_SIZE = 100
_MEAN_CPU_MILLI = NODE_CORES * 1000 // PODS_A_NODE


@dataclass(frozen=True)
class FullCluster:
    node_count: int
    varied: bool  # in size, priority and start; else all pods are alike
    budgets: bool
    quotas: bool

    def objects(self) -> Iterator[Json]:
        yield from (node(f"node-{index:05}", str(NODE_CORES), "256Gi") for index in range(self.node_count))
        if self.budgets:
            yield from map(_budget, range(self.node_count * PODS_A_NODE // _APP_SIZE))
        if self.quotas:
            yield from self._quotas()
        yield from self._pods()

    def _quotas(self) -> Iterator[Json]:
        """Half the cluster is promised to the lender, which is idle."""
        cores = self.node_count * NODE_CORES
        yield quota(LENDER, {"cpu": str(cores // 2)}, {"cpu": str(cores)})
        for name in BORROWERS:
            yield quota(name, {"cpu": str(cores // 2 // len(BORROWERS))}, {"cpu": str(cores)})

    def _pods(self) -> Iterator[Json]:
        draw = random.Random(0)
        # Each node has pairs of pods that are as much above the mean as below it, and so is exactly full.
        for pair in range(PODS_A_NODE // 2):
            offsets = [draw.randrange(0, 1500, 50) if self.varied else 0 for _ in range(self.node_count)]
            for half, sign in enumerate((1, -1)):
                for index, offset in enumerate(offsets):
                    number = (2 * pair + half) * self.node_count + index
                    yield self._pod(number, f"node-{index:05}", _MEAN_CPU_MILLI + sign * offset, draw)

    def _pod(self, number: int, node_name: str, cpu_milli: int, draw: random.Random) -> Json:
        labels = {"app": f"app-{number // _APP_SIZE}"}
        if self.quotas:
            labels[QUOTA_NAME] = draw.choice(BORROWERS)
        priority, started_seconds = (draw.choice(PRIORITIES), draw.randrange(10**6)) if self.varied else (0, 0)
        running = pod(f"pod-{number:06}", f"{cpu_milli}m", labels=labels, nodeName=node_name, priority=priority)
        return running | {"status": {"phase": "Running", "startTime": format_time(started_seconds * SECOND_US)}}


def _budget(app: int) -> Json:
    """A third of the budgets allow no disruption."""
    return disruption_budget(f"app-{app}", app % 3, app=f"app-{app}")
