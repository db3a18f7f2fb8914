"""Long work leaves the event loop free, and garbage goes without Python's own triggers."""

import asyncio
import gc
import os
import platform
import threading
import weakref
from types import SimpleNamespace

import pytest

from benchmarks.harness import resident_mib
from streams.pipeline import garbage, pacing
from streams.pipeline.pacing import Lane, run_on_loop


def noting_threads(threads, count):
    for _ in range(count):
        threads.append(threading.current_thread())
        yield


def waiting_for(event):
    yield
    event.wait(60)


def test_work_that_takes_long_moves_to_a_thread(monkeypatch):
    threads = []
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: len(threads)))  # each stage takes a second

    async def run():
        lane = Lane()
        lane.run(noting_threads(threads, 3), 0.5)
        await lane.on_thread
        return lane.on_thread

    on_thread = asyncio.run(run())
    first, *_, last = threads
    assert first is threading.current_thread() and last is not first and on_thread is None


def test_a_reading_waits_for_its_own_lane_and_no_other():
    async def run():
        busy, other, release = Lane(), Lane(), threading.Event()
        busy.run(waiting_for(release), 0)
        reading = asyncio.create_task(busy.read(release.is_set))
        assert await other.read(lambda: "free") == "free" and not reading.done()
        release.set()
        return await reading

    assert asyncio.run(run()) is True


def test_a_closed_lane_lets_its_readers_go():
    async def run():
        lane, release = Lane(), threading.Event()
        lane.run(waiting_for(release), 0)
        reading = asyncio.create_task(lane.read(lambda: "read"))
        await asyncio.sleep(0)
        lane.close()
        try:
            return await reading
        finally:
            release.set()

    assert asyncio.run(run()) is None


def test_other_tasks_run_between_stages():
    order = []

    def noting(name):
        for _ in range(2):
            order.append(name)
            yield
        return name

    async def both():
        return await asyncio.gather(run_on_loop(noting("a")), run_on_loop(noting("b")))

    assert (asyncio.run(both()), order) == (["a", "b"], ["a", "b", "a", "b"])


class Circular:
    def __init__(self):
        self.itself = self


def test_young_garbage_goes_soon_and_old_garbage_once_the_heap_has_grown(monkeypatch):
    blocks = [1000]
    monkeypatch.setattr(garbage, "_YOUNG_SECONDS", 0)
    monkeypatch.setattr(garbage.sys, "getallocatedblocks", lambda: blocks[0])

    async def let_it_run():
        for _ in range(100):
            await asyncio.sleep(0)

    async def watch():
        collecting = asyncio.create_task(garbage.collect_garbage())
        await let_it_run()
        held = Circular()
        young, old = weakref.ref(Circular()), weakref.ref(held)
        await let_it_run()
        del held
        await let_it_run()
        assert young() is None and old() is not None
        blocks[0] *= 2
        await let_it_run()
        assert old() is None
        collecting.cancel()

    asyncio.run(watch())
    gc.unfreeze()
    assert gc.isenabled()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc holds on to such pages")
def test_the_pages_of_a_backlog_go_back_to_the_system(monkeypatch):
    monkeypatch.setattr(garbage, "_YOUNG_SECONDS", 0)
    backlog = [b"%4000d" % number for number in range(50_000)]
    survivors = backlog[::1000]
    del backlog
    before_mib = resident_mib(os.getpid())

    async def let_it_run():
        collecting = asyncio.create_task(garbage.collect_garbage())
        for _ in range(100):
            await asyncio.sleep(0)
        collecting.cancel()

    asyncio.run(let_it_run())
    gc.unfreeze()
    assert before_mib - resident_mib(os.getpid()) > 150
    assert int(survivors[-1]) == 49_000
