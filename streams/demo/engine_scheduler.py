"""The engine alone, in this process and on a simulated clock."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

import orjson

from streams.demo.manifests import Json
from streams.engine.engine import Engine
from streams.kafka.topics import DEFAULT_CLUSTER
from streams.model.base.times import SECOND_US
from streams.model.codec.reading import read_event
from streams.model.events import Batch, Event, PolicyChange
from streams.model.records import Source, encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import load_config, read_policy
from streams.telemetry import Telemetry

_SOURCE = Source(file="demo")


class EngineScheduler:
    def __init__(self, config: Path, *, real_time: bool) -> None:
        """Without `real_time`, waiting takes no time at all."""
        self._real_time = real_time
        self._now_us = int(time.time()) * SECOND_US
        self._engine = Engine(DEFAULT_CLUSTER, PLUGINS, read_policy)
        self._telemetry = Telemetry()
        self._records: list[Json] = []
        self._step([PolicyChange(load_config(config).json)])

    def now_us(self) -> int:
        return self._now_us

    def skip(self, seconds: int) -> None:
        """Lets that much time pass at once."""
        self._now_us += seconds * SECOND_US
        self._step([])

    async def send(self, events: Sequence[Json]) -> None:
        self._step([event for item in events for event in read_event(orjson.dumps(item), _SOURCE).events])

    async def catch_up(self) -> None:
        """`send` has already applied everything."""

    async def receive(self, timeout_seconds: float) -> list[Json]:
        if not self._records:
            await asyncio.sleep(timeout_seconds if self._real_time else 0)
            self._now_us += round(timeout_seconds * SECOND_US)
            self._step([])
        records, self._records = self._records, []
        return records

    def scrape(self) -> str:
        return self._telemetry.render({DEFAULT_CLUSTER: self._engine.gauges()}).decode()

    def _step(self, events: Sequence[Event]) -> None:
        batch, started = Batch(self._now_us, events), time.perf_counter()
        step = self._engine.step(batch)
        self._telemetry.observe_step(DEFAULT_CLUSTER, batch, step, time.perf_counter() - started)
        self._records += [orjson.loads(encode_record(record)) for record in step.records]
