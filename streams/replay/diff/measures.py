"""What one simulation adds up to."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from streams.engine.base.step import Step
from streams.engine.groups.lookup import gang_named
from streams.engine.state.policy import Profile
from streams.model.base.times import SECOND_US
from streams.model.events import Batch, Upsert
from streams.model.kinds.node.objects import Node, Report
from streams.model.kinds.pod.objects import Pod
from streams.model.records import Decision, Eviction
from streams.plugins.network_topology.plugin import NetworkTopology
from streams.plugins.network_topology.tree import ROOT
from streams.replay.diff.life import Life
from streams.replay.diff.recording import key_of, pods_changed
from streams.replay.diff.simulation import Simulation

Json = dict[str, Any]

SAMPLES = 240


def percentile(ordered: Sequence[float], percent: float) -> float | None:
    """By nearest rank, so it is always a value that occurred."""
    return ordered[max(0, math.ceil(len(ordered) * percent / 100) - 1)] if ordered else None


class Measures:
    def __init__(self, simulation: Simulation, network_profile: Profile) -> None:
        """`network_profile` says what the tiers are. Two runs can be compared only if they share it."""
        self._simulation = simulation
        self._network_profile = network_profile
        self._median_node = simulation.recording.median_node()
        start_us, end_us = simulation.recording.start_us, simulation.recording.end_us
        self._sample_times_us = sorted({start_us + (end_us - start_us) * n // SAMPLES for n in range(SAMPLES + 1)})
        self._waiting_series: list[int] = []
        self._allocation_series: dict[str, list[float]] = {resource: [] for resource in self._median_node}
        self._waiting_since_us: dict[Life, int] = {}
        self._waited_us: Counter[Life] = Counter()  # has every pod that the policy had to place
        self._waiting: dict[str, Life] = {}
        self._placed: set[Life] = set()
        self._evictions: Counter[str] = Counter()  # by reason
        self._gang_tiers: dict[str, str] = {}
        self._cpu_ratios: list[float] = []
        self._has_begun = False

    def sample_before(self, time_us: int) -> None:
        """The cluster stands as it is until then."""
        while (taken := len(self._waiting_series)) < len(self._sample_times_us):
            if self._sample_times_us[taken] >= time_us:
                return
            self._waiting_series.append(len(self._waiting))
            for resource, series in self._allocation_series.items():
                series.append(self._allocation(resource))

    def add(self, batch: Batch, step: Step | None) -> None:
        cluster = self._simulation.cluster
        decisions = [record for record in (step.records if step else ()) if isinstance(record, Decision)]
        self._evictions.update(each.reason for each in (step.records if step else ()) if isinstance(each, Eviction))
        for key in pods_changed(step) if self._has_begun else list(cluster.pods):
            self._follow(key, batch.time_us)
        self._has_begun = True
        placements = [decision for decision in decisions if decision.status == "Scheduled"]
        for life in (self._simulation.lives[key_of(decision)] for decision in placements):
            self._placed.add(life)
            self._waited_us[life] += 0
        if gangs := {decision.gang.name for decision in placements if decision.gang}:
            self._note_tiers(gangs)
        for event in batch.events:
            if isinstance(event, Upsert) and isinstance(event.object, Report):
                self._note_load(event.object)

    def _follow(self, key: str, now_us: int) -> None:
        state, life = self._simulation.cluster.pods.get(key), self._simulation.lives.get(key)
        waiting = life if state and state.pending else None
        if (before := self._waiting.get(key)) is waiting:
            return
        if before:
            self._waited_us[before] += now_us - self._waiting_since_us.pop(before)
            del self._waiting[key]
        if state and waiting:
            since_us = state.progress and state.progress.waiting_since_us  # earlier, if it came in a checkpoint
            self._waiting[key], self._waiting_since_us[waiting] = waiting, since_us or now_us
            self._waited_us[waiting] += 0
            self._placed.discard(waiting)  # its bind was refused

    def _allocation(self, resource: str) -> float:
        nodes = list(self._simulation.cluster.nodes)
        total = sum(node.allocatable(resource) for node in nodes)
        return round(sum(node.requested.get(resource, 0) for node in nodes) / total, 4) if total else 0.0

    def _note_tiers(self, gangs: set[str]) -> None:
        cluster = self._simulation.cluster
        plugin = next(plugin for plugin in cluster.plugins if isinstance(plugin, NetworkTopology))
        network = plugin.network(self._network_profile)
        for name in gangs if network.tree.tiers else ():
            gang = gang_named(cluster, name)
            if gang and (anchor := network.anchor_of(gang.members)) is not None:
                self._gang_tiers[name] = "root" if anchor == ROOT else str(network.tree.tier_of[anchor])

    def _note_load(self, report: Report) -> None:
        node = self._simulation.cluster.all(Node).get(report.name)
        if node and report.usage and (total := node.raw_allocatable.get("cpu") or node.allocatable.get("cpu")):
            self._cpu_ratios.append(round(report.usage.get("cpu", 0) / total, 4))

    def _is_large(self, pod: Pod) -> bool:
        return any(2 * pod.shape.requests.get(resource, 0) > size for resource, size in self._median_node.items())

    def finish(self) -> Json:
        simulation, end_us = self._simulation, self._simulation.recording.end_us
        self.sample_before(end_us + 1)
        waited_us = self._waited_us.copy()
        waited_us.update({life: end_us - since_us for life, since_us in self._waiting_since_us.items()})
        waits = sorted(wait_us / SECOND_US for wait_us in waited_us.values())
        large = [life for life in waited_us if self._is_large(life.pod)]
        gangs: defaultdict[str, bool] = defaultdict(bool)
        for life in waited_us:
            if life.pod.membership:
                gangs[life.pod.membership.gang] |= life in self._placed
        return {
            "pods": {"total": len(waits), "placed": len(self._placed), "waiting": len(self._waiting)},
            "waitSeconds": {f"p{each}": percentile(waits, each) for each in (50, 90, 95, 99)}
            | {"max": percentile(waits, 100), "mean": round(sum(waits) / len(waits), 3) if waits else None},
            "evictions": self._evictions.total(),
            "moves": self._evictions["Rebalance"],
            "allocation": {name: round(sum(each) / len(each), 4) for name, each in self._allocation_series.items()},
            "largePods": {"total": len(large), "placed": sum(life in self._placed for life in large)},
            "gangs": {"total": len(gangs), "placed": sum(gangs.values())},
            "gangsByTier": dict(sorted(Counter(self._gang_tiers.values()).items())),
            "nodeCpuUsageP95": percentile(sorted(self._cpu_ratios), 95),
            "simulatedPods": len(simulation.taken_over),
            "series": {"waiting": self._waiting_series, "allocation": self._allocation_series},
        }
