"""Whether the engine keeps anything of pods that have come and gone. Needs Linux."""

import gc
import os
import sys
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import click
import orjson

from benchmarks.engine_alone import COUNT, require, require_count
from benchmarks.workloads import make_nodes
from streams.demo.manifests import HOSTNAME, POD_GROUP, QUOTA_NAME, Json, bound_to, deleted, pod, pod_group, quota
from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US, parse_time
from streams.model.codec.reading import read_event
from streams.model.events import Batch
from streams.model.records import Decision, Source
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

_SOURCE = Source(file="benchmark")
_JOB_PODS = 100
_WAVE_JOBS = 10
_LIVE_WAVES = 5
_REST_SECONDS = 601  # a deleted pod's UID is remembered for ten minutes


class Churn:
    """Every job has new names, labels, UIDs and requests, so that nothing keyed by those can be reused."""

    def __init__(self, node_count: int) -> None:
        self._engine = Engine("default", PLUGINS, read_policy)
        self._now_us = parse_time("2026-01-01T00:00:00Z")
        self.rows: set[tuple[str, str]] = set()
        self._jobs_made = 0
        self._step([*make_nodes(node_count), quota("team", {"cpu": "100"}, {"cpu": "100000"})])

    def come_and_go(self, pod_count: int) -> None:
        live: deque[list[Json]] = deque()
        for _ in range(pod_count // (_JOB_PODS * _WAVE_JOBS)):
            live.append(self._start_wave())
            if len(live) > _LIVE_WAVES:
                self._step(map(deleted, live.popleft()))
        while live:
            self._step(map(deleted, live.popleft()))
        self._step([], _REST_SECONDS)

    def _start_wave(self) -> list[Json]:
        wave = [manifest for _ in range(_WAVE_JOBS) for manifest in self._new_job()]
        nodes = {each.pod.name: each.node for each in self._step(wave) if each.node}
        require_count(len(nodes), _JOB_PODS * _WAVE_JOBS, "pods were placed")
        self._step(bound_to(nodes[each["metadata"]["name"]], each) for each in wave if each["kind"] == "Pod")
        return wave

    def _new_job(self) -> list[Json]:
        number = self._jobs_made = self._jobs_made + 1
        name, labels = f"job-{number}", {"app": f"job-{number}"}
        spec: Json = {}
        groups = []
        if number % 4 == 0:
            labels |= {POD_GROUP: name, QUOTA_NAME: "team"}
            groups.append(pod_group(name, _JOB_PODS))
        elif number % 20 == 1:
            terms = [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": labels}}]
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        owners = [{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name, "controller": True}]
        if number % 10 == 3:
            owners[0] |= {"apiVersion": "apps/v1", "kind": "ReplicaSet"}  # which is spread by default
        members = [{"uid": f"{name}-{index}", "ownerReferences": owners} for index in range(_JOB_PODS)]
        memory = f"{100_000 + number}Ki"
        return groups + [
            pod(str(each["uid"]), "100m", memory, labels=labels, metadata=each, **spec) for each in members
        ]

    def _step(self, events: Iterable[Json], seconds: int = 1) -> list[Decision]:
        self._now_us += seconds * SECOND_US
        parsed = [each for item in events for each in read_event(orjson.dumps(item), _SOURCE).events]
        step = self._engine.step(Batch(self._now_us, parsed))
        for table, key, value in step.rows:
            (self.rows.discard if value is None else self.rows.add)((table, key))
        return [record for record in step.records if isinstance(record, Decision)]


def _resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


@click.command(help=__doc__)
@click.option("--nodes", default=500, type=click.IntRange(min=_JOB_PODS), show_default=True)
@click.option("--pods", default=1_000_000, type=COUNT, show_default=True)
@click.option("--rounds", default=5, type=COUNT, show_default=True, help="Each ends with ten idle minutes.")
def main(nodes: int, pods: int, rounds: int) -> None:
    gc.set_threshold(100_000, 20, 100)  # as in a worker
    churn, row_counts = Churn(nodes), set()
    click.echo(f"{'pods gone':>10} {'rows':>7} {'live allocations':>17} {'resident MB':>12} {'CPU s':>7}")
    for done in range(rounds + 1):
        if done:
            churn.come_and_go(pods // rounds)
            row_counts.add(len(churn.rows))
        gc.collect()
        click.echo(
            f"{done * (pods // rounds):10,} {len(churn.rows):7,} {sys.getallocatedblocks():17,} "
            f"{_resident_megabytes():12.0f} {time.process_time():7.0f}"
        )
    require(len(row_counts) == 1, "the number of rows is not flat")


if __name__ == "__main__":
    main()
