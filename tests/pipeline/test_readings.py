"""Lists beside an engine's steps, with no broker."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest

from streams.pipeline.routes.lists import readings, slices
from streams.pipeline.routes.lists.readings import Readings
from streams.pipeline.routes.lists.slices import Slicer
from streams.pipeline.routes.refused import Refused
from tests.scenario import Scenario, timestamp


class OneCluster:
    """An owner, and the state of its partition. The engine is in a long cycle while `is_free` is clear."""

    is_busy = False

    def __init__(self):
        self.scenario, self.is_free = Scenario(), asyncio.Event()
        self.scenario.at(0)
        self.is_free.set()

    def state_of(self, _cluster):
        return self

    async def glance(self, _cluster, look):
        await self.is_free.wait()
        return look(self.scenario.engine)


def read_clock(engine):
    yield
    return engine.now_us


def test_callers_share_a_reading(monkeypatch):
    monkeypatch.setattr(readings, "_LEAST_SHARED_SECONDS", 3600)

    async def ask():
        kept = Readings(Slicer(OneCluster()), read_clock)
        return [*await asyncio.gather(*(kept.newest("east", 60) for _ in range(9))), await kept.newest("east", 60)]

    assert len(set(map(id, asyncio.run(ask())))) == 1


def test_a_long_cycle_gives_the_last_reading_and_a_pager_keeps_its_own(monkeypatch):
    monkeypatch.setattr(readings.Reading, "is_shared", False)
    monkeypatch.setattr(readings, "_FRESH_SECONDS", 60)

    async def ask():
        owner = OneCluster()
        kept = Readings(Slicer(owner), read_clock)
        owner.is_free.clear()
        assert await kept.newest("east", 0.01) is None
        owner.is_free.set()
        first = await kept.newest("east", 60)

        owner.scenario.at(5)
        owner.is_free.clear()
        assert await kept.newest("east", 0.01) is first
        owner.is_free.set()
        assert (await kept.newest("east", 60)).cluster_time == timestamp(5)
        assert kept.at("east", timestamp(0)) is first

    asyncio.run(ask())


def test_other_tasks_run_between_two_slices(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(
        slices, "time", SimpleNamespace(monotonic=lambda: clock.seconds, thread_time=lambda: clock.seconds)
    )
    seen = []

    def read_slowly(_engine):
        for _ in range(100):
            clock.seconds += 0.001
            yield

    async def ask():
        reading = asyncio.create_task(Readings(Slicer(OneCluster()), read_slowly).newest("east", 60))
        while not reading.done():
            seen.append(clock.seconds)
            await asyncio.sleep(0)

    asyncio.run(ask())
    assert seen[-1] == pytest.approx(0.1)
    assert max(later - earlier for earlier, later in itertools.pairwise(seen)) < 0.005


def test_a_fault_in_a_list_is_an_answer_and_a_line_in_the_log(caplog):
    def read_badly(_engine):
        yield
        raise KeyError("cpu")

    async def ask():
        await Readings(Slicer(OneCluster()), read_badly).newest("east", 60)

    with pytest.raises(Refused, match="a fault in Moorline: KeyError"):
        asyncio.run(ask())
    assert "could not be listed" in caplog.text
