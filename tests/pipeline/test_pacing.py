"""Long work leaves the event loop free, and garbage goes without Python's own triggers."""

import asyncio
import gc
import os
import platform
import threading
import time
import weakref

import pytest

from benchmarks.harness import resident_mib
from streams.pipeline import garbage
from streams.pipeline.pacing import EngineThread, run_on_loop


def stages(count, seconds):
    """Returns the thread of each."""
    threads = []
    for _ in range(count):
        threads.append(threading.current_thread())
        time.sleep(seconds)
        yield
    return threads


def test_work_that_takes_long_moves_to_the_thread():
    thread = EngineThread()
    first, *_, last = asyncio.run(thread.run_if_long(stages(4, 0.06)))
    thread.stop()
    assert first is threading.current_thread() and last is not first


def test_work_waits_for_that_of_a_cancelled_caller():
    thread, started, release = EngineThread(), threading.Event(), threading.Event()

    async def cancel_then_work():
        abandoned = asyncio.create_task(thread.run(lambda: started.set() or release.wait(60)))
        await asyncio.to_thread(started.wait, 60)
        abandoned.cancel()
        working = asyncio.create_task(thread.run_if_long(stages(1, 0)))
        await asyncio.sleep(0.01)
        assert not working.done()
        release.set()
        return await working

    assert asyncio.run(cancel_then_work()) != [threading.current_thread()]
    thread.stop()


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
