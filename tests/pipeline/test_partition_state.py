"""A step that ends on its thread is not overlooked."""

import asyncio
import threading
from types import SimpleNamespace

from streams.engine.engine import Engine
from streams.kafka.topics import TABLES
from streams.pipeline.journal.records import own_draft
from streams.pipeline.owner.state import PartitionState


def test_a_cluster_is_busy_until_its_ended_step_is_collected(monkeypatch):
    release, step_in_stages = threading.Event(), Engine.step_in_stages

    def held(engine, batch):
        release.wait(60)
        return (yield from step_in_stages(engine, batch))

    async def busy_before_and_after():
        state = PartitionState(0, {name: SimpleNamespace(write=lambda *_: None) for name in TABLES})
        await state.apply([(SimpleNamespace(offset=0, timestamp=1), own_draft("east"))], on_loop_seconds=0)
        release.set()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
        before = state.busy_clusters()
        state.collect()
        return before, state.busy_clusters()

    monkeypatch.setattr(Engine, "step_in_stages", held)
    assert asyncio.run(busy_before_and_after()) == ({"east"}, set())
