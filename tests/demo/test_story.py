"""All that the simulated cluster and the engine say to each other in the demo."""

import asyncio
import io

from rich.console import Console

from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.story import POLICY, play
from tests.schema_check import validate_event, validate_record


class Recording(EngineScheduler):
    def __init__(self):
        super().__init__(POLICY, real_time=False)
        self.events, self.records = [], []

    async def send(self, events):
        self.events += events
        await super().send(events)

    async def receive(self, timeout_seconds):
        records = await super().receive(timeout_seconds)
        self.records += records
        return records


def test_events_and_records_fit_the_schemas_and_the_binder_answers_each_eviction():
    scheduler = Recording()
    asyncio.run(play(Console(file=io.StringIO()), scheduler))

    kinds = {record["kind"] for record in scheduler.records}
    assert kinds == {"Decision", "Eviction", "GangStatus", "MetricCleanup", "QuotaStatus"}
    for record in scheduler.records:
        validate_record(record)
    for event in scheduler.events:
        validate_event(event)
    evictions = [record["id"] for record in scheduler.records if record["kind"] == "Eviction"]
    assert [event["eviction"] for event in scheduler.events if event.get("kind") == "EvictionResult"] == evictions
