"""The latency of pods that arrive at a fixed rate, in a cluster that goes on with its other business.

The load is open-loop: a pod's latency runs from when it was due to be sent, so a stall cannot hide by slowing the feed.
"""

import asyncio
import time
from dataclasses import dataclass, field

import numpy as np

from benchmarks.engine_alone import require
from benchmarks.harness import Driver
from benchmarks.large_cluster.world import Pod, World
from streams.demo.manifests import Json, bind_result, key_of
from streams.kafka.producer import Input, to_input

_REPORT_SECONDS = 60
_SCRAPE_SECONDS = 15
_ARRIVAL_PAUSE_SECONDS = 0.005
_UPKEEP_PAUSE_SECONDS = 0.05
_PATIENCE_SECONDS = 120


@dataclass
class Latencies:
    seconds: list[float] = field(default_factory=list)
    scrape_seconds: list[float] = field(default_factory=list)
    core_share: float = 0

    def percentile_ms(self, percent: float) -> float:
        return float(np.percentile(self.seconds, percent)) * 1000


class Steady:
    def __init__(self, driver: Driver, world: World, pods_per_second: int, seconds: float) -> None:
        self._driver = driver
        self._world = world
        self._pods_per_second = pods_per_second
        self._seconds = seconds
        self._pods = [world.new_pod() for _ in range(round(pods_per_second * seconds))]
        self._arrivals = [world.event("ADDED", pod) for pod in self._pods]
        self._undecided = {pod.key: index for index, pod in enumerate(self._pods)}
        self._unbound: list[tuple[Pod, Json]] = []
        self._result = Latencies()
        self._started = 0.0

    async def run(self) -> Latencies:
        self._started, cpu_before = time.monotonic(), self._driver.worker.cpu_seconds()
        await asyncio.gather(self._arrive(), self._listen(), self._keep_up(), self._scrape())
        self._result.core_share = (self._driver.worker.cpu_seconds() - cpu_before) / self._elapsed_seconds()
        return self._result

    def _elapsed_seconds(self) -> float:
        return time.monotonic() - self._started

    async def _arrive(self) -> None:
        sent = 0
        while sent < len(self._arrivals):
            due = int(self._elapsed_seconds() * self._pods_per_second) + 1
            await self._driver.send_inputs(self._arrivals[sent:due])
            sent = due
            await asyncio.sleep(_ARRIVAL_PAUSE_SECONDS)

    async def _listen(self) -> None:
        while self._undecided:
            decisions = await self._driver.receive_decisions()
            elapsed_seconds = self._elapsed_seconds()
            require(elapsed_seconds < self._seconds + _PATIENCE_SECONDS, "the worker has fallen minutes behind")
            for decision in decisions:
                index = self._undecided.pop(key_of(decision["pod"]), None)
                if index is None:
                    require(decision["status"] != "Scheduled", f"a pod was placed that should not be: {decision}")
                    continue
                require(decision["status"] == "Scheduled", f"a pod found no room: {decision}")
                self._result.seconds.append(elapsed_seconds - index / self._pods_per_second)
                self._unbound.append((self._pods[index], decision))

    async def _keep_up(self) -> None:
        """Plays the binder, the kubelets and the koordlets."""
        reported = 0
        while self._undecided or self._unbound:
            await asyncio.sleep(_UPKEEP_PAUSE_SECONDS)
            now_us = self._driver.now_us()
            due = int(self._elapsed_seconds() * len(self._world.nodes) / _REPORT_SECONDS)
            reports = [self._world.next_report(now_us) for _ in range(reported, due)]
            reported = due
            await self._driver.send_inputs(reports + self._bind_and_finish(now_us))

    def _bind_and_finish(self, now_us: int) -> list[Input]:
        inputs = []
        for pod, decision in self._unbound:
            started = self._world.start(pod, decision["node"], now_us)
            inputs += [to_input(bind_result(decision)), started, self._world.finish_oldest()]
        self._unbound.clear()
        return inputs

    async def _scrape(self) -> None:
        for due_seconds in np.arange(min(_SCRAPE_SECONDS, self._seconds) / 2, self._seconds, _SCRAPE_SECONDS):
            await asyncio.sleep(due_seconds - self._elapsed_seconds())
            started = time.monotonic()
            await asyncio.to_thread(self._driver.scrape)
            self._result.scrape_seconds.append(time.monotonic() - started)
