"""The engine in this process, on a simulated clock, and the CPU that each batch costs it."""

import gc
import statistics
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import click
import orjson

from streams.demo.manifests import Json, bound_to, key_of
from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US, parse_time
from streams.model.codec.reading import read_event
from streams.model.events import Batch
from streams.model.records import Source, encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

COUNT = click.IntRange(min=1)

_SOURCE = Source(file="benchmark")


@dataclass(frozen=True)
class Outcome:
    records: list[Json]
    cpu_ms: float

    def pods(self, status: str) -> dict[str, str | None]:
        """The node of each pod that got this status, by `namespace/name`."""
        return {key_of(each["pod"]): each["node"] for each in self.records if each.get("status") == status}

    @property
    def evictions(self) -> list[Json]:
        return [record for record in self.records if record["kind"] == "Eviction"]


class EngineAlone:
    """Only `Engine.step` is timed: reading events and encoding records are not."""

    def __init__(self, cluster: Iterable[Json], config: Json | None = None) -> None:
        policy = read_policy(None if config is None else orjson.dumps(config))
        self._engine = Engine("default", PLUGINS, lambda _: policy)
        self._now_us = parse_time("2026-01-01T00:00:00Z")
        self.step(cluster)
        # Or the one step that meets a full collection would pay for all that the benchmark itself has built.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        gc.set_threshold(100_000, 20, 100)  # as in a worker

    def skip(self, seconds: float) -> None:
        """The next batch comes that much later."""
        self._now_us += round(seconds * SECOND_US)

    def keep_up(self) -> list[float]:
        """As a worker does between batches. Returns the CPU of each slice, in milliseconds."""
        slices_ms, started = [], time.process_time()
        while self._engine.keep_up():
            ended = time.process_time()
            slices_ms.append((ended - started) * 1000)
            started = ended
        return slices_ms

    def step(self, events: Iterable[Json]) -> Outcome:
        """One batch, a tenth of a second after the last."""
        self._now_us += SECOND_US // 10
        batch = Batch(
            self._now_us, [each for item in events for each in read_event(orjson.dumps(item), _SOURCE).events]
        )
        started = time.process_time()
        step = self._engine.step(batch)
        cpu_ms = (time.process_time() - started) * 1000
        records = [orjson.loads(encode_record(record)) for record in step.records]
        for record in records:
            require(record["kind"] != "DeadLetter" and record.get("status") != "Error", f"the engine sent {record}")
        return Outcome(records, cpu_ms)

    def place(self, pods: Sequence[Json], *others: Json) -> Outcome:
        """As `step`, but every pod must be placed."""
        outcome = self.step([*others, *pods])
        require_count(len(outcome.pods("Scheduled")), len(pods), "pods were placed")
        return outcome

    def bind(self, pods: Sequence[Json], outcome: Outcome) -> list[Json]:
        """Shows the engine these placed pods as bound, and returns them so."""
        nodes = outcome.pods("Scheduled")
        bound = [bound_to(str(nodes[key_of(pod["metadata"])]), pod) for pod in pods]
        self.step(bound)
        return bound


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise click.ClickException(f"the run is void: {otherwise}")


def require_count(found: int, expected: int, what: str) -> None:
    require(found == expected, f"{found:,} {what}, not {expected:,}")


def describe_times(cpu_ms: Sequence[float]) -> str:
    """The first call fills caches, so it stands apart."""
    first, *steady = cpu_ms
    return f"first {first:.2f} ms, then median {statistics.median(steady):.2f} ms, worst {max(steady):.2f} ms"


def without_plugin(name: str) -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"plugins": {"multiPoint": {"disabled": [{"name": name}]}}}],
    }
